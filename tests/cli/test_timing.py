"""Frames keep their times."""

import re

import numpy as np
import pytest
from media import enlarge, make, packets, pattern, probe, samples, times, tone, video
from PIL import Image, ImageSequence
from pytest import approx
from support import ffmpeg, vinfer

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


@pytest.fixture(scope="module")
def pause(tmp_path_factory):
    """Nine frames of 0.1 s, and one of 1.5 s."""
    path = tmp_path_factory.mktemp("pause") / "pause.gif"
    return make(path, *pattern(10, rate=10), "-final_delay", 150)


@pytest.mark.parametrize(
    "options", ["-bf 0 o.mp4", "o.mp4", "-c:v mpeg4 -bf 2 o.mov", "-resume o.mp4", "o.mkv"]
)
def test_the_last_frame_keeps_its_duration(tmp_path, pause, options):
    vinfer("-i", pause, "-vf", "format=yuv420p,sr=model=fast", *options.split(), cwd=tmp_path)
    out = tmp_path / options.split()[-1]
    assert float(probe(out)["format"]["duration"]) == approx(2.4, abs=0.01)
    assert times(out) == approx([n / 10 for n in range(10)], abs=0.001)


def test_the_last_frame_of_reordered_mp4_is_read_whole(tmp_path, pause):
    vinfer("-i", pause, "-x264-params", "b-adapt=0", tmp_path / "one.mp4")
    vinfer("-i", tmp_path / "one.mp4", tmp_path / "two.mp4")
    assert float(probe(tmp_path / "two.mp4")["format"]["duration"]) == approx(2.4, abs=0.01)


def test_a_fragment_from_the_middle_of_a_stream_keeps_its_length(tmp_path):
    pieces = ["-g", 25, "-hls_time", 1, "-hls_list_size", 0, "-hls_segment_type", "fmp4"]
    make(tmp_path / "list.m3u8", *pattern(75), *pieces)
    piece = b"".join((tmp_path / name).read_bytes() for name in ("init.mp4", "list2.m4s"))
    (tmp_path / "in.mp4").write_bytes(piece)
    vinfer("-i", tmp_path / "in.mp4", tmp_path / "out.mp4")
    assert float(video(tmp_path / "out.mp4")["duration"]) == approx(1, abs=0.01)


@pytest.mark.parametrize("seed", range(8))
def test_reordered_frames_of_uneven_times_end_where_they_did(tmp_path, seed):
    uneven = f"settb=1/1000,setpts='N*40+gt(N,{seed})*{200 - 20 * seed}+mod(N*{seed}*7,13)'"
    timing = ["-vf", uneven, "-fps_mode", "passthrough", "-enc_time_base", "1/1000"]
    source = make(tmp_path / "in.mkv", *pattern(6 + seed), *timing, "-c:v", "ffv1")
    vinfer("-i", source, tmp_path / "out.mp4")
    length = float(probe(tmp_path / "out.mp4")["format"]["duration"])
    assert times(tmp_path / "out.mp4") == times(source)
    assert length == approx(times(source)[-1] + 0.04, abs=0.002)


@pytest.mark.parametrize("name", ["out.gif", "out.apng"])
def test_an_animation_keeps_its_last_delay(tmp_path, pause, name):
    vinfer("-i", pause, tmp_path / name)
    frames = ImageSequence.Iterator(Image.open(tmp_path / name))
    assert [frame.info["duration"] for frame in frames] == [100] * 9 + [1500]


@pytest.mark.parametrize(
    ("source", "options", "expected"),
    [
        ("in.gif -loop 3", "out.gif", 3),
        ("in.gif -loop -1", "out.gif", None),
        ("in.gif -loop 0", "out.apng", 0),
        ("in.gif -loop 3", "out.apng", 4),  # GIF counts the repeats, and the others the plays
        ("in.apng -plays 2", "out.apng", 2),
        ("in.apng -plays 2", "out.webp", 2),
        ("in.gif -loop 3", "-loop 0 out.gif", 0),
    ],
)
def test_an_animation_keeps_its_loop_count(tmp_path, source, options, expected):
    name, *loop = source.split()
    vinfer("-i", make(tmp_path / name, *pattern(3), *loop), *options.split(), cwd=tmp_path)
    assert Image.open(tmp_path / options.split()[-1]).info.get("loop") == expected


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


@pytest.mark.parametrize("name", ["out.h264", "out.mp4"])
def test_codec_headers_state_the_frame_rate(tmp_path, clip, name):
    enlarge(clip, tmp_path / name)
    trace = ["-an", "-c", "copy", "-bsf:v", "trace_headers", "-f", "null", "-"]
    headers = ffmpeg("-v", "info", "-i", tmp_path / name, *trace).stderr
    assert re.findall(r"(?:num_units_in_tick|time_scale) .* = (\d+)", headers)[:2] == ["1", "50"]


@pytest.mark.parametrize("codec", ["mpeg4", "flv", "wmv2", "mjpeg"])
def test_a_bit_rate_is_met_as_by_ffmpeg(tmp_path, codec):
    busy = ["-f", "lavfi", "-i", "testsrc2=s=160x96:d=8,noise=alls=12:allf=t"]
    source = make(tmp_path / "in.mp4", *busy, "-preset", "ultrafast")
    options = ["-i", source, "-c:v", codec, "-b:v", "300k", "-threads", 1]
    vinfer(*options, tmp_path / "out.mkv")
    expected = make(tmp_path / "peer.mkv", *options).stat().st_size
    assert (tmp_path / "out.mkv").stat().st_size == approx(expected, rel=0.1)


@pytest.mark.parametrize("kind", ["h264", "hevc", "m2v"])
def test_a_rate_given_for_a_bare_stream(tmp_path, kind):
    source = make(tmp_path / f"in.{kind}", *pattern(6, "64x64"))
    enlarge(source, tmp_path / "out.mp4", before=["-r", "30000/1001"])
    assert times(tmp_path / "out.mp4") == approx([n * 1001 / 30000 for n in range(6)], abs=1e-4)


@pytest.mark.parametrize("options", ["out.y4m", "out.mxf", "out.h264", "-resume out.mxf"])
def test_a_gap_that_the_format_closes_draws_a_warning(tmp_path, options):
    gap = ["-vf", "select=not(between(n\\,5\\,14))", "-fps_mode", "passthrough"]
    source, out = make(tmp_path / "in.mkv", *pattern(25), *gap), tmp_path / options.split()[-1]
    assert vinfer("-i", source, *options.split(), cwd=tmp_path).stderr.count("-fps_mode cfr") == 1
    assert len(video(out)["frames"]) == 15
    assert "warning" not in vinfer("-y", "-i", source, "-fps_mode", "cfr", out).stderr
    assert len(video(out)["frames"]) == 25


def test_frames_that_the_format_spreads_draw_a_warning(tmp_path):
    source = make(tmp_path / "in.mkv", *pattern(20))
    said = vinfer("-i", source, "-vf", "setpts=PTS/2", tmp_path / "out.avi").stderr
    assert said.count("fall behind") == 1


def test_late_video_in_a_format_without_timestamps_draws_a_warning(tmp_path):
    late = ["-itsoffset", 0.6, *pattern(), *tone(1), "-fps_mode", "passthrough", "-c:a", "flac"]
    source = make(tmp_path / "in.mkv", *late)
    assert "starts 0.60 s after the sound" in enlarge(source, tmp_path / "out.mxf")
    assert "warning" not in enlarge(source, tmp_path / "cut.mxf", before=["-ss", 0.6])


def test_ogg_keeps_the_clock_of_its_codec(tmp_path, clip):
    # Theora leaves out a frame that hardly differs from the last, and noise prevents that.
    vinfer("-i", clip, "-vf", "sr=model=fast,noise=alls=30:allf=t", "-an", tmp_path / "out.ogv")
    assert times(tmp_path / "out.ogv") == approx([n / 25 for n in range(50)], abs=0.001)
