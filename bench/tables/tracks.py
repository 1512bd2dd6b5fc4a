"""How well the tracker keeps identities, against supervision's ByteTrack on the same boxes."""

import json
import statistics

import numpy as np

from bench.harness import RIVALS, ROOT, VINFER, Bench, Words, escape, output_of
from bench.table import Table
from tests import scenes
from tests.models import save_onnx

POSITION = 92
SIZE = np.array([1, 480, 270, 480, 270])  # from a row in fractions to one in pixels

# People, and the share of the visible ones that the detector misses.
SCENES = {"sparse": (5, 0.05), "busy": (15, 0.1), "dense": (30, 0.1), "many misses": (15, 0.3)}


def score(bench: Bench, seed: int, people: int, misses: float, confidence: float) -> list[float]:
    """The IDF1 of vinfer and of ByteTrack."""
    truth, script = scenes.crowd(seed, 30 if bench.quick else 300, people, misses)
    model, clip = (
        save_onnx(bench.folder / "scene.onnx", *scenes.scripted(script)),
        bench.folder / "in.rgb",
    )
    clip.write_bytes(scenes.numbered(scenes.texture(seed, len(script))).tobytes())
    source: Words = ["-f", "rawvideo", "-pixel_format", "rgb24", "-video_size", "64x64", "-i", clip]
    chain = f"scale={SIZE[1]}:{SIZE[2]}:flags=neighbor,dnn_detect=model={escape(model)}:track=1"
    chain += f":dnn_backend=onnx:confidence={confidence}"
    lines = output_of(
        [VINFER, *source, "-vf", chain, "-detections", "-", "-f", "null", "/dev/null"]
    )
    scene = {
        "confidence": confidence,
        "truth": [[(SIZE * [i, *box]).tolist() for i, box in real.items()] for real in truth],
        "seen": [[(SIZE * row).tolist() for row in rows] for rows in script],
        "tracks": [
            [[item["track"], *item["box"]] for item in json.loads(line)["objects"]]
            for line in lines.splitlines()
        ],
    }
    scorer = [RIVALS, ROOT / "bench" / "rivals" / "score_tracks.py"]
    return [float(word) for word in output_of(scorer, json.dumps(scene).encode()).split()]


def measure(bench: Bench) -> Table:
    table = Table(
        "Tracking",
        "IDF1 on generated scenes of 300 frames with crossings, misses and occlusion: the mean of "
        "three seeds. ByteTrack's `track_activation_threshold` is set to `confidence`.",
        ["scene", "people", "confidence", "vinfer", "ByteTrack"],
    )
    if not bench.has_rivals:
        table.note = "This needs `tools/setup rivals`."
        return table
    for name, (people, misses) in SCENES.items():
        for confidence in 0.25, 0.5:
            seeds = range(1 if bench.quick else 3)
            pairs = [score(bench, seed, people, misses, confidence) for seed in seeds]
            means = (f"{statistics.mean(each):.1f}" for each in zip(*pairs, strict=True))
            table.add(name, people, confidence, *means)
    return table
