"""The picture at the default precision: the built-in models' scores, and int16 against exact."""

import numpy as np
import pytest
from networks.compare import runnable_isas
from pictures import distance, filter_pictures, source
from PIL import Image
from support import DATA, ffmpeg, needs_data

MODELS = DATA / "models" / "process"
VECTOR_ISAS = [isa for isa in runnable_isas() if isa != "c"]


def decibels(actual, expected):
    squared = np.square(actual.astype(float) - expected).mean()
    return 10 * np.log10(255**2 / max(squared, 1e-9))


def score(folder, name, half, full):
    made = filter_pictures(folder, f"sr=model={name}", half[None]).data.reshape(full.shape)
    return decibels(made[2:-2, 2:-2], full[2:-2, 2:-2])


def every_22nd_luma(height):
    chain = r"select=not(mod(n\,22)),extractplanes=y"
    words = ("-vf", chain, "-fps_mode", "passthrough", "-f", "rawvideo", "-")
    raw = ffmpeg("-i", DATA / "media" / f"bunny-{height}p.mp4", *words).stdout
    return np.frombuffer(raw, np.uint8).reshape(-1, height, height * 16 // 9)


def harsh_frames(channels):
    """Other noise and other squares than those that the engine tries for itself."""
    random = np.random.default_rng(1)
    y, x, _ = np.indices((48, 80, channels))
    frames = [random.integers(0, 256, x.shape), 255 * random.integers(0, 2, x.shape), 255 + 0 * x]
    frames += [255 * ((x // side + y // side) % 2) for side in (1, 2, 7)]
    return np.uint8(frames).squeeze()


def against_exact(folder, chain, frames):
    quick = filter_pictures(folder, chain, frames).data
    exact = filter_pictures(folder, f"{chain}:precision=exact", frames).data
    return zip(quick.reshape(len(frames), -1), exact.reshape(len(frames), -1), strict=True)


@pytest.mark.parametrize("isa", VECTOR_ISAS)
@pytest.mark.parametrize("name", ["standard", "fast", "best"])
def test_flat_frames_stay_flat_and_harsh_ones_near_exact(name, isa, tmp_path):
    chain = f"sr=model={name}:isa={isa}"
    levels = np.arange(256, dtype=np.uint8)
    result = filter_pictures(tmp_path, chain, np.tile(levels[:, None, None], (1, 13, 21)))
    assert result.summary["precision"] == ("f32" if isa == "neon" else "int16")
    assert distance(result.data, levels.repeat(26 * 42)) == 0
    assert min(decibels(*pair) for pair in against_exact(tmp_path, chain, harsh_frames(1))) >= 50


@pytest.mark.parametrize("name", ["standard", "fast", "best"])
def test_better_than_lanczos(name, tmp_path):
    full = source("testsrc=s=640x480:d=0.04,scale=320:240,format=gray").reshape(240, 320)
    half = Image.fromarray(full).resize((160, 120), Image.BICUBIC)
    lanczos = np.asarray(half.resize((320, 240), Image.LANCZOS))
    baseline = decibels(lanczos[2:-2, 2:-2], full[2:-2, 2:-2])
    assert score(tmp_path, name, np.asarray(half), full) > baseline + 1


@pytest.mark.parametrize("name", ["standard", "best"])
@pytest.mark.parametrize("factor", [2, 3])
def test_noise_is_not_sharpened(name, factor, tmp_path):
    full = source("mandelbrot=s=384x384,trim=end_frame=1,scale=192:192,format=gray").reshape(
        192, 192
    )
    small = np.asarray(Image.fromarray(full).reduce(factor))
    noisy = np.uint8((small + np.random.default_rng(1).normal(0.5, 7, small.shape)).clip(0, 255))
    lanczos = np.asarray(Image.fromarray(noisy).resize(full.shape, Image.LANCZOS))
    made = filter_pictures(tmp_path, f"sr=model={name}:scale_factor={factor}", noisy[None]).data
    assert decibels(made.reshape(full.shape), full) > decibels(lanczos, full)


@needs_data
@pytest.mark.parametrize(
    ("name", "set5", "video"), [("standard", 37, 37.4), ("fast", 36.3, 37.2), ("best", 37.2, 37.4)]
)
def test_scores(name, set5, video, tmp_path):
    halves, fulls = (
        [np.asarray(Image.open(path)) for path in sorted((DATA / "quality").glob(f"*-{size}.png"))]
        for size in ("lr", "hr")
    )
    for floor, pairs in (
        (set5, zip(halves, fulls, strict=True)),
        (video, zip(every_22nd_luma(360), every_22nd_luma(720), strict=True)),
    ):
        assert np.mean([score(tmp_path, name, *pair) for pair in pairs]) >= floor


@needs_data
@pytest.mark.parametrize("isa", VECTOR_ISAS)
def test_the_reference_model_is_near_exact(isa, tmp_path):
    chain = f"dnn_processing=model={MODELS}/espcn1080p.xml:isa={isa}"
    for quick, exact in against_exact(tmp_path, chain, every_22nd_luma(540)[:3]):
        assert decibels(quick, exact) >= 58
        assert distance(quick, exact) <= 2


@needs_data
@pytest.mark.parametrize(
    ("model", "channels"),
    [
        *((name, 1) for name in ("espcn.pb", "srcnn.pb", "FSRCNN_x2.pb", "ESPCN_x3.pb")),
        *((name, 3) for name in ("can.pb", "dehaze_RESCAN.pb", "compact-x2.onnx")),
        *((name, 3) for name in ("span-x2-fp16.onnx", "realesr-anime-x4-fp16.onnx")),
    ],
)
def test_saturating_input_stays_near_exact(model, channels, tmp_path):
    chain = f"dnn_processing=model={MODELS / model}:dnn_backend=native"
    for pair in against_exact(tmp_path, chain, harsh_frames(channels)):
        assert decibels(*pair) >= 50
