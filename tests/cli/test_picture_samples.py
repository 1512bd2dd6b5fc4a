"""Sample values, colour and alpha on the way into a model and back."""

import numpy as np
import pytest
from models import Net, noise, save_onnx
from pictures import (
    distance,
    distance_inside,
    filter_pictures,
    filter_raw,
    model,
    pointwise,
    reference_raw,
    source,
)

LUMA = [0.299, 0.587, 0.114]
CAREFUL = "flags=bicubic+accurate_rnd+full_chroma_int+full_chroma_inp"


def process(path, options=""):
    return f"dnn_processing=model={path}:precision=exact:{options}".strip(":")


def flat_yuv(width, height, yuv):
    return np.repeat(np.array(yuv, np.uint8), width * height)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    "pix_fmt",
    [
        "yuv420p",
        "yuvj422p",
        "yuv410p",
        "yuv440p",
        "yuva444p",
        "nv21",
        "uyvy422",
        "yuv420p10le",
        "yuv444p16be",
        "gray",
        "gray12le",
        "ya8",
        "rgb24",
        "bgr24",
        "argb",
        "gbrp10le",
        "rgba64be",
        "rgb565le",
    ],
)
def test_identity_model_changes_no_sample(tmp_path, pix_fmt, channels):
    size = source(f"color=s=36x20:d=0.04,format={pix_fmt}").size
    frame = noise(1, size, 1).ravel()
    for depth in (10, 12):
        if f"{depth}le" in pix_fmt:
            frame = frame.view("<u2") >> (16 - depth)
    chain = process(pointwise(tmp_path, np.eye(channels)))
    result = filter_raw(tmp_path, chain, frame, pix_fmt, 36, 20)
    assert result.data.tobytes() == frame.tobytes()


def test_deep_video_keeps_its_depth_and_runs_exact(tmp_path):
    net = Net()
    frame = np.random.default_rng(0).integers(0, 1024, (20, 30), np.uint16)
    chain = f"dnn_processing=model={net.save(tmp_path)}"
    result = filter_raw(tmp_path, chain, frame, "gray10le", 30, 20)
    assert distance(result.data.view("<u2"), net.apply(frame, peak=1023)) <= 1
    assert result.summary["precision"] == "f32"


@pytest.mark.parametrize("backend", ["native", "onnx"])
def test_floats_go_in_and_out_as_they_are(tmp_path, backend):
    net = Net()
    frame = np.random.default_rng(0).uniform(-0.5, 3, (21, 33)).astype("<f4")
    chain = f"dnn_processing=model={net.save(tmp_path)}:dnn_backend={backend}"
    result = filter_raw(tmp_path, chain, frame, "grayf32le", 33, 21)
    assert distance(result.data.view("<f4"), net.reference(frame[None, None])) < 1e-4


@pytest.mark.parametrize(
    ("tags", "size", "red", "blue", "full"),
    [
        ("colorspace=bt709", (16, 16), 0.2126, 0.0722, False),
        ("colorspace=bt470bg", (1280, 4), 0.299, 0.114, False),
        ("colorspace=bt2020nc:range=pc", (16, 16), 0.2627, 0.0593, True),
        ("colorspace=unknown", (720, 4), 0.299, 0.114, False),
        ("colorspace=unknown", (1280, 4), 0.2126, 0.0722, False),
    ],
)
def test_rgb_model_uses_the_matrix_and_range(tmp_path, tags, size, red, blue, full):
    def encode(r, g, b):
        y = red * r + (1 - red - blue) * g + blue * b
        uv = np.array([(b - y) / (1 - blue), (r - y) / (1 - red)]) / 2
        return np.rint([255 * y, *128 + 255 * uv] if full else [16 + 219 * y, *128 + 224 * uv])

    rotate = pointwise(tmp_path, [[0, 1, 0], [0, 0, 1], [1, 0, 0]])
    frame = flat_yuv(*size, encode(0.9, 0.1, 0.4))
    result = filter_raw(tmp_path, f"setparams={tags},{process(rotate)}", frame, "yuv444p", *size)
    assert distance(result.data, flat_yuv(*size, encode(0.1, 0.4, 0.9))) <= 1


def test_rgb_model_cannot_push_yuv_past_white(tmp_path):
    chain = process(pointwise(tmp_path, 3 * np.eye(3)))
    result = filter_raw(tmp_path, chain, flat_yuv(8, 8, [200, 128, 128]), "yuv444p", 8, 8)
    assert distance(result.data, flat_yuv(8, 8, [235, 128, 128])) == 0


@pytest.mark.parametrize("scale", [2, 3, 4])
def test_chroma_and_alpha_are_bicubic(tmp_path, scale):
    frame = noise(1, 48, 80) // 2 + 64
    result = filter_raw(tmp_path, process(pointwise(tmp_path, 1, scale)), frame, "yuva420p", 48, 32)
    chain = f"scale=iw*{scale}:ih*{scale}:{CAREFUL}"
    expected = reference_raw(chain, frame, "yuva420p", 48, 32)
    luma = 48 * 32 * scale**2
    chroma, alpha = slice(luma, -luma), slice(-luma, None)
    assert distance_inside(result.data[chroma], expected[chroma], (2, 16 * scale, -1)) <= 1
    assert distance_inside(result.data[alpha], expected[alpha], (32 * scale, -1)) <= 1


def test_luma_model_on_rgb(tmp_path):
    frames = noise(1, 24, 16, channels=3) // 4 + 96
    result = filter_pictures(tmp_path, process(pointwise(tmp_path, 0.75, 2)), frames)
    got = result.data.reshape(32, 48, 3).astype(float)
    assert distance(got @ LUMA, (0.75 * frames[0] @ LUMA).repeat(2, 0).repeat(2, 1)) < 1
    bicubic = reference_raw(f"format=gbrp,scale=48:32:{CAREFUL}", frames, "rgb24", 24, 16)
    green, blue, _ = bicubic.reshape(3, 32, 48).astype(float)
    assert np.abs(got[..., 2] - got[..., 1] - (blue - green)).mean() < 1


@pytest.mark.parametrize(
    ("pix_fmt", "order", "kept"),
    [
        ("rgb24", "auto", 0),
        ("bgr24", "auto", 0),
        ("bgr24", "rgb", 2),
        ("rgb24", "bgr", 2),
        ("bgra", "auto", 2),
    ],
)
def test_channel_order(tmp_path, pix_fmt, order, kept):
    frame = noise(1, 8, 8, channels=4 if pix_fmt == "bgra" else 3)[0]
    chain = process(pointwise(tmp_path, np.diag([1, 0, 0])), f"channel_order={order}")
    got = filter_raw(tmp_path, chain, frame, pix_fmt, 8, 8).data.reshape(frame.shape)
    assert distance(got[..., :3], frame[..., :3] * np.eye(3)[kept]) == 0


def test_mean_and_scale_for_each_channel(tmp_path):
    path = model(tmp_path, [("Add", ["x", "one"], ["sum"]), ("Relu", ["sum"], ["y"])], 3,
                 {"one": np.array(1.0)})  # fmt: skip
    frames = noise(1, 16, 16, channels=3)
    result = filter_pictures(tmp_path, process(path, "mean=50|100|150:scale=10|20|30"), frames)
    assert distance(result.data, np.clip(frames + np.array([10, 20, 30]), [50, 100, 150], 255)) == 0


@pytest.mark.parametrize("pix_fmt", ["gray", "rgb24"])
@pytest.mark.parametrize("channels", [1, 3])
def test_residual(tmp_path, pix_fmt, channels):
    frames = noise(1, 16, 16, channels=3 if pix_fmt == "rgb24" else 1) // 2 + 127
    chain = process(pointwise(tmp_path, 0.25 * np.eye(channels)), "residual=1")
    removed = (frames @ LUMA)[..., None] if (pix_fmt, channels) == ("rgb24", 1) else frames
    assert distance(filter_pictures(tmp_path, chain, frames).data, frames - removed / 4) < 0.51


@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8"])
@pytest.mark.parametrize(
    ("shape", "axes"),
    [([1, 3, None, None], [0, 2, 3, 1]), ([1, None, None, 3], [0, 3, 1, 2])],
    ids=["nchw-to-nhwc", "nhwc-to-nchw"],
)
def test_element_types_and_layouts(tmp_path, dtype, shape, axes):
    nodes = [("Transpose", ["x"], ["y"], {"perm": axes})]
    path = save_onnx(tmp_path / "m.onnx", nodes, {"x": (dtype, shape)}, {"y": (dtype, [None] * 4)})
    frames = noise(2, 3, 3, channels=3)
    result = filter_pictures(tmp_path, process(path, "dnn_backend=onnx:batch_size=2"), frames)
    assert distance(result.data, frames) == 0


def test_three_channels_to_one_give_gray(tmp_path):
    frames = noise(1, 8, 8, channels=3)
    result = filter_pictures(tmp_path, process(pointwise(tmp_path, [0, 1, 0])), frames)
    assert distance(result.data, frames[..., [1, 1, 1]]) == 0


def test_one_channel_to_three_colours_gray_and_keeps_alpha(tmp_path):
    frame = noise(1, 8, 8, channels=2)
    chain = process(pointwise(tmp_path, [[1], [0], [1]])) + ",format=rgba"
    result = filter_raw(tmp_path, chain, frame, "ya8", 8, 8)
    assert distance(result.data, frame[..., [0, 0, 0, 1]] * [1, 0, 1, 1]) == 0


@pytest.mark.parametrize("backend", ["native", "onnx"])
@pytest.mark.parametrize("shape", [(2, 3), (3, 5)])
def test_other_channel_counts_are_refused(tmp_path, backend, shape):
    chain = process(pointwise(tmp_path, np.ones(shape)), f"dnn_backend={backend}:layout=nchw")
    result = filter_pictures(tmp_path, chain, noise(1, 8, 8, channels=3), status=1)
    assert "channels" in result.stderr and not result.data.size


@pytest.mark.parametrize("backend", ["auto", "onnx"])
@pytest.mark.parametrize(("channels", "pix_fmt"), [(1, "yuv444p"), (3, "yuv444p"), (1, "rgb24")])
def test_nan_is_an_error(tmp_path, backend, channels, pix_fmt):
    path = model(tmp_path, [("Div", ["x", "x"], ["y"])], channels)
    frame = np.full(3 * 40 * 8, 128, np.uint8)
    frame[30:33] = 0
    chain = process(path, f"dnn_backend={backend}")
    result = filter_raw(tmp_path, chain, frame, pix_fmt, 40, 8, status=1)
    assert "NaN" in result.stderr and not result.data.size
