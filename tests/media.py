"""Makes small media files, and reads back what vinfer wrote."""

import json
import re
from functools import cache

import numpy as np
from support import ffmpeg, run, vinfer


def pattern(frames=10, size="48x32", rate=25):
    """Input options for a moving test pattern."""
    return ["-f", "lavfi", "-i", f"testsrc=s={size}:r={rate}:d={frames / rate},format=yuv420p"]


def tone(seconds):
    return ["-f", "lavfi", "-i", f"sine=d={seconds}"]


def make(path, *arguments):
    ffmpeg(*arguments, f"file:{path}")
    return path


def enlarge(source, target, *options, before=(), **keywords):
    """Runs the FFmpeg form with the fast built-in model, and gives standard error."""
    command = [*before, "-i", source, "-vf", "sr=model=fast", *options, target]
    return vinfer(*command, **keywords).stderr


def probe(path, *options):
    shown = ["-show_streams", "-show_format", "-show_chapters", *options]
    return json.loads(run("ffprobe", "-v", "error", "-of", "json", *shown, f"file:{path}").stdout)


def video(path):
    """The first video stream as ffprobe describes it, with its decoded frames under "frames"."""
    found = probe(path, "-select_streams", "v:0", "-show_frames")
    return {**found["streams"][0], "frames": found.get("frames", [])}


def times(path):
    return [float(frame["best_effort_timestamp_time"]) for frame in video(path)["frames"]]


def packets(path, streams):
    found = probe(path, "-select_streams", streams, "-show_packets", "-show_data_hash", "crc32")
    return found["packets"]


def samples(path, pixel_format, *options, dtype=np.uint8):
    """Every sample of every frame in one row, as a player would show them."""
    raw = ["-fps_mode", "passthrough", "-pix_fmt", pixel_format, "-f", "rawvideo", "-"]
    data = ffmpeg("-i", f"file:{path}", *options, *raw).stdout
    return np.frombuffer(data, dtype).astype(int)


@cache
def ffmpeg_major():
    return int(re.search(rb"version n?(\d+)", run("ffmpeg", "-version").stdout)[1])
