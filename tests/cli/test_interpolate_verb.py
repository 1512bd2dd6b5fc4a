"""vinfer interpolate: the frames' times, and the streams that must stay in step with them."""

import numpy as np
import pytest
from long_jobs import LOSSLESS, content, in_steps
from media import make, packets, probe, samples, times, video
from models_in_time import save_blender
from support import ffmpeg, vinfer

# A second of video that brightens by 4 a frame, with a tone in its second half.
RAMP = "color=s=32x16:r=10:d=1,format=gbrp,geq=r=40+4*N+X:g=40+4*N+X:b=40+4*N+X"
TONE = r"aevalsrc=gte(t\,0.5)*sin(2*PI*500*t)/2:s=16000:d=1:n=160"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return ["--model", save_blender(tmp_path_factory.mktemp("model") / "blend.onnx")]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    (folder / "s.srt").write_text("1\n00:00:00,500 --> 00:00:00,800\nnow\n")
    (folder / "tags").write_text(";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/10\nSTART=5\nEND=9\n")
    inputs = ["-f", "lavfi", "-i", RAMP, "-f", "lavfi", "-i", TONE, "-i", folder / "s.srt"]
    inputs += ["-i", folder / "tags", "-map_chapters", 3]
    return make(folder / "in.mkv", *inputs, "-c:v", "ffv1", "-c:a", "pcm_s16le")


def levels(path):
    return list(samples(path, "rgb24")[:: 32 * 16 * 3])


def cue_and_chapter(path):
    (cue,), (chapter,) = packets(path, "s"), probe(path)["chapters"]
    found = cue["pts_time"], cue["duration_time"], chapter["start_time"], chapter["end_time"]
    return [float(time) for time in found]


@pytest.mark.parametrize(("words", "factor"), [([], 2), (["--factor", 4], 4), (["--fps", 40], 4)])
def test_more_frames_over_the_same_time(tmp_path, source, model, words, factor):
    output = tmp_path / "out.mkv"
    vinfer("interpolate", source, output, *model, *words, *LOSSLESS)
    assert levels(output) == [min(40 + 4 * i // factor, 76) for i in range(10 * factor)]
    assert times(output) == pytest.approx(np.arange(10 * factor) / 10 / factor)
    assert video(output)["avg_frame_rate"] == f"{10 * factor}/1"
    assert float(probe(output)["format"]["duration"]) == pytest.approx(1)
    assert content(output)["packets"][1] == content(source)["packets"][1]
    assert cue_and_chapter(output) == [0.5, 0.3, 0.5, 0.9]


def test_a_variable_rate_stays_variable(tmp_path, source, model):
    kept = ["-vf", r"select=not(between(n\,2\,3))", "-fps_mode", "passthrough", "-frames:v", 4]
    uneven = make(tmp_path / "in.mkv", "-i", source, *kept, "-map", "0:v", *LOSSLESS)
    vinfer("interpolate", uneven, tmp_path / "out.mkv", *model, *LOSSLESS)
    assert times(tmp_path / "out.mkv") == [0, 0.05, 0.1, 0.25, 0.4, 0.45, 0.5, 0.55]
    assert levels(tmp_path / "out.mkv") == [40, 42, 44, 50, 56, 58, 60, 60]


def tone_of(path):
    """When the tone starts and ends, and its pitch."""
    raw = ffmpeg(
        "-i", path, "-af", "aresample=16000:async=1:first_pts=0", "-f", "f32le", "-"
    ).stdout
    sound = np.frombuffer(raw, np.float32)
    loud = np.flatnonzero(np.abs(sound) > 0.2) / 16000
    return loud[0], loud[-1], np.abs(np.fft.rfft(sound)).argmax() * 16000 / len(sound)


@pytest.mark.parametrize("slow", [2, 3])
def test_slow_motion_stretches_every_stream(tmp_path, source, model, slow):
    output = tmp_path / "out.mkv"
    vinfer("interpolate", source, output, *model, "--slow", slow, *LOSSLESS)
    assert times(output) == pytest.approx(np.arange(10 * slow) / 10)
    assert video(output)["avg_frame_rate"] == "10/1"
    assert cue_and_chapter(output) == pytest.approx(np.array([0.5, 0.3, 0.5, 0.9]) * slow)
    start, end, pitch = tone_of(output)
    assert (start, end) == pytest.approx((0.5 * slow, slow), abs=0.05 * slow)
    assert pitch == pytest.approx(500, abs=5)


def test_the_outputs_limits_are_in_slow_time(tmp_path, source, model):
    output = tmp_path / "out.mkv"
    vinfer("interpolate", source, output, *model, "--slow", 2, "-ss", 0.6, "-t", 1, *LOSSLESS)
    assert levels(output) == list(range(52, 72, 2))
    assert cue_and_chapter(output) == pytest.approx([0.4, 0.6, 0.4, 1])
    assert tone_of(output)[:2] == pytest.approx((0.4, 1), abs=0.1)


def test_slow_motion_in_segments(tmp_path, source, model):
    command = ["interpolate", source, *model, "--slow", 3, *LOSSLESS, "-c:a", "flac"]
    vinfer(*command, tmp_path / "whole.mkv")
    assert in_steps(*command, "-segment_seconds", 0.4, tmp_path / "out.mkv")[0] == 3
    assert content(tmp_path / "out.mkv") == content(tmp_path / "whole.mkv")


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("--factor 2 --fps 60", "give one of them"),
        ("--factor 1", "--factor"),
        ("--slow 1.5", "--slow"),
        ("--fps fast", "not a frame rate"),
        ("--slow 2 -c:a copy", "cannot be copied"),
        ("--slow 2 --option fps=60", "--slow sets the factor"),
        ("--option scen=0", "scene"),
    ],
)
def test_mistakes(tmp_path, source, model, words, reason):
    command = ["interpolate", source, tmp_path / "out.mkv", *model, *words.split()]
    assert reason in vinfer(*command, status=2).stderr
    assert not list(tmp_path.iterdir())
