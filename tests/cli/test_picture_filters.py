"""What sr and derain add to dnn_processing, and reuse with models of every kind."""

import numpy as np
import pytest
from models import Net, noise
from pictures import (
    distance,
    distance_inside,
    filter_pictures,
    filter_raw,
    pointwise,
    reference_raw,
    source,
)
from support import ROOT


@pytest.mark.parametrize(
    ("chain", "name"),
    [("sr", "standard"), ("sr=model=standard", "standard"), ("sr=model=fast", "fast")],
)
def test_built_in_models(tmp_path, chain, name):
    frames = noise(1, 24, 16)
    from_file = f"dnn_processing=model={ROOT}/train/models/{name}.onnx"
    expected = filter_pictures(tmp_path, from_file, frames).data
    assert expected.size == 4 * frames.size
    assert distance(filter_pictures(tmp_path, chain, frames).data, expected) == 0


@pytest.mark.parametrize("options", ["reuse=1", "tile=32", "dnn_backend=onnx"])
@pytest.mark.parametrize("factor", [3, 4])
def test_built_in_model_runs_twice_for_a_larger_factor(tmp_path, factor, options):
    """Unless it has a model of that factor, as this one has not."""
    frames = noise(2, 70, 20) // 4 + 96
    sr = "sr=model=fast-v1:precision=exact"
    result = filter_pictures(tmp_path, f"{sr}:scale_factor={factor}:{options}", frames)
    chain = f"{sr},{sr},scale={70 * factor}:{20 * factor}:flags=bicubic+accurate_rnd"
    expected = filter_pictures(tmp_path, chain, frames).data
    assert distance_inside(result.data, expected, (2, 20 * factor, -1)) <= 2


@pytest.mark.parametrize("factor", [2, 3, 4])
def test_sr_enlarges_for_a_model_that_keeps_the_size(tmp_path, factor):
    frame = noise(3, 48, 32) // 2 + 64
    chain = f"sr=auto:{factor}:{pointwise(tmp_path, 1)}:precision=exact"
    bicubic = f"scale=iw*{factor}:ih*{factor}:flags=bicubic+accurate_rnd"
    result = filter_raw(tmp_path, chain, frame, "yuv444p", 48, 32)
    expected = reference_raw(bicubic, frame, "yuv444p", 48, 32)
    assert distance_inside(result.data, expected, (3, 32 * factor, -1)) <= 1


def test_a_model_that_enlarges_sets_the_factor(tmp_path):
    frames = noise(1, 10, 6)
    chain = f"sr=model={pointwise(tmp_path, 1, 3)}:scale_factor=4:precision=exact"
    result = filter_pictures(tmp_path, chain, frames)
    assert distance(result.data, frames.repeat(3, 1).repeat(3, 2)) == 0


@pytest.mark.parametrize(
    ("channels", "scale", "pix_fmt", "name"),
    [
        (3, 2, "yuv420p", "dnn_processing=batch_size=3"),
        (3, 1, "nv12", "derain=residual=1"),
        (1, 2, "rgb24", "dnn_processing=residual=1"),
        (1, 1, "yuv420p", "sr=scale_factor=3"),
    ],
)
def test_reuse_changes_no_bit(tmp_path, channels, scale, pix_fmt, name):
    width, height = 520, 200
    frames = np.stack([source(f"testsrc2=s={width}x{height}:d=0.04,format={pix_fmt}")] * 12)
    random = np.random.default_rng(1)
    for index in (1, 2, 3, 5, 6, 7, 8, 11):
        frames[index:, random.integers(frames.shape[1], size=2)] ^= 0x80
    chain = f"{name}:model={Net(channels, scale).save(tmp_path)}:dnn_backend=native:nireq=2"
    fresh = filter_raw(tmp_path, f"{chain}:reuse=0", frames, pix_fmt, width, height)
    reusing = filter_raw(tmp_path, chain, frames, pix_fmt, width, height)
    assert np.array_equal(reusing.data, fresh.data)
    assert fresh.summary["reused"] == 0
    assert 3 / 12 < reusing.summary["reused"] < 11 / 12
    assert reusing.summary["requests"] == fresh.summary["requests"]
