"""--compare to a video's name: the source and the result side by side."""

import numpy as np
import pytest
from detectors import save_ssd
from media import make, pattern, samples, times, video
from models_in_time import save_blender, save_red_key
from support import vinfer

LOSSLESS = ["-c:v", "ffv1"]
LANCZOS = "flags=lanczos+accurate_rnd+full_chroma_int"


@pytest.fixture
def source(tmp_path):
    return make(tmp_path / "in.mkv", *pattern(5), *LOSSLESS)


def luma(path, width, height, filters="null"):
    return samples(path, "gray", "-vf", f"{filters},format=yuv420p,extractplanes=y").reshape(
        -1, height, width
    )


def halves(path):
    found = video(path)
    return np.split(luma(path, found["width"], found["height"]), 2, axis=2)


@pytest.mark.parametrize(
    ("words", "size"),
    [
        ("upscale in.mkv out.mkv --model fast", (96, 64)),
        ("restore in.mkv out.mkv", (48, 32)),
        ("matte in.mkv out.mkv --model key.onnx --background blue", (48, 32)),
        ("detect in.mkv --model box.onnx --blur out.mkv", (48, 32)),
        ("detect in.mkv --model box.onnx --draw out.mkv", (48, 32)),
    ],
)
def test_the_source_is_left_and_the_output_right(tmp_path, source, words, size):
    save_red_key(tmp_path / "key.onnx")
    save_ssd(tmp_path / "box.onnx", (1, 0.9, 0.25, 0.25, 0.75, 0.75))
    vinfer(*words.split(), *LOSSLESS, "--compare", "both.mkv", cwd=tmp_path)
    left, right = halves(tmp_path / "both.mkv")
    assert np.array_equal(left, luma(source, *size, f"scale={size[0]}:{size[1]}:{LANCZOS}"))
    assert np.array_equal(right, luma(tmp_path / "out.mkv", *size))
    assert not np.array_equal(left, right)
    assert times(tmp_path / "both.mkv") == times(tmp_path / "out.mkv")


@pytest.mark.parametrize(
    ("options", "shown"),
    [
        ("--factor 2", [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]),
        ("--slow 2", [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]),
        ("--factor 2 -ss 0.1", [2, 3, 3, 4, 4]),
    ],
)
def test_the_source_stays_while_new_frames_come(tmp_path, source, options, shown):
    out, both = tmp_path / "out.mkv", tmp_path / "both.mkv"
    model = save_blender(tmp_path / "fade.onnx")
    vinfer(
        "interpolate", source, out, "--model", model, *options.split(), *LOSSLESS, "--compare", both
    )
    left, right = halves(both)
    assert np.array_equal(left, luma(source, 48, 32)[shown])
    assert np.array_equal(right, luma(out, 48, 32))
    assert times(both) == times(out)


def test_bars_go_round_both_sides(tmp_path):
    source = make(tmp_path / "in.mkv", "-f", "lavfi", "-i", "color=white:s=16x16:d=0.04", *LOSSLESS)
    options = ["--model", "fast", "--size", "64x32", "--pad", *LOSSLESS]
    vinfer("upscale", source, tmp_path / "out.mkv", *options, "--compare", tmp_path / "both.mkv")
    left, right = halves(tmp_path / "both.mkv")
    assert np.array_equal(left > 128, right > 128)
    assert (left > 128).sum() == 32 * 32


def test_an_odd_height_gets_a_black_row_and_stays_playable(tmp_path):
    source, both = make(tmp_path / "in.png", *pattern(1, "17x15")), tmp_path / "both.mp4"
    vinfer("restore", source, tmp_path / "out.png", "--compare", both)
    found = video(both)
    assert (found["width"], found["height"], found["pix_fmt"]) == (34, 16, "yuv420p")


def test_a_cut_out_is_shown_on_white_in_a_file_that_plays_anywhere(tmp_path, source):
    model, both = save_red_key(tmp_path / "key.onnx"), tmp_path / "both.mp4"
    vinfer("matte", source, tmp_path / "out.mkv", "--model", model, "--compare", both)
    assert (video(both)["pix_fmt"], video(tmp_path / "out.mkv")["pix_fmt"]) == (
        "yuv420p",
        "yuva420p",
    )
    assert np.median(halves(both)[1]) > 225


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("restore in.mkv out.mkv --compare out.mkv", "out.mkv"),
        ("restore in.mkv out.mkv --compare both.mkv --resume", "--compare cannot work in segments"),
        ("matte in.mkv out.mkv --model m --compare both.png", "not the name of a video"),
        ("detect in.mkv --model m --compare both.mkv", "needs --draw"),
    ],
)
def test_refusals_leave_nothing(tmp_path, source, words, message):
    before = source.read_bytes()
    assert message in vinfer(*words.split(), cwd=tmp_path, status=2).stderr
    assert list(tmp_path.iterdir()) == [source]
    assert source.read_bytes() == before


def test_the_input_is_not_overwritten(tmp_path, source):
    result = vinfer("restore", source, tmp_path / "out.mkv", "--compare", source, "-y", status=1)
    assert "the same file as the input" in result.stderr
