"""Lists the names that a build of vinfer offers: symbols, flags, options and JSON keys."""

import json
import re

from old_jobs import FROZEN
from support import run

INPUTS = FROZEN / "inputs"
VERBS = ("upscale", "detect", "inspect", "backends", "bench", "plan", "segment", "join")
FILTERS = ("dnn_processing", "sr", "derain", "dnn_detect", "dnn_classify")
REPORTS = {
    "backends": "backends --json",
    "inspect": "inspect double.onnx --json",
    "bench": "bench double.onnx --backend native --size 16x16 --seconds 0.01 --json",
    "summary": "-i in.y4m -vf sr -summary - -f null /dev/null",
    "detections": "detect cut.y4m --model box.onnx --track --classify classes.onnx",
}


def _keys(value, path=""):
    """Each key with the keys that lead to it, and the type of what it holds."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}.{key}"
            yield from _keys(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from _keys(inner, f"{path}[]")
    elif value is not None and not path.endswith(("reason", "version")):  # these vary by machine
        yield f"{path}: {'number' if type(value) in (int, float) else type(value).__name__}"


def _options(text):
    """Each option with its type and default, and each named value, under the name of its group."""
    group = option = None
    for line in text.splitlines():
        if found := re.match(r"(\w+) AVOptions:", line):
            group = found[1]
        elif found := re.match(r"   (\w+) +(<\w+>)", line):
            option = found[1]
            yield f"{group} {option} {found[2]}"
            yield from (f"{group} {option} {d}" for d in re.findall(r"\(default .*\)$", line))
        elif found := re.match(r"     (\w+) +(-?\d+) ", line):
            yield f"{group} {option}={found[1]} is {found[2]}"


def describe(build):
    def ask(*words):
        return run(build / "bin" / "vinfer", *words, cwd=INPUTS).stdout.decode()

    progress = ask("-i", "in.y4m", "-progress", "-", "-f", "null", "/dev/null")
    library = build / "lib" / "libvinfer.so.0"
    names = {
        "symbols": run("nm", "-D", "--defined-only", "-j", library).stdout.decode().split(),
        "flags": re.findall(r"^  (-\w+)", ask("-h"), re.MULTILINE),
        "progress": re.findall(r"^(\w+)=", progress, re.MULTILINE),
    }
    for verb in VERBS:
        names[f"flags of {verb}"] = re.findall(r"^  (--[-\w]+)", ask(verb, "--help"), re.MULTILINE)
    for name in FILTERS:
        names[f"options of {name}"] = _options(ask("-h", f"filter={name}"))
    for name, words in REPORTS.items():
        text = ask(*words.split())
        report = json.loads(text.splitlines()[0] if name == "detections" else text)
        names[f"keys of {name}"] = _keys(report)
    return {kind: sorted(set(found)) for kind, found in names.items()}
