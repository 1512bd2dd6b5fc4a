"""Each way in which the command's threads meet, kept small enough for the thread sanitizer."""

import signal
import subprocess

import pytest
from detectors import parse, save_ssd
from long_jobs import OPEN_GOP, clip, plan
from media import packets
from support import CRASH, VINFER, vinfer

SR = "sr=model=fast:threads=2:nireq=3:batch_size=2"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return clip(tmp_path_factory.mktemp("source") / "in.mkv", *OPEN_GOP, seconds=2)


@pytest.mark.parametrize(
    ("options", "frames"),
    [
        ("-c:a flac -stats -stats_period 0.01 -summary -", 50),
        ("-frames:v 9", 9),
        ("-ss 0.4 -t 0.8 -shortest", 20),
        ("-resume -segment_seconds 0.4 -progress -", 50),
    ],
)
def test_reader_filters_and_writer(tmp_path, source, options, frames):
    vinfer("-i", source, "-vf", f"{SR},hflip", "-c:v", "ffv1", *options.split(), tmp_path / "o.mkv")
    assert len(packets(tmp_path / "o.mkv", "v")) == frames


def test_seeks_and_restarts(tmp_path, source):
    chain = f"yadif=1,{SR},fps=10"
    command = ["-i", source, "-vf", chain, "-resume", "-segment_seconds", 0.3, tmp_path / "o.mkv"]
    for number in plan(*command)[1:-1:2]:
        vinfer("segment", number, *command)
    vinfer(*command)
    assert len(packets(tmp_path / "o.mkv", "v")) == 20


def test_detections_and_drawing(tmp_path, source):
    model = save_ssd(tmp_path / "m.onnx", (1, 0.9, 0.1, 0.1, 0.8, 0.8))
    words = ["--model", model, "--track", "--json", "-", "--draw", tmp_path / "o.mkv"]
    assert len(parse(vinfer("detect", source, *words).stdout)) == 50


def test_a_failure_of_the_writer_stops_the_others(source):
    words = ["-i", source, "-vf", SR, "-c:v", "rawvideo", "-f", "nut", "/dev/full"]
    assert "No space" in vinfer(*words, status=1).stderr


def test_a_signal(tmp_path):
    endless = ["-f", "lavfi", "-i", "testsrc=s=48x32[out0];sine[out1]", "-vf", SR, "-progress", "-"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([VINFER, *endless, tmp_path / "o.mkv"], **pipes) as job:
        next(line for line in job.stdout if line.startswith("frame=") and line != "frame=0\n")
        job.send_signal(signal.SIGINT)
        said = job.communicate(timeout=120)[1]
    assert job.returncode == 130 and not CRASH.search(said), said
