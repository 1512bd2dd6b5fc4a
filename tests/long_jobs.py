"""Makes inputs for jobs in segments, looks into their folders, and compares their outputs."""

import json
import time
from pathlib import Path

from media import make, probe, tone
from support import ffmpeg, vinfer

LOSSLESS = ["-c:v", "ffv1"]
OPEN_GOP = ["-c:v", "libx264", "-x264-params", "open-gop=1:keyint=12:bframes=3:b-adapt=0"]


def clip(path, *options, seconds=3, size="48x32"):
    """Moving video at 25 frames a second, with sound."""
    picture = ["-f", "lavfi", "-i", f"testsrc2=s={size}:r=25:d={seconds}"]
    return make(path, *picture, *tone(seconds), *options)


def folder_of(output):
    return Path(f"{output}.vinfer")


def planned(output):
    return json.loads((folder_of(output) / "manifest.json").read_text())["segments"]


def finished(output):
    """Each finished segment's number, with what would change if it were written again."""
    facts = {int(path.name[8:]): path.stat() for path in folder_of(output).glob("segment-*")}
    return {number: (stat.st_ino, stat.st_mtime_ns) for number, stat in facts.items()}


def unfinished(output):
    return list(folder_of(output).glob(".vinfer-*.part"))


def plan(*command):
    return [int(line) for line in vinfer("plan", *command).stdout.split()]


def in_steps(*command):
    """Runs each segment in a process of its own, last first. Gives how many, and what they said."""
    numbers = plan(*command)
    said = [vinfer("segment", number, *command).stderr for number in reversed(numbers)]
    vinfer("join", *command)
    return len(numbers), "".join(said)


def content(path):
    """The decoded frames with their times, the other streams' packets, and all tags."""
    listing = ["-map", "0:v:0", "-fps_mode", "passthrough", "-f", "framecrc", "-"]
    frames = ffmpeg("-i", f"file:{path}", *listing).stdout.decode().splitlines()
    found = probe(path, "-show_packets", "-show_data_hash", "crc32")
    packets = {stream["index"]: [] for stream in found["streams"]}
    for packet in found["packets"]:
        data = None if packet["codec_type"] == "video" else packet["data_hash"]
        packets[packet["stream_index"]].append((packet.get("pts"), packet.get("duration"), data))
    for stream in found["streams"]:
        stream.pop("bit_rate", None)
    return {
        "frames": frames,
        "packets": {index: sorted(items, key=str) for index, items in packets.items()},
        "streams": found["streams"],
        "chapters": found["chapters"],
        "tags": found["format"].get("tags"),
    }


def wait_for(condition, process=None):
    """The limit only keeps a broken build from hanging the tests."""
    limit = time.monotonic() + 120
    while not (result := condition()):
        assert process is None or process.poll() is None, "it ended too soon"
        assert time.monotonic() < limit
        time.sleep(0.001)
    return result
