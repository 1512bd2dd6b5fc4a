"""Video files as people bring them: late streams, phones' formats, and what an output loses."""

import struct

import pytest
from media import ffmpeg_major, make, packets, pattern, probe, tone, video
from support import DATA, vinfer

DISCARD = ["-f", "null", "-"]


def upscale(*arguments, **keywords):
    return vinfer("upscale", "--model", "fast", *arguments, **keywords).stderr


@pytest.mark.parametrize("name", ["in.vob", "in.ts"])
@pytest.mark.parametrize("options", [[], ["-resume"]])
def test_sound_that_starts_late(tmp_path, name, options):
    inputs = [*pattern(500, "32x32"), *tone(20), "-itsoffset", 17, *tone(2)]
    streams = ["-map", 0, "-map", 1, "-map", 2, "-c:a", "ac3", "-ar", 48000, "-b:a", "32k"]
    source = make(tmp_path / name, *inputs, *streams)
    output = tmp_path / "out.mkv"
    assert not vinfer("-i", source, "-c:v", "ffv1", *options, output).stderr
    late = packets(output, "a:1")
    assert len(late) == 63  # of 32 ms
    assert float(late[0]["pts_time"]) - float(packets(output, "v")[0]["pts_time"]) == pytest.approx(
        17, abs=0.05
    )


def test_a_transport_stream_that_gains_a_stream(tmp_path):
    first = make(tmp_path / "1.ts", *pattern(300, "32x32"))
    later = ["-output_ts_offset", 12, "-tables_version", 1]
    second = make(tmp_path / "2.ts", *pattern(25, "32x32"), *tone(1), *later)
    (tmp_path / "in.ts").write_bytes(first.read_bytes() + second.read_bytes())
    vinfer("-i", tmp_path / "in.ts", "-c:v", "ffv1", tmp_path / "out.mkv")
    hashes = [[p["data_hash"] for p in packets(f, "a")] for f in (second, tmp_path / "out.mkv")]
    assert hashes[0] == hashes[1] != []


def test_the_movie_is_chosen_over_a_larger_still(tmp_path):
    source = make(tmp_path / "in.mp4", *pattern(1, "96x64"), *pattern(9), "-map", 0, "-map", 1)
    assert "still" in upscale(source, tmp_path / "out.mp4")
    streams = probe(tmp_path / "out.mp4")["streams"]
    assert [(stream["width"], stream["nb_frames"]) for stream in streams] == [(96, "9")]


@pytest.mark.parametrize("name", ["out.3gp", "out.m4v"])
def test_the_files_of_phones(tmp_path, name):
    source = make(tmp_path / "in.3gp", *pattern(3), *tone(0.12), "-c:v", "libx264", "-c:a", "aac")
    assert not upscale(source, tmp_path / name)
    streams = probe(tmp_path / name)["streams"]
    assert [(s["codec_name"], s.get("width")) for s in streams] == [("h264", 96), ("aac", None)]


@pytest.mark.parametrize(
    ("source", "options", "expected"),
    [
        ("yuv411p", [], "yuv420p"),
        ("gbrp16le", [], "yuv420p"),
        ("gray", [], "yuv420p"),
        ("yuv422p10le", [], "yuv420p10le"),
        ("yuv444p", ["-pix_fmt", "yuv444p"], "yuv444p"),
    ],
)
def test_a_verb_writes_420_into_mp4(tmp_path, source, options, expected):
    clip = make(tmp_path / "in.mkv", *pattern(2), "-pix_fmt", source, "-c:v", "ffv1")
    said = upscale(clip, tmp_path / "out.mp4", *options)
    assert video(tmp_path / "out.mp4")["pix_fmt"] == expected
    assert ("-pix_fmt" in said) == ("10" in expected)


def test_hevc_in_mp4_has_the_tag_that_apple_plays(tmp_path):
    quiet = ["-c:v", "libx265", "-x265-params", "log-level=none"]
    upscale(make(tmp_path / "in.mp4", *pattern(2)), tmp_path / "out.mp4", *quiet)
    assert video(tmp_path / "out.mp4")["codec_tag_string"] == "hvc1"


def save_spherical(path):
    """An MP4 file with the older kind of tags, which are XML at the end of its one track."""
    data = bytearray(make(path, *pattern(2, "32x32")).read_bytes())
    tags = {"Spherical": "true", "Stitched": "true", "StitchingSoftware": "none"}
    tags |= {"ProjectionType": "equirectangular", "StereoMode": "top-bottom"}
    text = "".join(f"<GSpherical:{key}>{value}</GSpherical:{key}>" for key, value in tags.items())
    content = b"uuid" + bytes.fromhex("ffcc8263f8554a938814587a02521fdd") + text.encode()
    for kind in b"moov", b"trak":
        start = data.rindex(kind) - 4
        (size,) = struct.unpack_from(">I", data, start)
        struct.pack_into(">I", data, start, size + 4 + len(content))
    data[start + size : start + size] = struct.pack(">I", 4 + len(content)) + content
    path.write_bytes(data)
    return path


def test_projection_and_stereo_layout(tmp_path):
    source = save_spherical(tmp_path / "in.mp4")
    assert not upscale(source, tmp_path / "out.mp4")
    assert "equirectangular" in str(probe(tmp_path / "out.mp4"))
    assert b"st3d\0\0\0\0\1" in (tmp_path / "out.mp4").read_bytes()
    said = upscale(source, tmp_path / "out.avi")
    assert said.count("360-degree") == said.count("stereo layout") == 1


def save_with_message(path, payload):
    """H.264 in which each picture has a message of the kind that ITU-T T.35 registers."""
    stream = make(path, *pattern(3), "-g", 1).read_bytes()
    message = b"\0\0\1\6\4" + bytes([len(payload)]) + payload + b"\x80"
    path.write_bytes(stream.replace(b"\0\0\1\x65", message + b"\0\0\1\x65"))
    return path


def test_captions_are_kept_or_named(tmp_path):
    source = save_with_message(tmp_path / "in.h264", b"\xb5\0\x31GA94\3\x41\xff\xfc\xc8\xe9\xff")
    assert "captions" not in upscale(source, tmp_path / "out.mkv")
    assert (tmp_path / "out.mkv").read_bytes().count(b"\xfc\xc8\xe9") == 3
    assert upscale(source, tmp_path / "out.webm").count("captions") == 1


def test_a_kind_with_no_rule_is_named_once(tmp_path):
    source = save_with_message(tmp_path / "in.h264", b"\xb5\0\x31DTG1\x41\xfa")
    assert upscale(source, tmp_path / "out.mkv").count("Active format description") == 1
    assert "left out" not in vinfer("-i", source, *DISCARD).stderr


def test_a_timecode_is_kept_or_named(tmp_path):
    source = make(tmp_path / "in.mxf", *pattern(2), "-timecode", "10:00:00:00")
    assert "timecode" not in upscale(source, tmp_path / "out.mov")
    assert video(tmp_path / "out.mov")["tags"]["timecode"] == "10:00:00:00"
    assert "timecode" in upscale(source, tmp_path / "out.avi")


def test_the_second_view(tmp_path):
    source = DATA / "files" / "two-views.mov"
    if not source.exists() or ffmpeg_major() < 8:
        pytest.skip("needs real spatial video, and an FFmpeg that knows of views")
    said = vinfer("-i", source, "-frames:v", 2, "-s", "64x64", tmp_path / "out.mov").stderr
    assert said.count("second view") == 1
    assert "Stereo 3D" not in str(probe(tmp_path / "out.mov"))
