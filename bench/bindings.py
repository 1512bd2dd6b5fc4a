"""Commands that run `sr` on a raw clip through the command and through each binding."""

import sys
from dataclasses import dataclass
from pathlib import Path

from bench.harness import BUILD, ROOT, VINFER, Words

HOSTS = ROOT / "bench" / "hosts"
VAPOURSYNTH = BUILD / "lib" / "vapoursynth" / "libvsvinfer.so"
GSTREAMER = BUILD / "lib" / "gstreamer-1.0" / "libgstvinfer.so"


@dataclass(frozen=True)
class RawJob:
    path: Path
    pixel_format: str
    width: int
    height: int
    frames: int
    options: str

    def command(self) -> Words:
        size = f"{self.width}x{self.height}"
        raw = "-f", "rawvideo", "-pixel_format", self.pixel_format, "-video_size", size
        chain = "-vf", f"sr={self.options}"
        return VINFER, "-nostdin", "-v", "error", *raw, "-i", self.path, *chain, "-f", "null", "-"

    def python(self, way: str) -> Words:
        package = f"PYTHONPATH={ROOT / 'python'}", f"VINFER_LIBRARY={BUILD / 'lib/libvinfer.so'}"
        arguments = self.path, self.width, self.height, self.frames, self.options, way
        return "env", *package, sys.executable, HOSTS / "stream.py", *arguments

    def vspipe(self) -> Words:
        size = f"{self.width}x{self.height}"
        values = {"plugin": VAPOURSYNTH, "path": self.path, "size": size, "count": self.frames}
        values |= {"options": self.options}
        arguments = [word for name, value in values.items() for word in ("-a", f"{name}={value}")]
        return "vspipe", *arguments, HOSTS / "stream.vpy", "--"

    def gst_launch(self) -> Words:
        block = self.width * self.height * 3 // 2
        source = "filesrc", f"location={self.path}", f"blocksize={block}"
        parser = "rawvideoparse", "format=i420", f"width={self.width}", f"height={self.height}"
        element = "vinfer", f"options={self.options}"
        return (
            *("gst-launch-1.0", "-q", f"--gst-plugin-load={GSTREAMER}"),
            *(*source, "!", *parser, "!", *element, "!", "fakesink"),
        )
