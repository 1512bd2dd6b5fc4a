"""vinfer upscale."""

import json

import numpy as np
import pytest
from media import make, pattern, samples, times, video
from models import Net
from PIL import Image
from support import ROOT, ffmpeg, run, vinfer


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return make(tmp_path_factory.mktemp("clip") / "clip.mkv", *pattern(3, "50x30"), "-c:v", "ffv1")


def upscale(source, target, *options):
    """Gives the number of passes."""
    result = vinfer("upscale", source, target, *options, "-summary", "-")
    return len(json.loads(result.stdout)["filters"])


@pytest.mark.parametrize(
    ("options", "size", "aspect", "passes"),
    [
        ("", (100, 60), "1:1", 1),
        ("--scale 3 --model fast", (150, 90), "1:1", 1),
        ("--size 150x90 --model best", (150, 90), "1:1", 1),
        ("--scale 6 --model fast", (300, 180), "1:1", 2),
        ("--scale=4 --model=fast", (200, 120), "1:1", 2),
        ("--scale 1.5", (76, 46), "1:1", 1),
        ("--scale 9/4", (112, 68), "1:1", 1),
        ("--size 120x60", (120, 60), "5:6", 1),
    ],
)
def test_sizes(tmp_path, clip, options, size, aspect, passes):
    assert upscale(clip, tmp_path / "out.mp4", *options.split()) == passes
    stream = video(tmp_path / "out.mp4")
    assert (stream["width"], stream["height"]) == size and len(stream["frames"]) == 3
    assert (stream["sample_aspect_ratio"], stream["pix_fmt"]) == (aspect, "yuv420p")


@pytest.mark.parametrize(("factor", "scale", "passes"), [(1, 2, 1), (3, 2, 1), (3, 9, 2)])
def test_a_model_of_any_factor(tmp_path, clip, factor, scale, passes):
    model = Net(scale=factor).save(tmp_path)
    assert upscale(clip, tmp_path / "out.mkv", "--model", model, "--scale", scale) == passes
    assert video(tmp_path / "out.mkv")["width"] == 50 * scale


def test_a_file_wins_over_a_new_name(tmp_path, clip):
    Net(scale=1).save(tmp_path).rename(tmp_path / "best")
    for name, model in (("file.mkv", "./best"), ("name.mkv", "best")):
        vinfer("upscale", clip, name, "--model", model, "--scale", 3, "-c:v", "ffv1", cwd=tmp_path)
    assert np.array_equal(*(samples(tmp_path / name, "gray") for name in ("file.mkv", "name.mkv")))


def test_it_is_the_sr_filter_and_the_users_encoder_options_win(tmp_path, clip):
    upscale(clip, tmp_path / "verb.mp4", "-qp", 0, "-preset", "medium")
    vinfer("-i", clip, "-vf", "sr", "-qp", 0, tmp_path / "form.mp4")
    assert (tmp_path / "verb.mp4").read_bytes() == (tmp_path / "form.mp4").read_bytes()
    upscale(clip, tmp_path / "default.mp4")
    upscale(clip, tmp_path / "rate.mp4", "-b:v", "300k")
    assert b"crf=16" in (tmp_path / "default.mp4").read_bytes()
    assert b"bitrate=300" in (tmp_path / "rate.mp4").read_bytes()


def interlaced(folder):
    wipe = "color=s=48x32:r=50:d=0.24,format=yuv420p,geq='40+160*lt(X,4*N)':128:128"
    wipe += ",interlace=lowpass=0"
    return make(folder / "in.mkv", "-f", "lavfi", "-i", wipe, "-flags", "+ilme+ildct")


@pytest.mark.parametrize(
    "chain",
    [
        "bwdif=1",
        "setfield=prog",
        "setparams=field_mode=prog",
        "{}scale=48:16,setparams=range=tv",
        "setfield=bff,{}split[a][b];[a][b]vstack",
        "[in]setfield=bff[a];[a]null,{}null",
    ],
)
def test_the_deinterlacer_takes_its_place_in_the_users_chain(tmp_path, chain):
    source, whole = interlaced(tmp_path), chain.format("bwdif=0,")
    upscale(source, tmp_path / "verb.mkv", "-vf", chain.format(""), "-c:v", "ffv1")
    vinfer("-i", source, "-vf", f"{whole},sr", "-c:v", "ffv1", tmp_path / "form.mkv")
    assert np.array_equal(*(samples(tmp_path / name, "gray") for name in ("verb.mkv", "form.mkv")))


def test_interlaced_video_is_deinterlaced(tmp_path):
    source, out = interlaced(tmp_path), tmp_path / "out.mkv"
    assert "deinterlacing" in vinfer("upscale", source, out).stderr
    assert times(out) == times(source) and video(out)["field_order"] == "progressive"

    def combing(path, width):
        return np.abs(np.diff(samples(path, "gray").reshape(6, -1, width), axis=1)).mean()

    assert combing(out, 96) < combing(source, 48) / 10


def test_a_gif_gets_its_own_palette(tmp_path):
    source, out = tmp_path / "in.gif", tmp_path / "out.gif"
    first, second = (Image.new("RGB", (16, 16), colour) for colour in ("#357b90", "#90357b"))
    first.save(source, save_all=True, append_images=[second], duration=[100, 300])
    assert not vinfer("upscale", source, out).stderr
    colours = samples(out, "rgb24").reshape(2, -1, 3)
    assert np.abs(colours - [[(0x35, 0x7B, 0x90)], [(0x90, 0x35, 0x7B)]]).max() <= 2
    assert times(out) == times(source)


def test_compare(tmp_path):
    source = make(tmp_path / "in.png", *pattern(1, "80x60"), "-pix_fmt", "rgb24")
    upscale(source, tmp_path / "out.png", "--compare", tmp_path / "both.png")
    sheet = np.array(Image.open(tmp_path / "both.png"), int)
    header, left, right = sheet[:-120], sheet[-120:, :160], sheet[-120:, -160:]
    assert np.array_equal(right, np.array(Image.open(tmp_path / "out.png")))
    lanczos = np.array(Image.open(source).resize((160, 120), Image.LANCZOS))
    assert np.abs(left - lanczos).mean() < 1 < np.abs(right - lanczos).mean()
    assert header[:, :160].max() > 200 and header[:, -160:].max() > 200


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("in.mp4", "OUTPUT is missing"),
        ("in.mp4 out.mp4 --scael 2", "did you mean --scale"),
        ("in.mp4 out.mp4 --scale 0", "--scale"),
        ("in.mp4 out.mp4 --scale 2 --size 64x64", "one of them"),
    ],
)
def test_wrong_command_lines(arguments, said):
    assert said in vinfer("upscale", *arguments.split(), status=2).stderr


def test_help():
    assert b"Examples:\n  vinfer upscale" in vinfer("upscale", "--help").stdout


def test_demo(tmp_path, clip, monkeypatch):
    monkeypatch.setenv("VINFER_DEMO", str(tmp_path))
    monkeypatch.setenv("INPUT", str(clip))
    said = run(ROOT / "tools" / "demo").stdout.decode()
    assert str(tmp_path / "clip-2x.mkv") in said
    assert video(tmp_path / "clip-2x.mkv")["width"] == 100
    assert (tmp_path / "before-after.png").exists()


@pytest.mark.parametrize("depth", ["half", "float"])
def test_an_exr_keeps_values_beyond_black_and_white(tmp_path, depth):
    planes = np.float32([2, -0.125, 4]).repeat(8 * 8)
    planes.tofile(tmp_path / "in.raw")
    raw = ["-f", "rawvideo", "-pix_fmt", "gbrpf32le", "-s", "8x8", "-i", tmp_path / "in.raw"]
    upscale(make(tmp_path / "in.exr", *raw, "-format", depth), tmp_path / "out.exr")
    result = np.frombuffer(ffmpeg("-i", tmp_path / "out.exr", "-f", "rawvideo", "-").stdout, "f4")
    assert result == pytest.approx(planes.repeat(4), abs=0.01)
