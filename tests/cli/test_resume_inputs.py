"""An input that changes under a job in segments never gets into its output."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from long_jobs import content, finished, plan, wait_for
from media import make, pattern
from support import VINFER, vinfer

OPTIONS = ["-c:v", "ffv1", "-resume", "-segment_seconds", "0.4"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_with_a_change(change, *command):
    """The run opens -progress after it has read the input through and planned, and before it
    computes. A pipe there holds it until the change is made."""
    os.mkfifo("progress")
    words = [VINFER, *command, "-progress", "progress"]
    with subprocess.Popen(words, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE) as job:
        wait_for(Path("out.mkv.vinfer/manifest.json").exists, job)
        change()
        reader = os.open("progress", os.O_RDONLY | os.O_NONBLOCK)
        said = job.stderr.read().decode()
    os.close(reader)
    return job.returncode, said


def rewrite(path, data):
    """In place, and with the old time of modification."""
    old = os.stat(path)
    with open(path, "r+b") as file:
        file.write(data)
    os.utime(path, ns=(old.st_atime_ns, old.st_mtime_ns))


CHANGES = {
    "replaced": lambda: os.replace("other.y4m", "in.y4m"),
    "rewritten": lambda: shutil.copyfile("other.y4m", "in.y4m"),
    "rewritten in secret": lambda: rewrite("in.y4m", Path("other.y4m").read_bytes()),
    "cut short": lambda: os.truncate("in.y4m", 40000),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_file_changes_during_a_run(change):
    shutil.copy(make("in.y4m", *pattern(30)), "kept.y4m")
    make("other.y4m", *pattern(30), "-vf", "negate")
    command = ["-i", "in.y4m", *OPTIONS, "out.mkv"]
    status, said = run_with_a_change(CHANGES[change], *command)
    assert status == 1 and "in.y4m has changed during this run" in said
    assert not finished("out.mkv") and not os.path.exists("out.mkv")
    shutil.copy("kept.y4m", "in.y4m")
    vinfer(*command)
    vinfer("-i", "kept.y4m", "-c:v", "ffv1", "whole.mkv")
    assert content("out.mkv") == content("whole.mkv")


def test_a_new_link_is_no_change():
    make("in.y4m", *pattern(30))
    command = ["-i", "in.y4m", *OPTIONS, "out.mkv"]
    assert run_with_a_change(lambda: os.link("in.y4m", "backup"), *command) == (0, "")


@pytest.mark.parametrize(
    "change", [lambda: shutil.copy("01.png", "25.png"), lambda: os.remove("30.png")]
)
def test_a_picture_changes_during_a_run(change):
    make("%02d.png", *pattern(30))
    originals = {path: path.read_bytes() for path in Path().glob("*.png")}
    command = ["-i", "%02d.png", *OPTIONS, "out.mkv"]
    status, said = run_with_a_change(change, *command)
    # Some versions of FFmpeg fail first, at the picture that is missing.
    assert status == 1 and ("has changed during this run" in said or "30.png" in said)
    # Probing may have read the picture before it changed, so its segment may be finished.
    # Whatever was kept must be of the pictures as they were.
    for path, data in originals.items():
        path.write_bytes(data)
    vinfer(*command)
    vinfer("-i", "%02d.png", "-c:v", "ffv1", "whole.mkv")
    assert content("out.mkv") == content("whole.mkv")


def test_a_change_between_steps_where_no_sample_is_taken():
    make("in.y4m", *pattern(30, "640x480"))
    command = ["-i", "in.y4m", *OPTIONS, "out.mkv"]
    plan(*command)
    data = bytearray(Path("in.y4m").read_bytes())
    data[100000] ^= 255
    rewrite("in.y4m", data)
    assert "the input has changed" in vinfer("segment", 0, *command, status=1).stderr
    assert not finished("out.mkv")


def test_a_picture_changes_between_steps():
    make("%02d.png", *pattern(30))
    command = ["-i", "%02d.png", *OPTIONS, "out.mkv"]
    plan(*command)
    shutil.copy("01.png", "25.png")
    assert "has changed" in vinfer("segment", 2, *command, status=1).stderr
