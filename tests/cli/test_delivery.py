"""--size by name, --pad and --fields: what takes a DVD to a file that plays anywhere."""

import numpy as np
import pytest
from media import make, samples, times, video
from support import vinfer


def bars(folder, size, aspect="1", *options, pixels="yuv420p"):
    """Two frames: red, green and blue stripes in BT.601."""
    stripes = "geq=r='40+180*lt(X,W/3)':g='40+180*between(X,W/3,2*W/3)':b='40+180*gt(X,2*W/3)'"
    source = f"color=s={size}:r=25:d=0.08,format=gbrp,{stripes},setsar={aspect}"
    source += f",scale=out_color_matrix=bt601:out_range=tv,format={pixels}"
    return make(folder / "in.mkv", "-f", "lavfi", "-i", source, "-c:v", "ffv1", *options)


def deliver(source, *options):
    out = source.with_name("out.mkv")
    vinfer("upscale", source, out, "-y", "--model", "fast", "-c:v", "ffv1", *options)
    return out


@pytest.mark.parametrize(
    ("size", "aspect", "options", "expected"),
    [
        ("72x48", "8/9", "--size -2x96", (128, 96)),
        ("72x48", "32/27", "--size 160x-2", (160, 90)),
        ("72x48", "8/9", "--size=-2:90 --pad", (160, 90)),
        ("72x48", "8/9", "--size 100x100 --pad", (100, 100)),
        ("720x480", "8/9", "--size 720p", (960, 720)),
        ("720x480", "8/9", "--size 720p --pad", (1280, 720)),
        ("640x268", "1", "--size 720P", (1280, 536)),
        ("360x640", "1", "--size 720p", (720, 1280)),
    ],
)
def test_the_picture_keeps_its_shape_in_square_pixels(tmp_path, size, aspect, options, expected):
    stream = video(deliver(bars(tmp_path, size, aspect), "-frames:v", 1, *options.split()))
    assert (stream["width"], stream["height"], stream["sample_aspect_ratio"]) == (*expected, "1:1")


@pytest.mark.parametrize("pixels", ["yuv420p", "yuv422p10le", "yuv411p", "yuva420p"])
@pytest.mark.parametrize("tag", ["unknown", "smpte170m"])
def test_sd_colours_become_bt709(tmp_path, pixels, tag):
    source = bars(tmp_path, "72x48", "8/9", "-vf", f"setparams=colorspace={tag}", pixels=pixels)
    out = deliver(source, "--size", "-2x96")
    stream = video(out)
    assert {stream[f"color_{key}"] for key in ("space", "primaries", "transfer")} == {"bt709"}
    assert stream["pix_fmt"] == pixels
    luma = samples(out, "yuv444p").reshape(2, 3, 96, 128)[0, 0, 48, [20, 64, 108]]
    expected = 16 + 219 * (40 + 180 * np.array([0.2126, 0.7152, 0.0722])) / 255
    assert np.abs(luma - expected).max() <= 2


def test_a_wide_gamut_is_left_alone(tmp_path):
    tags = "setparams=colorspace=bt2020nc:color_primaries=bt2020:color_trc=smpte2084"
    stream = video(deliver(bars(tmp_path, "72x48", "1", "-vf", tags), "--size", "-2x96"))
    assert (stream["color_space"], stream["color_transfer"]) == ("bt2020nc", "smpte2084")


def test_the_bars_are_black_and_even(tmp_path):
    out = deliver(bars(tmp_path, "72x48", "8/9"), "--size", "-2x90", "--pad")
    row = samples(out, "yuv444p").reshape(2, 3, 90, 160)[0, 0, 45]
    assert set(row[:20]) == set(row[140:]) == {16} and row[20:140].min() > 40


@pytest.mark.parametrize("resume", [(), ("--resume", "-segment_seconds", 0.1)])
def test_a_frame_of_every_field(tmp_path, resume):
    wipe = "color=s=48x32:r=50:d=0.32,format=yuv420p,geq='40+160*lt(X,2*N+4)':128:128"
    source = make(
        tmp_path / "in.mkv",
        *("-f", "lavfi", "-i", f"{wipe},interlace=lowpass=0", "-vf", "setfield=tff"),
        *("-flags", "+ilme+ildct", "-g", 2),
    )
    out = deliver(source, "--fields", *resume)
    assert np.allclose(np.diff(np.array(times(out), float)), 0.02)
    edges = (samples(out, "gray").reshape(-1, 64, 96)[:, 32] > 128).sum(1)
    assert len(edges) == 2 * len(times(source))
    assert np.abs(edges - (4 * np.arange(len(edges)) + 8)).max() <= 2


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--pad", "needs a size"),
        ("--size 1081p", "720p, 1080p"),
        ("--size -2x-2", "one side must be -2"),
        ("--size -2x101", "even number"),
        ("--size 101x100 --pad", "even sides"),
        ("--size 720p --pad --compare c.png", "without --pad"),
        ("--fields --resume -frames:v 3", "use -t"),
    ],
)
def test_refusals(tmp_path, options, words):
    result = vinfer(
        "upscale", bars(tmp_path, "72x48"), tmp_path / "o.mkv", *options.split(), status=2
    )
    assert words in result.stderr
