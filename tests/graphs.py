"""Runs one command under FFmpeg and under vinfer, and compares the files that they write."""

import json
import shlex

import numpy as np
from media import make
from models import save_onnx
from support import ffmpeg, run, vinfer

LUMA = ["-fps_mode", "passthrough", "-vf", "format=yuv420p,extractplanes=y", "-f", "rawvideo"]
RAW = {"video": LUMA, "audio": ["-f", "f32le"]}
CUES = "1\n00:00:00,100 --> 00:00:00,400\nOne\n\n2\n00:00:00,500 --> 00:00:00,700\nTwo\n"


def save_doubler(path):
    """Repeats each pixel of luma twice each way."""
    nodes = [("Conv", ["x", "w"], ["c"]), ("DepthToSpace", ["c"], ["y"], {"blocksize": 2})]
    picture = "float32", [1, 1, None, None]
    weights = {"w": np.ones((4, 1, 1, 1), np.float32)}
    save_onnx(path, nodes, {"x": picture}, {"y": picture}, weights)
    return path


def bitmap_cues():
    """A Blu-ray subtitle stream for 64x48 video: a white bar from 0.2 s to 0.6 s."""

    def segment(seconds, kind, *words):
        body = b"".join(w if isinstance(w, bytes) else w.to_bytes(2, "big") for w in words)
        time = round(seconds * 90000).to_bytes(4, "big")
        return b"PG" + time + bytes(4) + bytes([kind]) + len(body).to_bytes(2, "big") + body

    pixels = (b"\x01" * 32 + b"\0\0") * 8
    size = (len(pixels) + 4).to_bytes(3, "big")
    return b"".join(
        [
            segment(0, 0x16, 64, 48, b"\x10", 0, b"\x80\0\0\0"),
            segment(0, 0x80),
            segment(0.2, 0x16, 64, 48, b"\x10", 1, b"\x80\0\0\x01", 0, 0, 16, 32),
            segment(0.2, 0x14, 0, b"\x01\xeb\x80\x80\xff"),
            segment(0.2, 0x15, 0, b"\0\xc0", size, 32, 8, pixels),
            segment(0.2, 0x80),
            segment(0.6, 0x16, 64, 48, b"\x10", 2, b"\0\0\0\0"),
            segment(0.6, 0x80),
        ]
    )


def make_inputs(folder):
    """Small files of the kinds that FFmpeg's examples read, and the model `double.onnx`."""

    def write(name, sources, *options):
        inputs = [word for source in sources for word in ("-f", "lavfi", "-i", source)]
        make(folder / name, *inputs, *options)

    movie = ["-pix_fmt", "yuv420p", "-c:v", "libx264", "-qp", "0", "-c:a", "flac"]
    write("a.mkv", ["testsrc2=s=64x48:d=0.8", "sine=d=0.8"], *movie, "-metadata", "title=A")
    write("b.mkv", ["testsrc=s=64x48:d=1.2", "sine=f=880:d=1.2"], *movie, "-metadata", "title=B")
    write("big.mkv", ["smptebars=s=128x96:d=1"], *movie)
    write("in.mp4", ["testsrc2=s=64x48:d=2", "sine=d=2"], "-pix_fmt", "yuv420p", "-g", "10")
    write("logo.png", ["color=red@0.6:s=16x12,format=rgba"], "-frames:v", "1")
    write("short.wav", ["sine=f=330:d=0.5:r=48000"], "-ac", "2")
    write("long.wav", ["sine=f=220:d=3"])
    (folder / "cues.srt").write_text(CUES)
    (folder / "cues.sup").write_bytes(bitmap_cues())
    save_doubler(folder / "double.onnx")
    return folder


def words_of(command, inputs, enlarge):
    """In `command`, UP stands for the filter that doubles the size, and @NAME for an input."""
    words = shlex.split(command.replace("UP", enlarge))
    return [word.replace("@", f"{inputs}/", 1) if word[0] == "@" else word for word in words]


def with_vinfer(command, inputs, folder, **options):
    (folder / "double.onnx").unlink(missing_ok=True)
    (folder / "double.onnx").symlink_to(inputs / "double.onnx")
    words = words_of(command, inputs, "dnn_processing=model=double.onnx")
    try:
        return vinfer(*words, cwd=folder, **options)
    finally:
        (folder / "double.onnx").unlink()


def with_ffmpeg(command, inputs, folder):
    words = words_of(command, inputs, "scale=iw*2:ih*2:flags=neighbor")
    return ffmpeg(*words, cwd=folder)


def contents(path):
    """The streams of a file, each with its decoded frames under "frames"."""
    shown = ["-show_streams", "-show_frames", "-show_format"]
    found = json.loads(run("ffprobe", "-v", "error", "-of", "json", *shown, path).stdout)
    for stream in found["streams"]:
        own = [f for f in found["frames"] if f.get("stream_index") == stream["index"]]
        stream["frames"] = own
    found["cues"] = [f for f in found["frames"] if f["media_type"] == "subtitle"]
    return found


def decode(files, scratch):
    """Gives each stream its luma, or its sound on the same scale, under "samples". One run of
    FFmpeg serves all `files`, which maps paths to their contents."""
    command = [word for path in files for word in ("-i", path)]
    streams = {}
    for number, found in enumerate(files.values()):
        for stream in found["streams"]:
            raw = scratch / f"{number}-{stream['index']}.raw"
            if stream["codec_type"] in RAW:
                command += ["-map", f"{number}:{stream['index']}", *RAW[stream["codec_type"]], raw]
                streams[raw] = stream
    ffmpeg(*command)
    for raw, stream in streams.items():
        is_sound = stream["codec_type"] == "audio"
        values = np.fromfile(raw, np.float32 if is_sound else np.uint8)
        stream["samples"] = values.astype(np.float32) * (128 if is_sound else 1)


def assert_same_stream(ours, theirs, least_db):
    kept = ["codec_type", "width", "height", "sample_rate", "channels"]
    kept += ["codec_name"] * (ours["codec_type"] == "video")
    assert [ours.get(key) for key in kept] == [theirs.get(key) for key in kept]
    assert ours["disposition"]["attached_pic"] == theirs["disposition"]["attached_pic"]
    if ours["codec_type"] not in ("video", "audio"):
        return
    a, b = ours["samples"], theirs["samples"]
    if ours["codec_type"] == "video":
        times = [
            np.array([float(f.get("best_effort_timestamp_time", 0)) for f in stream["frames"]])
            for stream in (ours, theirs)
        ]
        assert len(times[0]) == len(times[1]) > 0
        assert np.allclose(times[0], times[1], atol=0.0011)
    else:  # sound that is copied is cut between packets
        assert abs(len(a) - len(b)) <= 4608 * ours["channels"] and len(b)
        if ours["codec_name"] != theirs["codec_name"] or not ours["codec_name"].startswith("pcm"):
            return
    length = min(len(a), len(b))
    error = np.mean((a[:length] - b[:length]) ** 2)
    assert 10 * np.log10(255**2 / max(error, 1e-9)) >= least_db


def assert_same_files(ours, theirs, least_db=50):
    """Two folders hold the same files, with the same streams, frames, times and pictures."""
    names = sorted(path.name for path in theirs.iterdir())
    assert sorted(path.name for path in ours.iterdir()) == names
    has_playlist = any(name.endswith((".m3u8", ".mpd")) for name in names)
    for name in names:
        if "log" in name or (has_playlist and not name.endswith((".m3u8", ".mpd"))):
            continue
        a, b = contents(ours / name), contents(theirs / name)
        assert len(a["streams"]) == len(b["streams"]), name
        assert len(a["cues"]) == len(b["cues"]), name
        titles = [found["format"].get("tags", {}).get("title") for found in (a, b)]
        assert titles[0] == titles[1], name
        decode({ours / name: a, theirs / name: b}, ours.parent)
        for own, other in zip(a["streams"], b["streams"], strict=True):
            assert_same_stream(own, other, least_db)
