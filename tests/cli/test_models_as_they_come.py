"""Picture models with a border, another range or another packing, and mixing their results."""

import numpy as np
import pytest
from backends import WITH_FAULTY, require, run_chain
from models import save_onnx
from pictures import distance, evaluate, filter_pictures, filter_raw, model, pointwise, source
from windows import picture, shot


def process(folder, path, frames, options=""):
    return filter_pictures(folder, f"dnn_processing=model={path}:precision=exact{options}", frames)


@pytest.mark.parametrize("options", ["", ":tile=32", ":dnn_backend=onnx"])
@pytest.mark.parametrize("scale", [1, 2])
def test_a_border_is_padded_for(tmp_path, scale, options):
    require("onnx" if "onnx" in options else "native")
    weights = np.random.default_rng(1).random((scale**2, 1, 7, 7)) / 25
    nodes = [
        ("Conv", ["x", "w"], ["deep"]),
        ("DepthToSpace", ["deep"], ["y"], {"blocksize": scale}),
    ]
    path, frames = model(tmp_path, nodes, 1, {"w": weights}), shot(2, 1, colours=1)
    wanted = evaluate(path, np.pad(frames, ((0, 0), (3, 3), (3, 3)), mode="edge"))
    result = process(tmp_path, path, frames, f":border=keep{options}")
    assert distance(result.data, wanted) <= 0.51 and "off its result" not in result.stderr


def affine(folder, gain, bias, top=1e9):
    constants = {"w": np.full((1, 1, 1, 1), float(gain)), "b": np.array([float(bias)])}
    constants |= {"low": np.array(0.0), "high": np.array(float(top))}
    nodes = [("Conv", ["x", "w", "b"], ["z"]), ("Clip", ["z", "low", "high"], ["y"])]
    return model(folder, nodes, 1, constants)


@pytest.mark.parametrize(
    "gain, bias, top, notice",
    [
        (1, 10, 255, "takes 0-255 and gives 0-255"),
        (255, 10, 255, "takes 0-1 and gives 0-255"),
        (1 / 255, 10 / 255, 1, "takes 0-255 and gives 0-1"),
        (1, 10 / 255, 1e9, None),
    ],
)
def test_the_range_is_recognised(tmp_path, gain, bias, top, notice):
    frames = shot(1, 2, colours=1)
    result = process(tmp_path, affine(tmp_path, gain, bias, top), frames)
    assert distance(result.data, frames + 10) == 0
    assert notice in result.stderr if notice else not result.stderr


@pytest.mark.parametrize("gain, bias", [(1, 0.5), (1 / 32, 0), (32, 0), (-1, 1), (0, 0.25)])
def test_a_strong_effect_is_not_another_range(tmp_path, gain, bias):
    frames, path = shot(1, 3, colours=1), affine(tmp_path, gain, bias)
    assert distance(process(tmp_path, path, frames).data, evaluate(path, frames)) <= 0.51


def test_options_overrule_the_trial(tmp_path):
    frames, path = shot(1, 4, colours=1), affine(tmp_path, 1, 10, 255)
    for options in ":scale=255", ":guess_range=0":
        assert process(tmp_path, path, frames, options).data.min() == 255
    options = ":scale=1:mean=20:output_scale=0.5:output_mean=0"
    assert distance(process(tmp_path, path, frames, options).data, (frames - 10.0) / 2) <= 0.5


@pytest.mark.parametrize("colours", [1, 3])
@pytest.mark.parametrize("amount", [0, 0.25])
def test_amount(tmp_path, colours, amount):
    frames, path = shot(2, 5, colours), pointwise(tmp_path, np.eye(colours) / 2)
    result = process(tmp_path, path, frames, f":amount={amount}")
    assert distance(result.data, frames * (1 - amount / 2)) <= 0.51


def test_amount_enlarges_the_plain_input(tmp_path):
    frames, path = np.full((1, 16, 16), 200, np.uint8), pointwise(tmp_path, 0.5, scale=2)
    result = process(tmp_path, path, frames, ":amount=0.5")
    assert distance(result.data, np.full((32, 32), 150)) == 0


def planes_model(folder, luma_lift=0, scale=1):
    """Repeats each sample of 4:2:0 `scale` times each way, and adds codes to luma."""
    kernel = np.zeros((6, scale, scale, 6), "float32")
    for plane, row, column in np.ndindex(6, scale, scale):
        phase = (2 * row + plane // 2) // scale * 2 + (2 * column + plane % 2) // scale
        kernel[plane, row, column, phase if plane < 4 else plane] = 1
    bias = np.array([luma_lift / 255] * 4 + [0, 0], "float32").repeat(scale**2)
    shuffle = {"blocksize": scale, "mode": "CRD"}
    nodes = [("Conv", ["x", "w", "b"], ["deep"]), ("DepthToSpace", ["deep"], ["y"], shuffle)]
    constants = {"w": kernel.reshape(-1, 6, 1, 1), "b": bias}
    ends = {"x": picture(6)}, {"y": picture(6)}
    return save_onnx(folder / "planes.onnx", nodes, *ends, constants, {"vinfer.planes": "yuv420"})


@pytest.mark.parametrize(
    "pix_fmt", ["yuv420p", "nv12", "yuva420p", "yuvj420p", "yuv420p10le", "gray", "yuv444p",
                "yuv422p10le", "yuv411p", "rgb24", "rgba"],
)  # fmt: skip
def test_planes_of_any_format_come_back_unchanged(tmp_path, pix_fmt):
    frames = source(f"testsrc2=s=128x96,trim=end_frame=1,scale=45:31,format={pix_fmt}")
    chain = f"dnn_processing=model={planes_model(tmp_path)}:precision=exact"
    assert np.array_equal(filter_raw(tmp_path, chain, frames, pix_fmt, 45, 31).data, frames)


def test_planes_are_in_the_codes_of_video(tmp_path):
    frames = shot(1, 6)
    lifted = process(tmp_path, planes_model(tmp_path, luma_lift=10), frames)
    assert distance(lifted.data, frames + 10 * 255 / 219) <= 0.6
    gray = shot(1, 7, colours=1, width=45, height=31)
    doubled = process(tmp_path, planes_model(tmp_path, scale=2), gray)
    assert distance(doubled.data, gray.repeat(2, 1).repeat(2, 2)) == 0


@pytest.mark.parametrize("runs", range(4))
def test_a_runtime_that_fails_in_a_trial_says_so(tmp_path, runs):
    (path := tmp_path / "m.bin").write_text("anything")
    chain = f"dnn_processing=model={path}:dnn_backend=faulty:fail_after={runs}"
    message = run_chain(chain, shot(1, 8, colours=1), env=WITH_FAULTY, status=1).stderr
    assert "fell off the bus" in message and "size" not in message
