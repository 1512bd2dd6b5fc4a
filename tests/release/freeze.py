"""freeze.py BUILD: adds what is missing to tests/fixtures/release-0.1, using that release's build
folder. Run it with `tests` on PYTHONPATH."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from detectors import save_classifier, save_model, ssd_rows
from interface import INPUTS, describe
from models import save_onnx
from old_jobs import FROZEN, JOBS, command
from support import ffmpeg, run


def write_videos(folder):
    def write(name, chain):
        ffmpeg("-f", "lavfi", "-i", chain, "-strict", -1, folder / name)

    scene = "testsrc2=s=96x64:r=2:d=2,scale=24:16"
    write("in.y4m", f"{scene},format=yuv420p")
    write("deep.y4m", f"{scene},format=yuv420p10le")
    write("full.y4m", f"{scene},format=yuv444p")
    write("fields.y4m", f"{scene},format=yuv420p,setfield=tff")
    write("alpha.y4m", f"{scene},format=yuva444p,geq=lum=p(X\\,Y):cb=128:cr=128:a=X*11")
    # The cut falls inside the second segment, and the box stays where it is.
    write("cut.y4m", r"color=s=24x16:r=4:d=3,format=gray,geq=if(lt(N\,6)\,20+X\,230-3*Y)")


def write_models(folder):
    def write(name, nodes, **constants):
        luma = ("float32", [None, 1, None, None])
        constants = {key: np.float32(value) for key, value in constants.items()}
        save_onnx(folder / name, nodes, {"x": luma}, {"y": luma}, constants)

    doubling = [("Conv", ["x", "w"], ["c"]), ("DepthToSpace", ["c"], ["y"], {"blocksize": 2})]
    write("double.onnx", doubling, w=np.ones((4, 1, 1, 1)))
    write("shaves.onnx", doubling, w=np.full((4, 1, 3, 3), 1 / 9))
    levels = [("Clip", ["x", "low", "high"], ["c"]), ("Conv", ["c", "w", "b"], ["y"])]
    write("levels.onnx", levels, low=16, high=235, w=np.full((1, 1, 1, 1), 0.9), b=[10])
    save_model(folder / "box.onnx", {"rows": ssd_rows((1, 0.9, 0.1, 0.2, 0.5, 0.8))})
    save_classifier(folder / "classes.onnx", [0.1, 0.9])
    (folder / "numbered.txt").write_text("0 nothing\n1 cat\n")


def freeze_job(program, name, scratch):
    """An encoder's headers differ between FFmpeg versions, so an MP4's job is only planned."""
    shutil.copytree(INPUTS, scratch)
    run(program, "plan", *command(name), cwd=scratch)
    if "mp4" not in name:
        run(program, "segment", 0, *command(name), cwd=scratch)
    (folder,) = scratch.glob("*.vinfer")
    kept = FROZEN / "jobs" / name
    shutil.copytree(folder, kept / folder.name, ignore=shutil.ignore_patterns("lock"))
    run(program, *command(name), cwd=scratch)
    (kept / "finished").mkdir()
    shutil.copy(scratch / folder.stem, kept / "finished")


def main(build, scratch):
    write_videos(scratch)
    write_models(scratch)
    INPUTS.mkdir(exist_ok=True)
    for path in scratch.iterdir():
        if not (INPUTS / path.name).exists():
            shutil.copy(path, INPUTS)
    for name in JOBS:
        if not (FROZEN / "jobs" / name).exists():
            freeze_job(build / "bin" / "vinfer", name, scratch / name)
    if not (path := FROZEN / "interface.json").exists():
        path.write_text(json.dumps(describe(build), indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]).resolve(), Path(temporary))
