"""The native engine's threads stay inside `memory`, and auto leaves it what it is slow at."""

import sys

import numpy as np
from backends import require
from models import noise, save_onnx
from networks import WRITERS
from pictures import filter_pictures
from support import ROOT, VINFER, run

PICTURE = (np.float32, [1, 1, None, None])


def save(folder, n, x):
    return save_onnx(folder / "net.onnx", n.nodes, {"x": PICTURE}, {x: PICTURE}, n.constants)


def test_threads_that_would_pass_the_budget_do_not_run(tmp_path):
    n = WRITERS["onnx"](0)
    x = n("Relu", n.conv("x", 1, 48, size=1))
    x = n.conv(x, 48, 1, size=(3, 1), dilations=[100, 1], pads=[100, 0, 100, 0], offset=0.5)
    path = save(tmp_path, n, x)  # a thread holds 200 rows of 48 channels: 20 MB

    def measure(threads):
        report = tmp_path / "stopwatch"
        source = ["-f", "lavfi", "-i", "testsrc2=s=512x400", "-frames:v", 8]
        chain = f"dnn_processing=model={path}:memory=64Mi:threads={threads}:batch_size=4:reuse=0"
        command = [VINFER, *source, "-vf", f"format=gray,{chain}", "-f", "rawvideo", "-"]
        result = run(sys.executable, "-I", "-S", ROOT / "bench" / "stopwatch.py", report, *command)
        return result.stdout, float(report.read_text().split()[1]) / 1024

    (alone, least), (shared, peak) = measure(1), measure(16)
    assert alone == shared and len(set(alone)) > 20
    assert peak < least + 48


def test_auto_leaves_narrow_depthwise_layers_to_a_runtime(tmp_path):
    require("openvino")
    n = WRITERS["onnx"](0)
    x = n.conv("x", 1, 256, size=1)
    for _ in range(4):
        x = n("Relu", n.conv(x, 256, 256, group=256))
    chain = f"dnn_processing=model={save(tmp_path, n, n.conv(x, 256, 1, size=1))}"
    frames = noise(1, 16, 64)
    assert filter_pictures(tmp_path, chain, frames).summary["backend"] == "openvino"
    named = filter_pictures(tmp_path, f"{chain}:dnn_backend=native", frames)
    assert named.summary["backend"] == "native"
