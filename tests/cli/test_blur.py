"""vinfer detect --blur."""

import numpy as np
import pytest
from detectors import parse, raw, save_ssd
from models import save_onnx
from scenes import SIDE, numbered, scripted, texture
from support import ffmpeg, vinfer

RAW = ["-c:v", "rawvideo", "-f", "rawvideo"]


def seen(x, score=0.9):
    """A face of 16 by 16 pixels."""
    return [(score, x / SIDE, 24 / SIDE, 16 / SIDE, 16 / SIDE)]


def blur(folder, script, *options):
    """Which pixels of each frame have changed, and the lines of JSON."""
    pictures = numbered(texture(1, len(script)))
    model, output = save_onnx(folder / "m.onnx", *scripted(script)), folder / "out.rgb"
    words = ["--model", model, "--option", "precision=exact", "--json", "-", "--blur", output]
    result = vinfer("detect", *raw(pictures, folder), *words, "-y", *RAW, *options)
    made = np.frombuffer(output.read_bytes(), np.uint8).reshape(pictures.shape)
    return (made != pictures).any(3), parse(result.stdout)


def test_a_moving_face_is_hidden_where_it_was_missed_too(tmp_path):
    missed = 0, 1, 7, 8, 9, 15
    changed, lines = blur(tmp_path, [[] if n in missed else seen(6 + 2 * n) for n in range(16)])
    for number, pixels in enumerate(changed):
        assert pixels[24:40, 6 + 2 * number :][:, :16].all()
        assert len(lines[number]["objects"]) == (number not in missed)
    allowed = np.zeros((SIDE, SIDE), bool)
    allowed[22:42, 20:40] = True
    assert (changed[8] == allowed).all()
    assert not changed[:, :22].any() and not changed[:, 42:].any()


def test_hold_and_margin(tmp_path):
    script = [seen(24) if n in (5, 6, 34) else [] for n in range(42)]
    changed, _ = blur(tmp_path, script, "--hold", "3", "--margin", "0.5")
    assert changed.sum((1, 2)).tolist() == [0] * 2 + [32 * 32] * 36 + [0] * 4
    changed, _ = blur(tmp_path, script, "--hold", "0", "--margin", "0")
    assert changed.sum((1, 2)).tolist() == [256 * len(boxes) for boxes in script]


def test_a_face_stays_hidden_for_as_long_as_it_is_doubtful(tmp_path):
    """But a doubtful box alone is no face, and none is reported."""
    script = [seen(8, 0.3 if 0 < n < 59 else 0.9) + seen(44, 0.3) for n in range(60)]
    changed, lines = blur(tmp_path, script)
    assert changed[:, 24:40, 8:24].all() and not changed[:, :, 30:].any()
    assert [len(line["objects"]) for line in lines] == [1] + [0] * 58 + [1]


@pytest.mark.parametrize("side", [4, 24, 96, 384])
def test_only_averages_are_left_at_any_size(tmp_path, side):
    """Two pictures that differ in every pixel, but not in the averages of nine cells."""
    model, results = save_ssd(tmp_path / "m.onnx", (0, 0.9, 0, 0, 1, 1)), []
    picture = np.random.default_rng(side).integers(0, 256, (side, side, 3))
    cells = 3 if side >= 48 else 1
    turned = picture.reshape(cells, side // cells, cells, side // cells, 3)[:, ::-1, :, ::-1]
    for each in picture, turned.reshape(picture.shape):
        result = vinfer("detect", *raw([each], tmp_path), "--model", model, "--blur", "-", *RAW)
        results.append(result.stdout)
    assert results[0] == results[1] and len(results[0]) == picture.size


@pytest.mark.parametrize("form", ["yuv420p", "yuv422p10le", "nv12", "rgba", "gray16be"])
def test_the_rest_of_the_picture_keeps_its_bits_in_any_format(tmp_path, form):
    clip, output = tmp_path / "in.nut", tmp_path / "out.nut"
    ffmpeg(*raw(texture(2), tmp_path), "-pix_fmt", form, "-c:v", "rawvideo", clip)
    model = save_ssd(tmp_path / "m.onnx", (0, 0.9, 9 / 64, 9 / 64, 29 / 64, 29 / 64))
    vinfer("detect", clip, "--model", model, "--blur", output, "-c:v", "rawvideo")

    def part(path, crop):
        return ffmpeg("-i", path, "-vf", f"crop={crop}", "-f", "rawvideo", "-").stdout

    for outside in "64:6:0:0", "6:64:0:0", "64:32:0:32", "32:64:32:0":
        assert part(output, outside) == part(clip, outside)
    assert part(output, "10:10:8:8") == part(output, "10:10:20:20")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--blur", "a.mp4", "--draw", "b.mp4"], "once for each"),
        (["--hold", "3"], "--hold needs --blur"),
        (["--blur", "a.mp4", "--margin", "-1"], "--margin"),
        (["--blur", "a.mp4", "--hold", "100000"], "--hold"),
        (["--blur", "a.mp4", "--every", "500"], "detect more often"),
    ],
)
def test_wrong_command_lines(arguments, words):
    assert words in vinfer("detect", "in.mp4", "--model", "m", *arguments, status=2).stderr
