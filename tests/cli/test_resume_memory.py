"""`memory` may change between the runs of a job, unless it would change the pixels."""

import shutil

import numpy as np
import pytest
from long_jobs import content, finished, plan
from media import make, pattern
from models import save_onnx
from support import vinfer

SMALL, LARGE = "256Ki", "1Gi"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """One model sees only a pixel's neighbours. The other sees all of its tile."""
    monkeypatch.chdir(tmp_path)
    make("in.y4m", *pattern(3, "384x256", rate=1), "-pix_fmt", "gray")
    luma = ("float32", [1, 1, None, None])
    constants = {"w": np.full((8, 1, 3, 3), 1 / 9, "f"), "v": np.full((1, 8, 1, 1), 1 / 8, "f")}
    nodes = [("Conv", ["x", "w"], ["h"], {"pads": [1] * 4}), ("Conv", ["h", "v"], ["c"])]
    save_onnx("local.onnx", nodes, {"x": luma}, {"c": luma}, constants)
    nodes += [("GlobalAveragePool", ["x"], ["mean"]), ("Mul", ["c", "mean"], ["y"])]
    save_onnx("global.onnx", nodes, {"x": luma}, {"y": luma}, constants)


def job(model, memory, output="out.mkv"):
    chain = f"dnn_processing=model={model}.onnx:memory={memory}"
    return ["-i", "in.y4m", "-vf", chain, "-c:v", "ffv1", "-resume", "-segment_seconds", 1, output]


def begin(*command):
    plan(*command)
    vinfer("segment", 1, *command)


@pytest.mark.parametrize(("first", "second"), [(LARGE, SMALL), (SMALL, LARGE)])
def test_other_tiles_are_refused(first, second):
    begin(*job("global", first))
    for step in [], ["segment", 2]:
        assert "give memory" in vinfer(*step, *job("global", second), status=1).stderr
    assert list(finished("out.mkv")) == [1]


@pytest.mark.parametrize(("model", "second"), [("global", "2Gi"), ("local", "32Mi")])
def test_a_change_that_leaves_the_pixels_is_taken(model, second):
    vinfer(*job(model, LARGE, "whole.mkv"))
    begin(*job(model, LARGE))
    vinfer(*job(model, second))
    assert content("out.mkv") == content("whole.mkv")


def test_nothing_is_binding_until_a_segment_is_finished():
    plan(*job("global", LARGE))
    vinfer(*job("global", SMALL))


def test_the_join_finds_workers_that_disagreed():
    begin(*job("global", SMALL, "other.mkv"))
    for number in plan(*job("global", LARGE)):
        vinfer("segment", number, *job("global", LARGE))
    shutil.copy("other.mkv.vinfer/segment-00001", "out.mkv.vinfer")
    assert "segment-00001" in vinfer("join", *job("global", LARGE), status=1).stderr
