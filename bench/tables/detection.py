"""Face detection, alone and with a classifier, against FFmpeg with the same models."""

import subprocess

from bench import clips, networks
from bench.harness import PEER_NAME, Bench, Job
from bench.table import Table

POSITION = 90


def boxes_found(job: Job) -> int:
    """FFmpeg can run a detector wrongly, find nothing and succeed, so the work is counted."""
    words = Job(job.clip, f"{job.chain},showinfo=checksum=0", job.peer).words("-v", "info")
    return subprocess.run(list(map(str, words)), capture_output=True).stderr.count(b"region:")


def measure(bench: Bench) -> Table:
    detector, classifier = networks.face_detector(bench), networks.face_classifier(bench)
    table = Table(
        "Detection and classification",
        f"`{detector.path.name}`, then `{classifier.path.name}` on each face.",
        ["job", "", "frames/s", "against FFmpeg", "peak MB", "boxes a frame"],
    )
    if not {"openvino", *(["onnx"] * (detector.path.suffix == ".onnx"))} & {*bench.backends()}:
        table.note = "No installed backend runs these models."
        return table
    for label, clip, length in [
        ("detection", clips.people(bench), 1),
        ("detection and classification", clips.crowd(bench), 2),
    ]:
        stages = [("dnn_detect", detector), ("dnn_classify", classifier)][:length]
        jobs = {
            PEER_NAME: Job(clip, ",".join(f"{f}={m.peer_options()}" for f, m in stages), True),
            "vinfer": Job(clip, ",".join(f"{f}={m.options()}" for f, m in stages)),
        }
        if length == 2:
            jobs["vinfer, crops in batches of 8"] = Job(
                clip, f"{jobs['vinfer'].chain}:batch_size=8"
            )
        results = bench.race(jobs)
        for name, result in results.items():
            boxes = f"{boxes_found(jobs[name]) / result.frames:.2f}"
            table.add(
                label, name, *result.cells(results.get(PEER_NAME)), boxes, against=[result.against]
            )
    return table
