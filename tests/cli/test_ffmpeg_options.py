"""-stream_loop, -re, -pass and -bsf, beside FFmpeg's own output."""

import time

import numpy as np
import pytest
from long_jobs import LOSSLESS, content, in_steps
from media import make, packets, pattern, samples, times, tone, video
from support import ffmpeg, run, vinfer


def require_encoder(name):
    if f" {name} ".encode() not in run("ffmpeg", "-v", "error", "-encoders").stdout:
        pytest.skip(f"this FFmpeg has no {name}")


@pytest.mark.parametrize("name", ["in.mp4", "in.mkv", "in.ts", "in.h264", "in.y4m", "in%d.png"])
def test_a_loop_is_the_input_again(tmp_path, name):
    source, out = make(tmp_path / name, *pattern(10)), tmp_path / "out.nut"
    vinfer("-stream_loop", 2, "-i", source, *LOSSLESS, out)
    layout = "rgb24" if name.endswith("png") else "yuv420p"
    assert np.array_equal(samples(out, layout), np.tile(samples(source, layout), 3))
    assert np.subtract(times(out), times(out)[0]) == pytest.approx(np.arange(30) / 25, abs=1e-3)


@pytest.mark.parametrize(("name", "codec"), [("in.mov", "pcm_s16le"), ("in.flv", "libmp3lame")])
def test_a_round_lasts_as_long_as_the_longest_stream(tmp_path, name, codec):
    source = make(tmp_path / name, *pattern(5), *tone(1), "-c:a", codec)
    out = tmp_path / "out.nut"
    vinfer("-stream_loop", 2, "-i", source, *LOSSLESS, out)
    starts = np.subtract(times(out)[::5], times(out)[0])
    assert starts == pytest.approx([0, 1, 2], abs=0 if codec == "pcm_s16le" else 0.11)
    assert len(packets(out, "a")) >= 3 * (len(packets(source, "a")) - 1)


def test_an_endless_loop_ends_with_the_output_and_skips_only_once(tmp_path):
    source, out = make(tmp_path / "in.mkv", *pattern(10), *LOSSLESS), tmp_path / "out.nut"
    vinfer("-stream_loop", -1, "-ss", 0.2, "-i", source, "-t", 1, *LOSSLESS, out)
    frames = samples(source, "gray").reshape(10, -1)
    assert np.array_equal(samples(out, "gray").reshape(25, -1), frames[np.arange(5, 30) % 10])


def test_a_pipe_cannot_loop(tmp_path):
    data = make(tmp_path / "in.nut", *pattern(2)).read_bytes()
    result = vinfer("-stream_loop", 1, "-i", "-", "-f", "null", "-", input=data, status=1)
    assert "-stream_loop cannot go back" in result.stderr


@pytest.mark.parametrize(
    ("option", "least"), [("-re", 0.45), ("-readrate 2 -readrate_initial_burst 0", 0.45)]
)
def test_a_paced_input_is_never_early(tmp_path, option, least):
    source = make(tmp_path / "in.y4m", *pattern(25))
    command = ["-i", source, "-f", "framecrc", "-"]
    start = time.monotonic()
    paced = vinfer(*option.split(), *command).stdout
    assert time.monotonic() - start >= least
    assert paced == vinfer(*command).stdout


@pytest.mark.parametrize("codec", ["libx264", "libvpx-vp9", "mpeg4"])
def test_two_passes_make_the_video_that_ffmpeg_makes(tmp_path, codec):
    require_encoder(codec)
    source = make(tmp_path / "in.mkv", *pattern(12, "64x48"), *LOSSLESS)
    command = ["-i", source, "-c:v", codec, "-b:v", "40k", "-threads", 1]
    for program, name in (vinfer, "own"), (ffmpeg, "peer"):
        program(*command, "-pass", 1, "-passlogfile", name, "-f", "null", "-", cwd=tmp_path)
        program(*command, "-pass", 2, "-passlogfile", name, f"{name}.mkv", cwd=tmp_path)
    vinfer(*command, tmp_path / "once.mkv")
    own, peer, once = (
        samples(tmp_path / f"{name}.mkv", "gray") for name in ("own", "peer", "once")
    )
    assert (tmp_path / "own-0.log").stat().st_size > 0
    assert np.array_equal(own, peer)
    assert not np.array_equal(own, once)


def test_x265_is_told_of_its_passes(tmp_path):
    require_encoder("libx265")
    source = make(tmp_path / "in.mkv", *pattern(5, "64x64"), *LOSSLESS)
    command = ["-i", source, "-c:v", "libx265", "-b:v", "40k", "-preset", "ultrafast"]
    vinfer(*command, "-pass", 1, "-f", "null", "-", cwd=tmp_path)
    assert "type:I" in (tmp_path / "ffmpeg2pass-0.log").read_text()
    vinfer(*command, "-pass", 2, "out.hevc", cwd=tmp_path)
    assert b"stats-read=2" in (tmp_path / "out.hevc").read_bytes()


@pytest.mark.parametrize("in_segments", [False, True])
def test_bitstream_filters_change_video_and_copied_sound(tmp_path, in_segments):
    source = make(tmp_path / "in.mkv", *pattern(10), *tone(0.4), "-c:a", "pcm_s16le")
    command = ["-i", source, "-c:v", "libx264", "-bsf:v", "h264_metadata=colour_primaries=9"]
    command += ["-c:a", "copy", "-bsf:a", "noise=amount=7"]
    own, peer = tmp_path / "own.mkv", tmp_path / "peer.mkv"
    ffmpeg(*command, peer)
    if in_segments:
        in_steps(*command, "-segment_seconds", 0.2, own)
    else:
        vinfer(*command, own)
    assert video(own)["color_primaries"] == "bt2020"
    assert len(times(own)) == 10
    assert content(own)["packets"][1] == content(peer)["packets"][1]
    assert content(own)["packets"][1] != content(source)["packets"][1]


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("-i in.mkv -pass 2 out.mkv", 1, "run this command with -pass 1 first"),
        ("-i in.mkv -pass 4 out.mkv", 2, "-pass"),
        ("-i in.mkv -bsf:v nothing out.mkv", 2, "`ffmpeg -bsfs` lists"),
        ("-i in.mkv -c:v ffv1 -bsf:v h264_metadata out.mkv", 1, "cannot filter stream 0 (ffv1)"),
        ("-i in.mkv -re out.mkv", 2, "-re is an input option"),
        ("-stream_loop -2 -i in.mkv out.mkv", 2, "-stream_loop"),
    ],
)
def test_refusals(tmp_path, words, status, message):
    source = make(tmp_path / "in.mkv", *pattern(2))
    assert message in vinfer(*words.split(), cwd=tmp_path, status=status).stderr
    assert list(tmp_path.iterdir()) == [source]
