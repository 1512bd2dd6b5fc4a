"""A folder as a verb's input."""

import json
import os
import signal
import subprocess
import time

import pytest
from detectors import save_ssd
from media import make, pattern, video
from PIL import Image
from support import VINFER, vinfer

NAMES = ["2.png", "10.JPG", "a b.webp", "été 100%d.png", "at:noon.tif", "50%.gif"]


def upscale(*arguments, **keywords):
    return vinfer("upscale", "--model", "fast", *arguments, **keywords)


def fill(folder, names):
    for index, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        picture = Image.linear_gradient("L").resize((16 + 2 * index, 12)).convert("RGB")
        picture.save(folder / name)
    return folder


def listed(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("size", [["--scale", 2], ["--scale", 4], ["--size", "-2x36"]])
def test_each_file_comes_out_as_it_would_alone(tmp_path, size):
    source = fill(tmp_path / "in", NAMES)
    make(source / "clip.mkv", *pattern(3))
    assert not upscale(source, tmp_path / "new" / "out", *size).stderr
    assert listed(tmp_path / "new" / "out") == sorted([*NAMES, "clip.mkv"])
    assert len(video(tmp_path / "new" / "out" / "clip.mkv")["frames"]) == 3
    for name in NAMES:
        alone = tmp_path / f"alone{(source / name).suffix}"
        upscale(source / name, alone, *size, "-y")
        assert (tmp_path / "new" / "out" / name).read_bytes() == alone.read_bytes()


def test_one_model_serves_every_file(tmp_path):
    source = fill(tmp_path / "in", [f"{n}.png" for n in range(12)])
    result = upscale(source, tmp_path / "out", "-threads", 3, "-summary", "-", "-stats")
    summary = json.loads(result.stdout)
    assert summary["files"] == {"done": 12, "skipped": 0, "failed": 0}
    assert [entry["requests"] >= 12 for entry in summary["filters"]] == [True]
    assert "files=12/12" in result.stderr
    assert "frame=" not in result.stderr


def test_a_bad_file_stops_nothing_and_finished_files_are_skipped(tmp_path):
    source = fill(tmp_path / "in", ["a.png", "c.png", ".hidden.png"])
    (source / "b.png").write_text("not a picture")
    (source / "notes.txt").touch()
    said = upscale(source, tmp_path / "out", status=1).stderr
    assert all(words in said for words in ("b.png", "1 of 3 files failed", "notes.txt"))
    assert listed(tmp_path / "out") == ["a.png", "c.png"]

    fill(source, ["b.png"])
    (tmp_path / "out" / "a.png").write_text("kept")
    os.utime(tmp_path / "out" / "a.png", (0, 0))
    said = upscale(source, tmp_path / "out").stderr
    assert "skipped 2 of 3" in said
    assert "1 of those changed" in said
    assert (tmp_path / "out" / "a.png").read_text() == "kept"
    upscale(source, tmp_path / "out", "-y")
    assert Image.open(tmp_path / "out" / "a.png").size == (32, 24)


def test_subfolders_and_an_output_inside_the_input(tmp_path):
    source = fill(tmp_path / "in", ["a.png", "x/y/b.png"])
    (source / "x" / "loop").symlink_to(source)
    assert "--recursive" in upscale(source, source / "out").stderr
    assert listed(source / "out") == ["a.png"]
    for _ in range(2):
        upscale(f"{source}/", source / "out", "--recursive")
    assert listed(source / "out") == ["a.png", "x/y/b.png"]


def test_a_notice_is_given_once(tmp_path):
    (tmp_path / "in").mkdir()
    for name in "abc":
        picture = Image.new("RGB", (16, 16))
        picture.save(tmp_path / "in" / f"{name}.jpg", xmp=b"<a/>", extra=b"\xff\xeb\0\6c2pa")
    lines = upscale(tmp_path / "in", tmp_path / "out").stderr.splitlines()
    assert len(lines) == 2
    assert "a.jpg: left out of the output: the content credentials" in lines[0]
    assert "2 more" in lines[1]


def test_a_lossless_picture_stays_lossless(tmp_path):
    (tmp_path / "in").mkdir()
    Image.new("RGB", (64, 64), "teal").save(tmp_path / "in" / "a.webp", lossless=True)
    Image.new("RGB", (64, 64), "teal").save(tmp_path / "in" / "b.tif", compression="tiff_lzw")
    upscale(tmp_path / "in", tmp_path / "out")
    assert b"VP8L" in (tmp_path / "out" / "a.webp").read_bytes()
    assert "deflate" in Image.open(tmp_path / "out" / "b.tif").info["compression"]


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["out.png"], 2, "must be one too"),
        (["in/."], 2, "same folder"),
        (["out", "--compare", "sheet.png"], 2, "--compare"),
        (["out", "--option", "model=missing.onnx"], 1, "missing.onnx"),
    ],
)
def test_a_mistake_in_the_command_is_said_once(tmp_path, arguments, status, words):
    fill(tmp_path / "in", NAMES)
    said = upscale("in", *arguments, cwd=tmp_path, status=status).stderr
    assert words in said
    assert said.count("\n") == 1
    assert len(listed(tmp_path)) == len(NAMES)


def test_an_empty_folder(tmp_path):
    assert "no picture or video" in upscale(tmp_path, tmp_path / "out", status=1).stderr


def test_one_report_covers_the_folder(tmp_path):
    source = fill(tmp_path / "in", ["10.png", "9.png", "sub/é.png"])
    model = save_ssd(tmp_path / "model.onnx", (1, 0.9, 0.1, 0.1, 0.5, 0.5))
    command = ["detect", source, "--model", model, "--recursive"]
    for _ in range(2):  # the second time, the drawings are finished
        vinfer(*command, "--draw", tmp_path / "out", "--json", tmp_path / "all.jsonl")
        lines = map(json.loads, (tmp_path / "all.jsonl").read_text().splitlines())
        found = [(line["file"], line["width"], len(line["objects"])) for line in lines]
        assert found == [("9.png", 18, 1), ("10.png", 16, 1), ("sub/é.png", 20, 1)]
    assert listed(tmp_path / "out") == listed(source)


def test_a_signal_leaves_no_part_of_a_file(tmp_path):
    source = fill(tmp_path / "in", ["a.png"])
    make(source / "b.mkv", *pattern(50))
    slowly = ["-vf", "realtime=speed=0.01", "--model", "fast"]
    with subprocess.Popen([VINFER, "upscale", source, tmp_path / "out", *slowly]) as process:
        while process.poll() is None and len(listed(tmp_path / "out")) < 2:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 128 + signal.SIGINT
    assert listed(tmp_path / "out") == ["a.png"]
