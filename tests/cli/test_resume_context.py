"""Filters that look at other frames, or change their number, give in segments what they give
unbroken."""

import json

import numpy as np
import pytest
from long_jobs import LOSSLESS, plan
from media import make, samples
from models_in_time import save_blender, save_recurrent, save_window
from support import ffmpeg, vinfer

SHORT = ["-segment_seconds", "0.7"]
KEYS = ["-c:v", "libx264", "-qp", 0, "-g", 6]
FILM = "testsrc2=s=64x48:r=24000/1001:d=4,noise=alls=30:allf=t"
SOURCES = {
    "even.mkv": "testsrc2=s=48x32:r=25:d=4",
    "uneven.mkv": r"testsrc2=s=48x32:r=25:d=6,select=lt(mod(n\,11)\,4)+gt(n\,70)",
    "telecined.mkv": f"{FILM},telecine,setfield=tff",
}


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    for name, chain in SOURCES.items():
        make(folder / name, "-f", "lavfi", "-i", chain, "-fps_mode", "passthrough", *KEYS)
    return folder


def listing(path):
    """The time, duration and checksum of each frame."""
    copy = ["-map", "0:v", "-c", "copy", "-f", "framecrc", "-"]
    return ffmpeg("-i", path, *copy).stdout.decode().splitlines()


def resume_around_gaps(command, output):
    """Computes some segments alone and the rest in one run. Gives what the former said."""
    command = [*command, *SHORT, "-resume", "-v", "verbose", output]
    last = plan(*command)[-1]
    said = "".join(vinfer("segment", number, *command).stderr for number in {1, 2, last - 1} - {0})
    vinfer(*command)
    return said


def assert_as_unbroken(folder, *command):
    command = [*command, "-c:v", "rawvideo"]
    vinfer(*command, folder / "whole.nut")
    said = resume_around_gaps(command, folder / "out.nut")
    assert listing(folder / "out.nut") == listing(folder / "whole.nut")
    return said


@pytest.mark.parametrize(
    ("source", "options", "seeks"),
    [
        ("even.mkv", "-vf fps=60,sr=model=fast", True),
        ("even.mkv", "-vf sr=model=fast,fps=7:round=up,yadif=1", True),
        ("even.mkv", "-r 10 -ss 0.53", True),
        ("uneven.mkv", "-fps_mode cfr", True),
        ("uneven.mkv", "-vf fps=30,decimate=cycle=3", True),
        ("uneven.mkv", "-vf decimate", False),
        ("telecined.mkv", "-vf fieldmatch,yadif=deint=interlaced,decimate,sr=model=fast", True),
        ("telecined.mkv", "-vf fieldmatch,decimate -ss 0.9", True),
        ("telecined.mkv", "-vf pullup,fps=24000/1001,sr=model=fast", False),
    ],
)
def test_libavfilter(tmp_path, sources, source, options, seeks):
    said = assert_as_unbroken(tmp_path, "-i", sources / source, *options.split())
    assert ("is decoded from" in said) == seeks


def test_the_model_gets_no_frames_of_other_segments(tmp_path, sources):
    """pullup needs all that came before, but the model only its segment and the first frame."""
    chain = "pullup,fps=24000/1001,sr=model=fast"
    command = ["-i", sources / "telecined.mkv", "-vf", chain, *LOSSLESS, *SHORT, tmp_path / "o.mkv"]
    plan(*command)
    summary = json.loads(vinfer("segment", 3, *command, "-summary", "-").stdout)
    assert summary["filters"][0]["requests"] == summary["frames_out"] + 1


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("even.mkv", "-vf dnn_processing=model=window.onnx:batch_size=3"),
        ("even.mkv", "-vf dnn_processing=model=window.onnx:lookahead=0 -ss 0.5 -frames:v 70"),
        (
            "uneven.mkv",
            "-vf dnn_processing=model=window.onnx,fps=10,dnn_processing=model=window.onnx",
        ),
        ("uneven.mkv", "-vf dnn_interpolate=model=blend.onnx:factor=3"),
        ("uneven.mkv", "-vf dnn_interpolate=model=blend.onnx:fps=60000/1001 -ss 0.3"),
        ("telecined.mkv", "-vf pullup,dnn_processing=model=window.onnx"),
        ("telecined.mkv", "-vf fieldmatch,decimate,dnn_interpolate=model=blend.onnx"),
    ],
)
def test_models_that_see_time(tmp_path, monkeypatch, sources, source, options):
    monkeypatch.chdir(tmp_path)
    save_window("window.onnx")
    save_blender("blend.onnx")
    assert_as_unbroken(tmp_path, "-i", sources / source, *options.split())


def test_fields_and_two_passes_of_a_window(tmp_path, sources):
    """The second pass joins the chain only when the first frame has come through."""
    model = ["--model", save_window(tmp_path / "x2.onnx", scale=2)]
    assert_as_unbroken(
        tmp_path, "upscale", sources / "telecined.mkv", *model, "--scale", 4, "--fields"
    )


def test_limits_of_the_output_leave_a_window_its_neighbours(tmp_path, sources):
    chain = f"dnn_processing=model={save_window(tmp_path / 'm.onnx')}"
    command = ["-i", sources / "even.mkv", "-vf", chain, *LOSSLESS]
    vinfer(*command, "-t", 1, tmp_path / "long.nut")
    vinfer(*command, "-ss", 0.2, "-frames:v", 5, tmp_path / "short.nut")
    long, short = (samples(tmp_path / f"{n}.nut", "gray") for n in ("long", "short"))
    assert np.array_equal(short, long.reshape(25, -1)[5:10].ravel())


def test_state_is_warmed_up(tmp_path, sources):
    chain = f"dnn_processing=model={save_recurrent(tmp_path / 'm.onnx')}"
    command = ["-i", sources / "even.mkv", "-vf", chain, *LOSSLESS]
    vinfer(*command, tmp_path / "whole.nut")
    assert "is decoded from" in resume_around_gaps(command, tmp_path / "out.nut")
    made, wanted = (samples(tmp_path / f"{n}.nut", "yuv420p") for n in ("out", "whole"))
    assert np.abs(made - wanted).max() <= 1
