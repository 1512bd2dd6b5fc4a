"""vinfer matte: outputs that hold alpha, and backgrounds for those that do not."""

import numpy as np
import pytest
from long_jobs import LOSSLESS, content, in_steps
from media import make, samples, video
from models_in_time import save_red_key
from support import ffmpeg, vinfer

# A red square in front of grey stripes.
SCENE = (
    r"color=s=96x64:r=5:d=0.8,format=gbrp,geq=r=80+80*mod(X\,2):g=80+80*mod(X\,2):"
    r"b=80+80*mod(X\,2),format=rgba,drawbox=32:16:32:32:red:fill"
)
SUBJECT, BEHIND = np.s_[:, 20:44, 36:60], np.s_[:, :, 4:28]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return ["--model", save_red_key(tmp_path_factory.mktemp("model") / "key.onnx")]


def scene(folder, pixel_format="yuv420p"):
    return make(folder / "in.mkv", "-f", "lavfi", "-i", SCENE, "-pix_fmt", pixel_format, *LOSSLESS)


def pictures(path):
    return samples(path, "rgb24").reshape(-1, 64, 96, 3)


@pytest.mark.parametrize("name", ["out.mkv", "out.mov", "out.webm", "%d.png"])
def test_the_mask_becomes_alpha(tmp_path, model, name):
    vinfer("matte", scene(tmp_path), tmp_path / name, *model)
    decoder = ["-c:v", "libvpx-vp9"] if name.endswith("webm") else []
    raw = ffmpeg(*decoder, "-i", tmp_path / name, "-pix_fmt", "rgba", "-f", "rawvideo", "-").stdout
    alpha = np.frombuffer(raw, np.uint8).reshape(4, 64, 96, 4)[..., 3]
    assert alpha[SUBJECT].min() > 245 and alpha[BEHIND].max() < 10


@pytest.mark.parametrize(
    "words",
    [
        "o.mp4",
        "%d.jpg",
        "o.y4m",
        "o.mkv -c:v libx264",
        "o.mp4 -c:v libvpx-vp9",
        "o.mkv -pix_fmt gray",
    ],
)
def test_an_output_with_no_alpha_needs_a_background(tmp_path, model, words):
    said = vinfer("matte", scene(tmp_path), *words.split(), *model, cwd=tmp_path, status=2).stderr
    assert "--background" in said
    assert [path.name for path in tmp_path.iterdir()] == ["in.mkv"]


@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv422p10le", "gbrp10le"])
def test_a_colour(tmp_path, model, pixel_format):
    source, output = scene(tmp_path, pixel_format), tmp_path / "out.mkv"
    vinfer("matte", source, output, *model, "--background", "0x2060c0", *LOSSLESS)
    assert video(output)["pix_fmt"] == pixel_format
    assert np.abs(pictures(output)[BEHIND] - [0x20, 0x60, 0xC0]).max() <= 3
    assert np.array_equal(pictures(output)[SUBJECT], pictures(source)[SUBJECT])


def test_a_blur_has_no_halo_of_the_subject(tmp_path, model):
    source, output = scene(tmp_path, "bgr0"), tmp_path / "out.mkv"
    vinfer("matte", source, output, *model, "--background", "blur", *LOSSLESS)
    made, is_subject = pictures(output), pictures(source)[..., 1] == 0
    assert np.array_equal(made[is_subject], pictures(source)[is_subject])
    assert np.abs(made[~is_subject] - 120).max() <= 2


def test_in_segments(tmp_path, model):
    command = ["matte", scene(tmp_path), *model, "--background", "green", *LOSSLESS]
    vinfer(*command, tmp_path / "whole.mkv")
    assert in_steps(*command, "-segment_seconds", 0.4, tmp_path / "out.mkv")[0] == 2
    assert content(tmp_path / "out.mkv") == content(tmp_path / "whole.mkv")


@pytest.mark.parametrize("background", ["blurry", "red@0.5"])
def test_a_wrong_background(tmp_path, model, background):
    command = ["matte", "in.mkv", "out.mp4", *model, "--background", background]
    assert "neither blur nor" in vinfer(*command, cwd=tmp_path, status=2).stderr
