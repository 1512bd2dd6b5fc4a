"""What cannot be read or kept is said, with its cause and its fix."""

import pytest
from media import enlarge, make, pattern
from PIL import Image
from support import vinfer

DISCARD = ["-f", "null", "-"]


@pytest.mark.parametrize(
    ("name", "size", "frames", "options"),
    [
        ("in.avi", "96x64", 50, ["-bf", 2]),
        ("in.dv", "720x576", 4, []),
        ("in.gif", "96x64", 10, []),
        ("in.jpg", "96x64", 1, []),
        ("in.mjpeg", "96x64", 4, []),
    ],
)
def test_a_truncated_input_is_noticed(tmp_path, name, size, frames, options):
    source = make(tmp_path / name, *pattern(frames, size), *options)
    whole = source.read_bytes()
    vinfer("-xerror", "-i", source, *DISCARD)
    source.write_bytes(whole[: len(whole) * 2 // 3])
    assert "damaged or truncated" in vinfer("-i", source, *DISCARD).stderr
    vinfer("-xerror", "-i", source, *DISCARD, status=1)


@pytest.mark.parametrize(("name", "frames"), [("in.avi", 3), ("in.jpg", 1)])
def test_bytes_after_the_end_are_no_damage(tmp_path, name, frames):
    source = make(tmp_path / name, *pattern(frames))
    source.write_bytes(source.read_bytes() + bytes(7))
    vinfer("-xerror", "-i", source, *DISCARD)


def test_an_avi_file_that_was_written_to_a_pipe_is_whole(tmp_path):
    (tmp_path / "in.avi").write_bytes(vinfer(*pattern(3), "-f", "avi", "-").stdout)
    vinfer("-xerror", "-i", tmp_path / "in.avi", *DISCARD)


def save_pages(path):
    pages = [Image.new("RGB", (16, 16), colour) for colour in ("red", "teal")]
    pages[0].save(path, save_all=True, append_images=pages[1:])
    return path


def test_the_other_pages_of_a_tiff_file(tmp_path):
    assert "several pages" in enlarge(save_pages(tmp_path / "in.tif"), tmp_path / "one.png")
    assert not enlarge(make(tmp_path / "one.tif", *pattern(1)), tmp_path / "two.png")


def test_an_animation_into_one_picture(tmp_path):
    assert ".apng" in enlarge(save_pages(tmp_path / "in.png"), tmp_path / "out.jpg", status=1)


def test_an_mp4_file_in_a_pipe(tmp_path):
    source = make(tmp_path / "in.mov", *pattern(50, "160x120"), "-c:v", "png")
    assert "faststart" in vinfer("-i", "-", *DISCARD, input=source.read_bytes(), status=1).stderr


def test_a_sequence_that_starts_late(tmp_path):
    frames = make(tmp_path / "%04d.png", *pattern(2), "-start_number", 1001)
    assert "-start_number" in vinfer("-i", frames, *DISCARD, status=1).stderr
    vinfer("-start_number", 1001, "-i", frames, *DISCARD)


def test_a_quantiser_that_the_encoder_ignores_leaves_the_default_quality(tmp_path):
    source, out = make(tmp_path / "in.mkv", *pattern(2)), tmp_path / "out.mp4"
    assert "with -crf" in vinfer("upscale", source, out, "--model", "fast", "-q:v", 3).stderr
    assert b"crf=16.0" in out.read_bytes()
