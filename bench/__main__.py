"""Measures vinfer, beside FFmpeg where FFmpeg can do the job, and prints Markdown tables."""

import argparse
import importlib
import os
import pkgutil
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from types import ModuleType

from bench import tables
from bench.harness import DATA, PEER, ROOT, VINFER, Bench, RunError, output_of


def find_tables() -> dict[str, ModuleType]:
    names = [module.name for module in pkgutil.iter_modules(tables.__path__)]
    found = {name: importlib.import_module(f"{tables.__name__}.{name}") for name in names}
    return dict(sorted(found.items(), key=lambda item: item[1].POSITION))


def describe(bench: Bench) -> str:
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    lines = [
        f"Machine: {cpu[1] if cpu else platform.machine()}, {len(os.sched_getaffinity(0))} CPUs.",
        f"Program: {output_of([VINFER, '-version']).decode().splitlines()[0]}.",
        f"Peer: FFmpeg {output_of([PEER, '-version']).decode().split()[2]} with OpenVINO."
        if bench.has_peer
        else "There is no peer: it needs micromamba, mamba or conda on the PATH, and no --no-peer.",
        f"Times are of whole processes, the median of {bench.runs} alternating runs.",
    ]
    if bench.baseline:
        lines.append("The last column is speed against the baseline, where that can run the job.")
    if not DATA.is_dir():
        lines.append("Models and clips are generated stand-ins; VINFER_TEST_DATA names real ones.")
    if bench.quick:
        lines.append("This is a quick check of the benchmarks: its figures mean nothing.")
    return "\n".join(lines)


def build_baseline(commit: str) -> Path:
    """`commit` may also be the build folder of one."""
    if not (Path(commit) / "bin" / "vinfer").is_file():
        built = subprocess.run([ROOT / "tools" / "build-commit", commit], stdout=subprocess.PIPE)
        if built.returncode:
            sys.exit(built.returncode)
        commit = os.fsdecode(built.stdout).strip()
    return Path(commit).resolve() / "bin" / "vinfer"


def main() -> int:
    found = find_tables()
    parser = argparse.ArgumentParser(
        prog="tools/bench",
        description=__doc__,
        epilog="tables:\n" + "\n".join(f"  {name:11}{m.__doc__}" for name, m in found.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("tables", nargs="*", metavar="TABLE", help="by default, all")
    parser.add_argument("--runs", type=int, default=3, help="of each command (default 3)")
    parser.add_argument("--quick", action="store_true", help="one run on the smallest inputs")
    parser.add_argument(
        "--against", metavar="COMMIT", help="build this commit, and compare each row with it"
    )
    parser.add_argument("--no-peer", action="store_true", help="leave out FFmpeg's rows")
    arguments = parser.parse_args()
    for name in set(arguments.tables) - set(found):
        parser.error(f"there is no table '{name}': choose from {', '.join(found)}")
    if arguments.runs < 1:
        parser.error("--runs must be 1 or more")

    baseline = build_baseline(arguments.against) if arguments.against else None
    runs = 1 if arguments.quick else arguments.runs
    has_peer = PEER.exists() and not arguments.no_peer
    status = 0
    with tempfile.TemporaryDirectory(prefix="vinfer-bench-") as folder:
        bench = Bench(Path(folder), runs, arguments.quick, baseline, has_peer)
        print(describe(bench), flush=True)
        for name in arguments.tables or found:
            try:
                print(f"\n{found[name].measure(bench).markdown(arguments.against)}", flush=True)
            except RunError as error:
                print(f"\nerror: table '{name}': {error}", file=sys.stderr)
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
