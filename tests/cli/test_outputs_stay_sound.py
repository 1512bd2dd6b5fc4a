"""What could spoil an output, or an earlier result, with no error to show for it."""

import json
import os
import re
import shlex
import signal
import subprocess

import pytest
from detectors import save_ssd
from media import make, pattern, video
from models import noise
from support import VINFER, run, vinfer


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("form", ["verb", "ffmpeg"])
def test_an_interrupted_run_leaves_earlier_detections(tmp_path, form, number):
    model, lines = save_ssd(tmp_path / "m.onnx", (1, 0.9, 0, 0, 1, 1)), tmp_path / "boxes.jsonl"
    lines.write_text("earlier\n")
    source = ["-f", "rawvideo", "-pix_fmt", "gray", "-s", "32x32", "-i", "-", "-progress", "-"]
    words = {
        "verb": ["detect", *source, "--model", model, "--json", lines],
        "ffmpeg": [*source, "-y", "-vf", f"dnn_detect=model={model}", "-detections", lines],
    }[form]
    with subprocess.Popen([VINFER, *words], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        job.stdin.write(noise(3, 32, 32).tobytes())
        job.stdin.flush()
        next(line for line in job.stdout if line == b"frame=3\n")
        job.send_signal(number)
        assert job.wait(120) == 128 + number
    assert lines.read_text() == "earlier\n"
    partial = (tmp_path / "boxes.jsonl.partial").read_text().splitlines()
    assert [json.loads(line)["frame"] for line in partial] == [0, 1, 2]


def closing(*descriptors):
    return {"preexec_fn": lambda: [os.close(descriptor) for descriptor in descriptors]}


@pytest.mark.parametrize("closed", [(2,), (1, 2), (0, 2), (0, 1, 2)])
def test_messages_never_land_in_a_file(tmp_path, closed):
    command = ["-i", make(tmp_path / "in.y4m", *pattern(3)), "-v", "verbose", "-stats"]
    vinfer(*command, tmp_path / "open.y4m")
    vinfer(*command, tmp_path / "closed.y4m", **closing(*closed))
    assert (tmp_path / "closed.y4m").read_bytes() == (tmp_path / "open.y4m").read_bytes()


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_writing_to_a_closed_standard_output_fails(tmp_path, name):
    command = ["-i", make(tmp_path / "in.y4m", *pattern(3)), "-summary", name, tmp_path / "out.y4m"]
    assert "cannot write" in vinfer(*command, status=1, **closing(0, 1)).stderr
    assert os.listdir(tmp_path) == ["in.y4m"]


def test_the_pipe_that_errors_recommend_keeps_fields_and_colours(tmp_path):
    tags = "field_mode=tff:colorspace=bt2020nc:color_trc=smpte2084:color_primaries=bt2020"
    chain = ["-vf", f"format=yuv420p10le,setparams={tags}", "-c:v", "ffv1"]
    source = make(tmp_path / "in.mkv", *pattern(3), *chain)
    advice = vinfer("-i", source, "-fs", "1M", tmp_path / "out.mkv", status=2).stderr
    options = shlex.split(re.search(r"-vf CHAIN (.*) \| ffmpeg", advice)[1])
    piped = vinfer("-i", source, *options).stdout
    run(VINFER, "-i", "-", "-c:v", "ffv1", tmp_path / "out.mkv", input=piped)
    made = video(tmp_path / "out.mkv")
    assert (made["color_transfer"], made["color_primaries"]) == ("smpte2084", "bt2020")
    assert {(f["interlaced_frame"], f["top_field_first"]) for f in made["frames"]} == {(1, 1)}
