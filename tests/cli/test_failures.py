"""Names, odd outputs, failures and signals: the cause is named, and nothing is lost."""

import os
import resource
import signal
import subprocess

import numpy as np
import pytest
from media import enlarge, make, pattern, probe, tone, video
from models import Net, noise, save_onnx
from support import VINFER, run, vinfer


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return make(tmp_path_factory.mktemp("clip") / "clip.mkv", *pattern(6), *tone(0.24))


@pytest.fixture
def old(tmp_path):
    """An output that exists, and must be all there is in its folder afterwards."""
    path = tmp_path / "output" / "old.mkv"
    path.parent.mkdir()
    path.write_text("precious")
    yield path
    assert list(path.parent.iterdir()) == [path] and path.read_text() == "precious"


@pytest.mark.parametrize("name", ["a b:c.mkv", "été 映画 100%.mkv", '-it\'s "50%done".png'])
def test_names_need_no_escaping(tmp_path, name):
    make(tmp_path / f"plain{name[-4:]}", *pattern(1)).rename(tmp_path / name)
    model = Net().save(tmp_path, name=" m:o,d;e[l]='\\ é")
    vinfer("upscale", "--model", model.name, "--", name, f"2{name}", cwd=tmp_path)
    assert video((tmp_path / f"2{name}").rename(tmp_path / f"plain{name[-4:]}"))["width"] == 96


def test_an_existing_output_needs_consent(clip, old):
    assert "-y" in enlarge(clip, old, status=1)
    assert "exists" in enlarge(clip, old, "-n", status=1)


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_the_output_may_not_be_the_input(tmp_path, old, link):
    link(old, tmp_path / "alias.mkv")
    assert "same file" in enlarge(old, tmp_path / "alias.mkv", "-y", status=1)
    assert "same file" in enlarge(old, tmp_path / "new.mkv", "-summary", old, status=1)


def test_a_verbs_output_may_be_named_like_a_protocol(tmp_path, clip):
    vinfer("upscale", clip, "data:1.mkv", cwd=tmp_path)
    assert video(tmp_path / "data:1.mkv")["width"] == 96


@pytest.mark.parametrize("source", [["-i", "%03d.png"], ["-pattern_type", "glob", "-i", "*.png"]])
def test_the_output_may_not_be_a_picture_of_the_input(tmp_path, source):
    make(tmp_path / "%03d.png", *pattern(2))
    said = vinfer("upscale", *source, "./%3d.png", "-y", cwd=tmp_path, status=1).stderr
    assert "same file" in said and video(tmp_path / "001.png")["width"] == 48
    vinfer("upscale", *source, "large%03d.png", cwd=tmp_path)


def test_a_report_may_not_replace_the_model_nor_defy_n(tmp_path, clip, old):
    model = Net().save(tmp_path)
    said = vinfer("upscale", clip, "-f", "null", "-", "--model", model, "-summary", model, status=1)
    assert "same file as the model" in said.stderr
    assert "exists" in enlarge(clip, tmp_path / "new.mkv", "-n", "-summary", old, status=1)


@pytest.mark.parametrize("content", [None, b"", b"<!DOCTYPE html><html></html>"])
def test_an_unreadable_input_or_model(tmp_path, clip, old, content):
    for name in ("bad.mp4", "bad.onnx") if content is not None else ():
        (tmp_path / name).write_bytes(content)
    assert "bad.mp4" in enlarge(tmp_path / "bad.mp4", old, "-y", status=1)
    result = vinfer("-i", clip, "-vf", f"sr=model={tmp_path}/bad.onnx", "-y", old, status=1)
    assert "bad.onnx" in result.stderr


@pytest.mark.parametrize(("option", "said"), [("output=z", "y"), ("device=abacus", "cpu")])
def test_what_the_model_or_machine_lacks(tmp_path, clip, old, option, said):
    chain = f"dnn_processing=model={Net().save(tmp_path)}:{option}"
    words = vinfer("-i", clip, "-vf", chain, "-y", old, status=1).stderr.lower()
    assert said in words.translate(str.maketrans("'\",.;()", " " * 7)).split()


def test_a_model_that_fails_in_mid_stream(tmp_path, old):
    """Its result is NaN once a frame is bright."""
    nodes = [
        ("Mul", ["x", "huge"], ["a"]),
        ("Mul", ["a", "huge"], ["b"]),
        ("Sub", ["b", "b"], ["y"]),
    ]
    shape = ("float32", [1, 1, None, None])
    constants = {"huge": np.array(1e30, np.float32)}
    model = save_onnx(tmp_path / "nan.onnx", nodes, {"x": shape}, {"y": shape}, constants)
    raw = ["-f", "rawvideo", "-pix_fmt", "gray", "-s", "32x32", "-i", "-"]
    frames = bytes(20 * 1024) + noise(1, 32, 32).tobytes()
    chain = f"dnn_processing=model={model}"
    assert "NaN" in vinfer(*raw, "-vf", chain, "-y", old, input=frames, status=1).stderr


def test_a_full_disk(clip, old):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    said = enlarge(clip, old, "-y", "-c:v", "ffv1", status=1, preexec_fn=limit)
    assert "old.mkv" in said and "free some space" in said
    assert "No space left" in enlarge(clip, "/dev/full", "-f", "nut", status=1)


def test_a_closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    command = [VINFER, "-f", "lavfi", "-i", "testsrc", "-f", "rawvideo", "-"]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, timeout=120)
    os.close(writer)
    assert result.returncode == 1 and b"Broken pipe" in result.stderr


def test_links_fifos_and_modes_stay(tmp_path, clip):
    link, target, fifo = tmp_path / "link.mkv", tmp_path / "target.mkv", tmp_path / "fifo.nut"
    link.symlink_to(target.name)
    target.touch(0o600)
    enlarge(clip, link, "-y")
    assert link.is_symlink() and target.stat().st_mode & 0o777 == 0o600
    assert video(target)["width"] == 96
    os.mkfifo(fifo)
    with subprocess.Popen([VINFER, "-i", clip, fifo]) as job:
        assert fifo.read_bytes().startswith(b"nut/")
    assert job.returncode == 0 and fifo.is_fifo()


@pytest.mark.parametrize("container", ["ts", "mkv", "mp4", "avi", "y4m"])
def test_truncated_input_keeps_what_decodes(tmp_path, old, container):
    options = ["-movflags", "faststart"] if container == "mp4" else []
    source = make(tmp_path / f"in.{container}", *pattern(40, "96x64"), "-g", 5, *options)
    source.write_bytes(source.read_bytes()[: source.stat().st_size * 3 // 4 + 1])
    assert "truncated" in vinfer("-i", source, tmp_path / "out.mkv").stderr
    assert 0 < len(video(source)["frames"]) == len(video(tmp_path / "out.mkv")["frames"]) < 40
    assert "-xerror" in vinfer("-xerror", "-i", source, "-y", old, status=1).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_a_playable_file(tmp_path, number):
    endless = ["-f", "lavfi", "-i", "testsrc=s=48x32[out0];sine[out1]", "-vf", "sr=model=fast"]
    command = [VINFER, *endless, "-c:a", "aac", "-progress", "-", tmp_path / "out.mp4"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as job:
        next(line for line in job.stdout if line.startswith(b"frame=") and line != b"frame=0\n")
        job.send_signal(number)
        job.communicate(timeout=120)
    assert job.returncode == 128 + number
    assert os.listdir(tmp_path) == ["out.mp4"]
    picture, sound = (float(s["duration"]) for s in probe(tmp_path / "out.mp4")["streams"])
    assert picture > 0 and abs(picture - sound) < 0.1
    assert not run("ffmpeg", "-v", "error", "-i", tmp_path / "out.mp4", "-f", "null", "-").stderr


def test_a_signal_ends_a_wait_for_input(tmp_path):
    raw = ["-f", "rawvideo", "-pix_fmt", "gray", "-s", "32x32", "-i", "-", "-vf", "sr=model=fast"]
    command = [VINFER, *raw, "-progress", "-", tmp_path / "out.mkv"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        job.stdin.write(noise(3, 32, 32).tobytes())
        job.stdin.flush()
        next(line for line in job.stdout if line == b"frame=3\n")
        job.send_signal(signal.SIGINT)
        assert job.wait(120) == 130
    assert len(video(tmp_path / "out.mkv")["frames"]) == 3
