"""The native engine against the runtimes, on generated networks."""

import os

import numpy as np
import pytest
from backends import require
from networks import WRITERS, save_network
from networks.compare import (
    assert_same,
    random_picture,
    run_engine,
    run_network,
    run_onnx_runtime,
    runnable_isas,
)

ONNX_BLOCKS = list(WRITERS["onnx"].BLOCKS)
EXACT = "dnn_backend=native:precision=exact"
EFFORT = int(os.environ.get("VINFER_TEST_EFFORT", 1))  # multiplies the number of seeds
CHANNELS = (1, 3, 8, 16, 17, 24, 33)
SIZE_KEEPING = [
    "groups",
    "residual",
    "dense",
    "distillation",
    "gates",
    "normalisation",
    "prelu_spellings",
    "smooth_activations",
    "hard_activations",
    "spatial_attention",
]
TINY_SIZES = [(1, 1), (2, 2), (1, 5), (3, 1), (3, 3), (4, 6), (7, 8)]


def first_fitting(path, seed, sizes):
    """The first of these sizes that the network takes, as a picture and its result."""
    for size in sizes:
        picture = random_picture(seed, *size)
        if (expected := run_onnx_runtime(path, picture)) is not None:
            return picture, expected
    raise AssertionError(f"ONNX Runtime takes none of {sizes}")


def check_engine(path, seed):
    for sizes in ([(37, 22)], [*TINY_SIZES[seed % 3 :], (17, 16), (37, 22)]):
        picture, expected = first_fitting(path, seed, sizes)
        for result in run_engine(path, picture):
            assert_same(result, expected)


@pytest.mark.parametrize("block", ONNX_BLOCKS)
def test_onnx_block(block, tmp_path):
    for seed in range(3 * EFFORT):
        check_engine(save_network(tmp_path / block, "onnx", [block], seed), seed)


@pytest.mark.parametrize("seed", range(30 * EFFORT))
def test_random_network_on_the_engine(seed, tmp_path):
    blocks = np.random.default_rng(seed).choice(ONNX_BLOCKS, 2)
    check_engine(save_network(tmp_path / "net", "onnx", blocks, seed, CHANNELS), seed)


@pytest.mark.parametrize("seed", range(6 * EFFORT))
def test_random_network_through_the_command(seed, tmp_path):
    random = np.random.default_rng(seed)
    blocks = [*random.choice(SIZE_KEEPING, 3), random.choice(["pixel_shuffle", "cropped_skip"])]
    path = save_network(tmp_path / "net", "onnx", blocks, seed, CHANNELS)
    widths = random.permutation([15, 33, 65, 129, 193, 301])
    sizes = [(width, height) for width, height in zip(widths, [3, 9, 13, 21, 35, 50], strict=True)]
    picture, expected = first_fitting(path, seed, sizes)
    for isa in runnable_isas():
        assert_same(run_network(path, picture, f"{EXACT}:isa={isa}"), expected)
        quick = run_network(path, picture, f"dnn_backend=native:isa={isa}", eight_bit=True)
        error = quick - np.rint(expected.clip(0, 1) * 255) / 255
        assert np.mean(error**2) < 1e-5, f"{isa} is under 50 dB"


@pytest.mark.parametrize("part", range(3))
@pytest.mark.parametrize(("form", "runtime"), [("ir", "openvino"), ("pb", "tensorflow")])
def test_spellings_agree_with_their_runtime(form, runtime, part, tmp_path):
    """Several blocks share a network, since a runtime is slow to start."""
    require(runtime)
    blocks = np.array_split(list(WRITERS[form].BLOCKS), 3)[part]
    path = save_network(tmp_path / "net", form, blocks, part)
    picture = random_picture(part, 19, 14)
    expected = run_network(path, picture, f"dnn_backend={runtime}:precision=exact")
    assert_same(run_network(path, picture, EXACT), expected)


def test_a_vast_enlargement_is_refused_at_the_first_trial(tmp_path):
    writer = WRITERS["onnx"](0)
    path = writer.save(tmp_path / "net.onnx", resize([40, 40])(writer, writer.start()))
    message = run_network(path, random_picture(0, 8, 8), "dnn_backend=auto", status=1)
    assert "1720x1480 of a picture of 43x37" in message


def resize(scales, **attributes):
    return lambda n, x: n("Resize", x, "", [1.0, 1, *scales], **attributes)


REFUSALS = {
    "Softmax": lambda n, x: n("Softmax", x, axis=2),
    "Erf": lambda n, x: n("Erf", x),
    "Sin": lambda n, x: n("Sin", x),
    "Pow": lambda n, x: n("Pow", x, 0.45),
    "Cast": lambda n, x: n("Cast", n("Cast", x, to=2), to=1),
    "Greater": lambda n, x: n("Where", n("Greater", x, 0.5), x, 0.0),
    "Where": lambda n, x: n("Where", n("Greater", x, 0.0), x, n("Tanh", x)),
    "Concat": lambda n, x: n("Concat", x, x, axis=2),
    "Transpose": lambda n, x: n.conv(n("Transpose", x, perm=[0, 1, 3, 2])),
    "Slice": lambda n, x: n.conv(n("Slice", x, [-1], [-(2**31)], [3], [-1])),
    "mode=wrap": lambda n, x: n("Pad", x, [0, 0, 1, 1] * 2, mode="wrap"),
    "strides=1,2": lambda n, x: n.conv(x, strides=[1, 2]),
    "ceil_mode=1": lambda n, x: n(
        "AveragePool", x, kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1, count_include_pad=1
    ),
    "mode=cubic": lambda n, x: n(
        "GridSample", x, n("Transpose", n.conv(x, outputs=2), perm=[0, 2, 3, 1]), mode="cubic"
    ),
    "antialias=1": resize([0.5, 0.5], mode="linear", antialias=1),
    "not a number": lambda n, x: n("Mul", x, float("nan")),
}


def save_refused(folder, name):
    writer = WRITERS["onnx"](0)
    return writer.save(folder / "net.onnx", REFUSALS[name](writer, writer.conv(writer.start())))


@pytest.mark.parametrize("name", REFUSALS)
def test_what_is_beyond_the_engine_is_named(name, tmp_path):
    path = save_refused(tmp_path, name)
    assert name in run_network(path, random_picture(0, 8, 8), EXACT, status=1)


def test_auto_moves_on_to_a_runtime(tmp_path):
    require("onnx")
    path, picture = save_refused(tmp_path, "Sin"), random_picture(0, 9, 6)
    assert_same(run_network(path, picture, "precision=exact"), run_onnx_runtime(path, picture))
