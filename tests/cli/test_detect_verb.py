"""`vinfer detect`, its JSON Lines and its drawing."""

import json
import subprocess

import numpy as np
import pytest
from detectors import parse, save_classifier, save_ssd, source
from support import VINFER, ffmpeg, vinfer

BOX = (1, 0.9, 0.25, 0.5, 0.75, 0.875)  # [64, 64, 128, 48] in the usual frame


@pytest.fixture
def model(tmp_path):
    """Its name would end a filter's arguments, were it not quoted."""
    return save_ssd(tmp_path / "it's a:model,[1].onnx", BOX, metadata={"names": "['-', 'cat']"})


def test_json_lines(tmp_path, model):
    classifier, labels = save_classifier(tmp_path / "c.onnx", [0.25, 0.75]), tmp_path / "moods"
    labels.write_text("sad\nhappy\n")
    classify = ["--classify", classifier, "--classify-labels", labels, "--classify", classifier]
    result = vinfer("detect", *source(frames=2), "--model", model, "--track", *classify)
    item = {"label": "cat", "class": 1, "score": 0.9, "box": [64, 64, 128, 48], "track": 1}
    item["attributes"] = [{"label": "happy", "score": 0.75}, {"label": "1", "score": 0.75}]
    assert parse(result.stdout) == [
        {"frame": i, "time": i / 10, "width": 256, "height": 128, "objects": [item]} for i in (0, 1)
    ]


def test_options_reach_the_filters(tmp_path, model):
    for options in (["--confidence", "0.95"], ["--option", "confidence=0.95"]):
        result = vinfer("detect", *source(), "--model", model, *options)
        assert parse(result.stdout)[0]["objects"] == []
    classify = ["--classify", save_classifier(tmp_path / "c.onnx", [0.3, 0.3, 0.4])]
    result = vinfer("detect", *source(), *classify, "--classify-option", "confidence=0.35")
    assert parse(result.stdout)[0]["objects"][0]["class"] == 2


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "--model"),
        (["--model", "m", "--confidence", "2"], "--confidence"),
        (["--model", "m", "--every", "0"], "--every"),
        (["--model", "m", "--option", "iou"], "KEY=VALUE"),
        (["--model", "m", "--option", "confidense=1"], "confidence"),
        (["--model", "m", "--classify-labels", "l"], "--classify FILE"),
        (["--model", "m", *["--classify", "c"] * 5], "4 times"),
    ],
)
def test_wrong_command_lines(arguments, words):
    assert words in vinfer("detect", "in.mp4", *arguments, status=2).stderr


def test_json_and_draw_keep_standard_output_empty(tmp_path, model):
    lines, picture = tmp_path / "out.jsonl", tmp_path / "out.png"
    result = vinfer("detect", *source(), "--model", model, "--json", lines, "--draw", picture)
    assert result.stdout == b""
    assert parse(lines.read_bytes())[0]["objects"][0]["label"] == "cat"
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_a_failure_leaves_files_as_they_were(tmp_path, model):
    lines, picture = tmp_path / "out.jsonl", tmp_path / "in.png"
    lines.write_text("old")
    ffmpeg(*source(), picture)
    before = picture.read_bytes()
    vinfer("detect", picture, "--model", tmp_path / "missing.onnx", "--json", lines, status=1)
    assert lines.read_text() == "old"
    for flag in ("--json", "--draw"):
        vinfer("detect", picture, "--model", model, "-y", flag, picture, status=1)
    assert picture.read_bytes() == before


def test_each_line_comes_before_the_next_frame_is_sent(model):
    stream = ["-f", "yuv4mpegpipe", "-i", "-"]
    command = ["timeout", "120", VINFER, "detect", *stream, "--model", model]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(b"YUV4MPEG2 W16 H16 F10:1 Ip Cmono\n")
        for number in range(3):
            process.stdin.write(b"FRAME\n" + bytes(256))
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["frame"] == number
    assert process.returncode == 0


def drawn(tmp_path, model, form, *options):
    """The drawing on a black frame in one pixel format, as RGB."""
    clip, output = tmp_path / "in.nut", tmp_path / "out.nut"
    ffmpeg(*source("black"), "-pix_fmt", form, "-c:v", "rawvideo", clip)
    vinfer("detect", clip, "--model", model, "--draw", output, "-y", "-c:v", "rawvideo", *options)
    pixels = ffmpeg("-i", output, "-pix_fmt", "rgb24", "-f", "rawvideo", "-").stdout
    return np.frombuffer(pixels, np.uint8).reshape(128, 256, 3).astype(int)


def test_the_drawing_has_an_outline_and_a_caption(tmp_path, model):
    picture = drawn(tmp_path, model, "rgb24")
    outline = np.zeros((64, 256), bool)
    outline[:48, 64:192], outline[2:46, 66:190] = True, False
    assert (picture[64:].any(axis=2) == outline).all()
    caption = picture[50:64, 64:124, 0]
    assert 0.05 < (caption < 128).mean() < 0.4
    assert not picture[:50].any()


def test_a_caption_with_no_room_above_goes_below(tmp_path):
    picture = drawn(
        tmp_path, save_ssd(tmp_path / "top.onnx", (1, 0.9, 0.25, 0, 0.75, 0.25)), "rgb24"
    )
    assert not picture[2:30, 66:190].any() and picture[32:46, 64:100].any(axis=2).mean() > 0.5


@pytest.mark.parametrize(
    "form", ["yuv420p", "yuv422p10le", "nv12", "yuyv422", "gbrap16be", "rgb565le", "bgra", "pal8"]
)
def test_the_drawing_is_the_same_in_any_format(tmp_path, model, form):
    difference = drawn(tmp_path, model, form) - drawn(tmp_path, model, "rgb24")
    assert abs(difference[48:114, 62:194]).mean() < 6
    assert abs(difference[:40]).max() <= 4


def test_letters_that_the_font_lacks_become_the_class_number(tmp_path, model):
    labels = tmp_path / "labels"
    pictures = []
    for label in ("猫", "class 1", "кот"):
        labels.write_text(f"-\n{label}\n")
        pictures.append(drawn(tmp_path, model, "rgb24", "--labels", labels))
    assert (pictures[0] == pictures[1]).all()
    assert (pictures[2] != pictures[1]).any()
