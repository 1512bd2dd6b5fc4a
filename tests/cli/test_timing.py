"""Frames keep their times."""

import numpy as np
import pytest
from media import enlarge, make, packets, pattern, probe, samples, times, tone, video
from pytest import approx
from support import vinfer

LOSSLESS = ["-c:v", "ffv1"]


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """Two seconds with sound, reordered frames and a key frame every 0.4 s."""
    path = tmp_path_factory.mktemp("clip") / "clip.mp4"
    return make(path, *pattern(50), *tone(2), "-bf", 3, "-g", 10)


def test_reordered_frames_stay_in_order(tmp_path, clip):
    vinfer("-i", clip, *LOSSLESS, tmp_path / "out.mkv")
    assert np.array_equal(samples(tmp_path / "out.mkv", "yuv420p"), samples(clip, "yuv420p"))


@pytest.mark.parametrize("container", ["mkv", "mp4"])
def test_variable_frame_rate(tmp_path, container):
    timing = ["-vf", "settb=1/1000,setpts=N*7+N*N*3", "-fps_mode", "passthrough"]
    source = make(tmp_path / "in.mkv", *pattern(12), *timing, "-enc_time_base", "1/1000")
    enlarge(source, tmp_path / f"out.{container}")
    assert times(tmp_path / f"out.{container}") == approx(times(source), abs=1e-4)


def test_the_last_frame_keeps_its_duration(tmp_path):
    source = make(tmp_path / "in.gif", *pattern(4, rate=10), "-final_delay", 150)
    vinfer("-i", source, "-vf", "format=yuv420p,sr=model=fast", "-bf", 0, tmp_path / "out.mp4")
    assert float(probe(tmp_path / "out.mp4")["format"]["duration"]) == approx(1.8, abs=0.01)


def test_the_end_time_crosses_a_model(tmp_path):
    vinfer(*pattern(2, rate=2), "-vf", "sr=model=fast,fps=10", tmp_path / "out.mkv")
    assert len(times(tmp_path / "out.mkv")) == 10


@pytest.mark.parametrize("container", ["mkv", "ts"])
def test_start_offsets(tmp_path, container):
    late_sound = ["-itsoffset", 0.2, *tone(0.2), "-c:a", "mp2", "-output_ts_offset", 3]
    source = make(tmp_path / f"in.{container}", *pattern(), *late_sound)
    out = tmp_path / f"out.{container}"
    enlarge(source, out)
    starts = [[float(s["start_time"]) for s in probe(path)["streams"]] for path in (source, out)]
    assert starts[1] == approx(starts[0], abs=0.001)


def test_a_broadcast_clock_starts_again_and_its_jumps_close(tmp_path):
    source = tmp_path / "in.ts"
    parts = [make(tmp_path / f"{at}.ts", *pattern(), "-output_ts_offset", at) for at in (900, 400)]
    source.write_bytes(b"".join(part.read_bytes() for part in parts))
    enlarge(source, tmp_path / "out.mkv")
    assert times(tmp_path / "out.mkv") == approx([n / 25 for n in range(20)], abs=0.001)


def test_a_stream_with_no_timestamps(tmp_path):
    source = make(tmp_path / "in.h264", *pattern(8, rate=10), "-c:v", "libx264", "-bf", 2)
    enlarge(source, tmp_path / "out.mp4")
    assert times(tmp_path / "out.mp4") == approx([n / 10 for n in range(8)], abs=0.001)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (["-ss", 1.48, "-t", 0.4], []),
        ([], ["-ss", 1.48, "-to", 1.88]),
        (["-ss", 1.48], ["-t", 0.4]),
    ],
)
def test_a_span(tmp_path, clip, before, after):
    out = tmp_path / "out.mkv"
    vinfer(*before, "-i", clip, *after, *LOSSLESS, out)
    whole = samples(clip, "yuv420p").reshape(50, -1)
    assert np.array_equal(samples(out, "yuv420p").reshape(10, -1), whole[37:47])
    assert times(out) == approx([n / 25 for n in range(10)], abs=0.001)
    sound = [float(packet["pts_time"]) for packet in packets(out, "a")]
    assert 0 <= sound[0] < 0.024 and 0.376 < sound[-1] <= 0.4


def test_a_frame_limit_ends_the_sound_too(tmp_path, clip):
    enlarge(clip, tmp_path / "out.mkv", "-frames:v", 5)
    assert float(probe(tmp_path / "out.mkv")["format"]["duration"]) == approx(0.22, abs=0.04)


def test_sound_outlasts_the_video(tmp_path, clip):
    vinfer("-i", clip, "-vf", "trim=end_frame=2,sr=model=fast", tmp_path / "out.mp4")
    assert len(packets(tmp_path / "out.mp4", "a")) == len(packets(clip, "a"))


@pytest.mark.parametrize(
    ("before", "after", "count", "step"),
    [([], ["-r", 50], 20, 0.02), ([], ["-r", 10], 4, 0.1), (["-r", 5], [], 10, 0.2)],
)
def test_a_new_frame_rate(tmp_path, before, after, count, step):
    source = make(tmp_path / "in.mkv", *pattern())
    enlarge(source, tmp_path / "out.mkv", *after, before=before)
    assert times(tmp_path / "out.mkv") == approx([n * step for n in range(count)], abs=0.001)


@pytest.mark.parametrize(
    ("name", "codec"), [("out.avi", "mpeg4"), ("out.mov", "mpeg4"), ("out.mpg", "mpeg2video")]
)
def test_codecs_with_a_coarse_clock(tmp_path, name, codec):
    source = make(tmp_path / "in.ts", *pattern(6, rate=30))
    enlarge(source, tmp_path / name, "-c:v", codec)
    stream = video(tmp_path / name)
    assert (stream["r_frame_rate"], len(stream["frames"])) == ("30/1", 6)
