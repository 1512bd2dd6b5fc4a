"""dnn_matte, with models whose mask is the picture's green."""

import numpy as np
import pytest
from pictures import distance, filter_pictures, filter_raw, model, source
from windows import shot


def green_mask(folder, rows=((0, 1, 0),), bias=(0,), size=(None, None)):
    constants = {"w": np.array(rows, float)[:, :, None, None], "b": np.array(bias, float)}
    return model(folder, [("Conv", ["x", "w", "b"], ["y"])], 3, constants, size)


def matte(folder, path, frames, options=""):
    result = filter_pictures(folder, f"dnn_matte=model={path}:precision=exact{options}", frames)
    rgba = result.data.reshape(*frames.shape[:3], 4)
    assert np.array_equal(rgba[..., :3], frames)
    return rgba[..., 3]


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


@pytest.mark.parametrize(
    "rows, bias, meaning",
    [
        ([[0, 1, 0]], [0], lambda green: green),
        ([[0, 255, 0]], [0], lambda green: green),
        ([[0, 20, 0]], [-10], lambda green: sigmoid(20 * green - 10)),
        ([[0, -1, 0], [0, 1, 0]], [1, 0], lambda green: green),
        ([[0, -4, 0], [0, 4, 0]], [2, -2], lambda green: sigmoid(8 * green - 4)),
    ],
    ids=["probability", "bytes", "logit", "two probabilities", "two logits"],
)
def test_every_kind_of_mask(tmp_path, rows, bias, meaning):
    frames = shot(2, 1)
    alpha = matte(tmp_path, green_mask(tmp_path, rows, bias), frames)
    assert distance(alpha, 255 * meaning(frames[..., 1] / 255)) <= 0.51


def test_a_fixed_size_is_stretched(tmp_path):
    frames = np.zeros((1, 50, 200, 3), np.uint8)
    frames[..., 1] = np.linspace(0, 255, 200).round()
    alpha = matte(tmp_path, green_mask(tmp_path, size=(32, 32)), frames)
    assert distance(alpha[..., 8:-8], frames[..., 8:-8, 1]) <= 1


def test_amount_and_earlier_alpha(tmp_path):
    frames, path = shot(1, 2), green_mask(tmp_path)
    green = frames[..., 1].astype(float)
    assert distance(matte(tmp_path, path, frames, ":amount=0.25"), 191.25 + green / 4) <= 0.51
    rgba = np.concatenate([frames, np.full((1, 48, 64, 1), 51, np.uint8)], -1)
    result = filter_raw(tmp_path, f"dnn_matte=model={path}:precision=exact", rgba, "rgba", 64, 48)
    assert distance(result.data.reshape(rgba.shape)[..., 3], green / 5) <= 0.51


@pytest.mark.parametrize("pix_fmt", ["yuv420p", "yuv422p10le", "yuvj420p"])
def test_yuv_keeps_its_samples(tmp_path, pix_fmt):
    frames = source(f"testsrc2=s=64x48,trim=end_frame=1,format={pix_fmt}")
    chain = f"dnn_matte=model={green_mask(tmp_path)}"
    result = filter_raw(tmp_path, chain, frames, pix_fmt, 64, 48).data
    assert np.array_equal(result[: frames.size], frames)
    assert result.size - frames.size == 64 * 48 * (2 if "10" in pix_fmt else 1)


def test_a_picture_is_no_mask(tmp_path):
    path = green_mask(tmp_path, np.eye(3), [0, 0, 0])
    result = filter_pictures(tmp_path, f"dnn_matte=model={path}", shot(1, 3), status=1)
    assert "not a mask" in result.stderr and "dnn_processing" in result.stderr
