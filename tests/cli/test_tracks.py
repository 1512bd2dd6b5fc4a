"""Tracks at cuts, at uneven frame rates, and across the seams of a job in segments."""

import numpy as np
import pytest
from detectors import parse, raw, run_chain
from long_jobs import LOSSLESS, content, in_steps, plan
from models import save_onnx
from scenes import crowd, numbered, scripted, texture
from support import ffmpeg, vinfer


def tracks(folder, script, pictures, options="", before=""):
    model = save_onnx(folder / "m.onnx", *scripted(script))
    chain = f"{before}dnn_detect=model={model}:precision=exact"
    frames = raw(numbered(pictures), folder)
    lines = run_chain(f"{chain}:track=1{options}", frames, "-fps_mode", "passthrough").lines
    return [line["objects"] for line in lines]


def ids(frames):
    return [[item["track"] for item in objects] for objects in frames]


def test_tracks_end_at_a_cut(tmp_path):
    script, shots = [[(0.9, 0.25, 0.25, 0.5, 0.5)]] * 6, [*texture(1, 3), *texture(2, 3)]
    for options in "", ":every=2":
        assert ids(tracks(tmp_path, script, shots, options)) == [[1]] * 3 + [[2]] * 3
    assert ids(tracks(tmp_path, script, shots, ":scene=0")) == [[1]] * 6


def test_tracks_are_predicted_by_time(tmp_path):
    """A steady walker, in a video that lacks some frames."""
    script = [[(0.9, n / 64, 0.25, 4 / 64, 0.25)] for n in range(48)]
    gappy = "select='not(between(n,17,29))',"
    assert ids(tracks(tmp_path, script, texture(1, 48), before=gappy)) == [[1]] * 35
    assert ids(tracks(tmp_path, script, texture(1, 48), ":predict=frames", gappy))[-1] == [2]
    carried = tracks(tmp_path, script, texture(1, 48), ":every=2", gappy)[17]
    assert carried[0]["box"][0] == pytest.approx(30, abs=1)


@pytest.fixture
def crowded(tmp_path):
    """A command on 200 frames of people who cross and hide each other, in segments of 50."""
    clip, (_, script) = tmp_path / "in.nut", crowd(3, 200, 8, misses=0.2)
    ffmpeg(*raw(numbered(texture(1, 200)), tmp_path), "-c:v", "rawvideo", clip)
    model = save_onnx(tmp_path / "m.onnx", *scripted(script))
    return ["detect", clip, "--model", model, "--track", "--option", "dnn_backend=onnx"]


SHORT = ["-segment_seconds", "2"]


@pytest.mark.parametrize("every", [1, 3])
def test_segments_give_the_tracks_of_an_unbroken_run(tmp_path, crowded, every):
    def files(name):
        return ["--json", tmp_path / f"{name}.jsonl", "--mot", tmp_path / f"{name}.txt"]

    command = [*crowded, "--every", every]
    vinfer(*command, *files("whole"))
    assert in_steps(*command, *SHORT, *files("steps"))[0] == 4
    whole, steps = (np.loadtxt(tmp_path / f"{n}.txt", delimiter=",") for n in ("whole", "steps"))
    whole, steps = (rows[np.lexsort((rows[:, 1], rows[:, 0]))] for rows in (whole, steps))
    assert len(set(whole[:, 1])) >= 8
    assert (whole[:, :2] == steps[:, :2]).all()
    assert abs(whole - steps).max() <= (every > 1)  # the boxes between are predictions
    assert len(parse((tmp_path / "steps.jsonl").read_bytes())) == 200


@pytest.mark.parametrize(("flag", "done"), [("--draw", [0, 1]), ("--blur", [0, 2])])
def test_a_resumed_video_is_that_of_an_unbroken_run(tmp_path, crowded, flag, done):
    vinfer(*crowded, flag, tmp_path / "whole.mkv", *LOSSLESS)
    command = [*crowded, flag, tmp_path / "resumed.mkv", *LOSSLESS, *SHORT]
    plan(*command)
    for number in done:
        vinfer("segment", number, *command)
    vinfer(*command, "--resume")
    assert content(tmp_path / "resumed.mkv") == content(tmp_path / "whole.mkv")
