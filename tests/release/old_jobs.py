"""Jobs in segments that the first release began. They run in a copy of its `inputs` folder."""

from support import ROOT

FROZEN = ROOT / "tests" / "fixtures" / "release-0.1"

_RAW = "-c:v rawvideo out.nut"
_TRACKS = "detect cut.y4m --model box.onnx --labels numbered.txt --track --json out.jsonl"

JOBS = {
    "standard": f"upscale in.y4m {_RAW}",
    "fast": f"upscale in.y4m --model fast {_RAW}",
    "filter": f"-i in.y4m -vf sr {_RAW}",
    "x3": f"upscale in.y4m --scale 3 {_RAW}",
    "x3-filter": f"-i in.y4m -vf sr=model=fast:scale_factor=3 {_RAW}",
    "size": f"upscale in.y4m --size 40x32 --model standard {_RAW}",
    "border": f"upscale in.y4m --model shaves.onnx {_RAW}",
    "range": f"-i in.y4m -vf dnn_processing=model=levels.onnx {_RAW}",
    "10-bit": f"upscale deep.y4m {_RAW}",
    "interlaced": f"upscale fields.y4m --model fast {_RAW}",
    "tracks": _TRACKS,
    "tracks-every": f"{_TRACKS} --every 2",
    "444-mp4": "upscale full.y4m -c:v libx264 -qp 0 out.mp4",
    "alpha-mp4": "upscale alpha.y4m --model fast -c:v libx264 -qp 0 out.mp4",
}


def command(name):
    return [*JOBS[name].split(), "-resume", "-segment_seconds", "1"]
