"""The clips: from the test data where it is present, else generated at the same size."""

from pathlib import Path

from bench.harness import DATA, Bench, ffmpeg

_X264 = ("-c:v", "libx264", "-preset", "veryfast", "-pix_fmt", "yuv420p", "-crf")
_FRAMES = 132


def _scene(size: str) -> str:
    return f"testsrc2=size={size}:rate=25,scroll=h=0.002:v=0.003,noise=alls=6:allf=t"


def _make(bench: Bench, name: str, *words: str | int | Path) -> Path:
    path = bench.folder / name
    if not path.exists():
        ffmpeg(*words, "-an", path)
    return path


def _count(bench: Bench, frames: int) -> int:
    return min(frames, 2) if bench.quick else frames


def _start(bench: Bench, clip: Path, frames: int) -> Path:
    """Cut beforehand: a program told to stop early has already begun on later frames."""
    frames = _count(bench, frames)
    return _make(bench, f"{frames}-{clip.name}", "-i", clip, "-c", "copy", "-frames:v", frames)


def moving(bench: Bench, height: int = 540, frames: int = _FRAMES) -> Path:
    """16:9 video in which everything moves."""
    real = DATA / "media" / f"bunny-{height}p.mp4"
    if real.exists():
        return _start(bench, real, frames)
    return resized(bench, f"{height * 16 // 9}x{height}", frames)


def deep(bench: Bench) -> Path:
    """`moving`, in 10 bits."""
    return _make(bench, "deep.mp4", "-i", moving(bench), *_X264, 23, "-pix_fmt", "yuv420p10le")


def resized(bench: Bench, size: str, frames: int, crf: int = 18) -> Path:
    """The same scene at any size, repeated if need be."""
    real = DATA / "media" / "bunny-720p.mp4"
    frames = _count(bench, frames)
    source = ["-i", real] if real.exists() else ["-f", "lavfi", "-i", _scene("1280x720")]
    chain = f"trim=end_frame={_FRAMES},scale={size},loop=-1:{min(frames, _FRAMES)},setpts=N/25/TB"
    name = f"{frames}-{size}-{crf}.mp4"
    return _make(bench, name, *source, "-vf", chain, "-frames:v", frames, *_X264, crf)


def tiny(bench: Bench, side: int, frames: int) -> Path:
    """Uncompressed squares that cost nothing to read."""
    frames = frames // 200 if bench.quick else frames
    source = ("-f", "lavfi", "-i", f"testsrc2=size={side}x{side}", "-pix_fmt", "yuv420p")
    return _make(bench, f"{frames}-{side}.y4m", *source, "-frames:v", frames)


def screencast(bench: Bench) -> Path:
    real = DATA / "media" / "screencast-gui.webm"
    if real.exists():
        return _start(bench, real, 86)
    desktop = "smptebars=size=800x600:rate=5[a];testsrc2=size=160x48:rate=5[b];[a][b]overlay=6*n:90"
    words = ("-f", "lavfi", "-i", desktop, "-frames:v", _count(bench, 86), *_X264, 23)
    return _make(bench, "screencast.mp4", *words)


def people(bench: Bench, frames: int = 301) -> Path:
    real = DATA / "media" / "people.mp4"
    return _start(bench, real, frames) if real.exists() else resized(bench, "768x432", frames)


def crowd(bench: Bench) -> Path:
    """Nine faces in every frame."""
    portrait = DATA / "images" / "astronaut.png"
    if not portrait.exists():
        return resized(bench, "768x768", 100)
    chain = "crop=256:256:96+8*sin(n/40):0,tile=3x3,setpts=N/25/TB"
    words = ("-loop", 1, "-i", portrait, "-vf", chain, "-r", 25, "-frames:v", _count(bench, 300))
    return _make(bench, "crowd.mp4", *words, *_X264, 18)
