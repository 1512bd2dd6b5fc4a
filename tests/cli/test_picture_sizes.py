"""Any frame size on any model: padding, shaved borders and tiles."""

import numpy as np
import pytest
from backends import require
from detectors import save_model, table
from models import Net, noise
from pictures import distance, evaluate, filter_pictures, filter_raw, model, pointwise
from support import vinfer

# One backend that streams rows, and one that takes tensors.
both_roads = pytest.mark.parametrize("backend", ["native", "onnx"])


def process(path, backend="onnx", options=""):
    return f"dnn_processing=model={path}:dnn_backend={backend}:precision=exact:{options}".strip(":")


def blur(size=3):
    weights = np.random.default_rng(size).uniform(0, 1, (1, 1, size, size))
    return weights / weights.sum()


def u_net(folder, stride, size=(None, None)):
    """Refuses any size that is not a multiple of `stride`."""
    nodes = [
        ("Conv", ["x", "down"], ["small"], {"strides": [stride] * 2}),
        ("Conv", ["small", "up"], ["deep"], {"pads": [1] * 4}),
        ("DepthToSpace", ["deep"], ["large"], {"blocksize": stride}),
        ("Add", ["large", "x"], ["sum"]),
        ("Mul", ["sum", "half"], ["y"]),
    ]
    constants = {"down": blur(stride), "up": blur().repeat(stride**2, 0), "half": np.array(0.5)}
    return model(folder, nodes, constants=constants, size=size)


@both_roads
@pytest.mark.parametrize("size", [(1, 1), (3, 1), (2, 5), (101, 67), (1100, 3)])
def test_odd_sizes(tmp_path, backend, size):
    net, frames = Net(channels=3), noise(1, *size, channels=3)
    result = filter_pictures(tmp_path, process(net.save(tmp_path), backend), frames)
    assert distance(result.data, net.apply(frames[0])) <= 1


@both_roads
@pytest.mark.parametrize("stride", [2, 3, 8])
def test_size_is_padded_to_a_multiple(tmp_path, backend, stride):
    path, frames = u_net(tmp_path, stride), noise(1, 29, 17)
    padded = np.pad(frames, [(0, 0), (0, -17 % stride), (0, -29 % stride)], "edge")
    result = filter_pictures(tmp_path, process(path, backend.replace("native", "auto")), frames)
    assert distance(result.data, evaluate(path, padded)[:, :17, :29]) < 1


@both_roads
def test_space_to_depth_needs_even_sizes(tmp_path, backend):
    nodes = [
        ("SpaceToDepth", ["x"], ["deep"], {"blocksize": 2}),
        ("Conv", ["deep", "w"], ["same"]),
        ("DepthToSpace", ["same"], ["y"], {"blocksize": 2}),
    ]
    path, frames = model(tmp_path, nodes, 1, {"w": np.eye(4)[:, :, None, None]}), noise(1, 15, 9)
    assert distance(filter_pictures(tmp_path, process(path, backend), frames).data, frames) == 0


@both_roads
def test_frame_too_small_to_mirror_is_padded(tmp_path, backend):
    nodes = [("Pad", ["x", "pads"], ["big"], {"mode": "reflect"}), ("Conv", ["big", "w"], ["y"])]
    path = model(tmp_path, nodes, 1, {"pads": np.array([0, 0, 2, 2] * 2), "w": blur(5)})
    frames = np.full((1, 1, 2), 77, np.uint8)
    assert distance(filter_pictures(tmp_path, process(path, backend), frames).data, frames) == 0


@both_roads
@pytest.mark.parametrize("options", ["", "tile=24", "residual=1"])
def test_shaved_border(tmp_path, backend, options):
    path = model(tmp_path, [("Conv", ["x", "w"], ["y"])], 1, {"w": blur(5)})
    frames = noise(1, 61, 50)
    expected = evaluate(path, frames)
    if "residual" in options:
        expected = np.maximum(frames[:, 2:-2, 2:-2] - expected, 0)
    result = filter_pictures(tmp_path, process(path, backend, options), frames)
    assert distance(result.data, expected) < 1
    assert "takes 4x4 pixels off" in result.stderr


def test_chroma_follows_a_shaved_border(tmp_path):
    path = model(tmp_path, [("Conv", ["x", "w"], ["y"])], 1, {"w": blur(5)})
    luma, chroma = noise(1, 20, 12), noise(2, 10, 6)
    result = filter_raw(tmp_path, process(path), np.append(luma, chroma), "yuv420p", 20, 12)
    assert distance(result.data[16 * 8 :], chroma[:, 1:-1, 1:-1]) == 0
    refused = filter_pictures(tmp_path, process(path), noise(1, 4, 4), status=1)
    assert "leaves nothing" in refused.stderr


@pytest.mark.parametrize("options", ["", "tile=20"])
def test_fractional_scale(tmp_path, options):
    weights = np.random.default_rng(0).dirichlet(np.ones(16), 9).reshape(9, 1, 4, 4)
    nodes = [
        ("Conv", ["x", "w"], ["deep"], {"strides": [2, 2], "pads": [1] * 4}),
        ("DepthToSpace", ["deep"], ["y"], {"blocksize": 3}),
    ]
    path, frames = model(tmp_path, nodes, 1, {"w": weights}), noise(1, 50, 44)
    result = filter_pictures(tmp_path, process(path, options=options), frames)
    assert distance(result.data, evaluate(path, frames)) < 1


@both_roads
def test_tiles_leave_no_seams(tmp_path, backend):
    net, frames = Net(channels=3, kernel=7), noise(2, 131, 75, channels=3)
    chain = process(net.save(tmp_path), backend, "tile=40:batch_size=3:nireq=2")
    result = filter_pictures(tmp_path, chain, frames)
    assert distance(result.data, np.stack([net.apply(frame) for frame in frames])) <= 1
    assert result.summary["requests"] > 4


def test_overlap_follows_a_long_reach(tmp_path):
    nodes = [("Conv", ["x", "w"], ["y"], {"dilations": [70, 9], "pads": [70, 9] * 2})]
    path, frames = model(tmp_path, nodes, 1, {"w": blur()}), noise(1, 100, 500)
    result = filter_pictures(tmp_path, process(path, options="tile=48"), frames)
    assert distance(result.data, evaluate(path, frames)) < 1
    assert result.summary["requests"] > 4


@pytest.mark.parametrize("fixed", [False, True])
def test_tiles_start_on_the_stride(tmp_path, fixed):
    frames = noise(1, 148, 108)
    expected = evaluate(u_net(tmp_path, 4), frames)
    path = u_net(tmp_path, 4, (64, 64) if fixed else (None, None))
    result = filter_pictures(tmp_path, process(path, options="tile=50"), frames)
    assert distance(result.data, expected) < 1
    assert result.summary["requests"] > 4


@pytest.mark.parametrize(
    ("form", "backend"), [("onnx", "onnx"), ("onnx", "native"), ("ir", "openvino")]
)
@pytest.mark.parametrize("size", [(451, 300), (100, 60), (224, 224)])
def test_fixed_shape_on_other_sizes(tmp_path, form, backend, size):
    net, frames = Net(), noise(1, *size)
    path = net.save(tmp_path, form, size=(224, 224), batch=1)
    result = filter_pictures(tmp_path, process(path, backend), frames)
    got = result.data.reshape(2 * size[1], 2 * size[0])
    assert distance(got[:-4, :-4], net.apply(frames[0])[:-4, :-4]) <= 1


@pytest.mark.parametrize("size", [(112, 112), (64, 64), (192, 112), (56, None)])
@pytest.mark.parametrize("border", [-14, 1])
def test_a_fixed_size_with_a_border_keeps_its_scale(tmp_path, size, border):
    nodes = [
        ("Conv", ["x", "w"], ["deep"]),
        ("DepthToSpace", ["deep"], ["large"], {"blocksize": 2}),
        ("Pad", ["large", "pads"], ["y"]),
    ]
    constants = {"w": np.ones((4, 1, 1, 1)), "pads": np.array([0, 0, border, border] * 2)}
    frames = noise(1, 250, 170)
    expected = evaluate(model(tmp_path, nodes, 1, constants), frames)
    result = filter_pictures(tmp_path, process(model(tmp_path, nodes, 1, constants, size)), frames)
    assert distance(result.data, expected) < 1


def test_one_fixed_axis(tmp_path):
    net, frames = Net(), noise(1, 100, 31)
    result = filter_pictures(tmp_path, process(net.save(tmp_path, size=(48, None))), frames)
    assert distance(result.data, net.apply(frames[0])) <= 1


def test_memory_budget_chooses_tiles(tmp_path):
    net, frames = Net(), noise(1, 300, 200)
    path = net.save(tmp_path)
    whole = filter_pictures(tmp_path, process(path), frames)
    tiled = filter_pictures(tmp_path, process(path, options="memory=4Mi"), frames)
    assert whole.summary["requests"] == 1 and tiled.summary["requests"] > 1
    assert distance(tiled.data, whole.data) <= 1


def shrunk_and_restored(folder, **mode):
    """Halves the picture, and resizes that to the input's size, whatever it is."""
    nodes = [
        ("AveragePool", ["x"], ["small"], {"kernel_shape": [2, 2], "strides": [2, 2]}),
        ("Conv", ["small", "w"], ["deep"], {"pads": [1] * 4}),
        ("Shape", ["x"], ["size"]),
        ("Resize", ["deep", "", "", "size"], ["y"], {"mode": "linear", **mode}),
    ]
    return model(folder, nodes, 1, {"w": blur()})


def minus_mean(folder, share):
    nodes = [
        ("GlobalAveragePool", ["x"], ["mean"]),
        ("Mul", ["mean", "share"], ["part"]),
        ("Sub", ["x", "part"], ["y"]),
    ]
    return model(folder, nodes, 1, {"share": np.array(share)})


@pytest.mark.parametrize(
    "make",
    [
        lambda folder: minus_mean(folder, 1.0),
        lambda folder: minus_mean(folder, 0.1),
        lambda folder: shrunk_and_restored(folder, coordinate_transformation_mode="align_corners"),
    ],
)
def test_tiles_that_change_the_result_are_announced_with_the_cure(tmp_path, make):
    path, frames = make(tmp_path), noise(1, 600, 400)
    said = filter_pictures(tmp_path, process(path, options="memory=2Mi"), frames).stderr
    assert "seams may show" in said
    whole = filter_pictures(tmp_path, process(path, options=said.split()[-1]), frames)
    assert whole.summary["requests"] == 1 and not whole.stderr


def test_tiles_are_announced_only_at_sizes_where_they_change_the_result(tmp_path):
    chain = process(shrunk_and_restored(tmp_path), options="tile=100")
    assert not filter_pictures(tmp_path, chain, noise(1, 300, 40)).stderr
    assert "seams may show" in filter_pictures(tmp_path, chain, noise(1, 301, 40)).stderr


def test_reach_is_measured_again_when_the_size_changes(tmp_path):
    chain = process(shrunk_and_restored(tmp_path), options="tile=100")
    source = "-f", "lavfi", "-i", "testsrc2=s=300x40:d=0.08,format=gray"
    widened = f"scale=w=300+n:h=40:eval=frame,{chain}"
    assert "seams may show" in vinfer(*source, "-vf", widened, "-f", "null", "-").stderr


def test_tiles_that_change_nothing_are_not_announced(tmp_path):
    chain = process(u_net(tmp_path, 4), options="tile=64")
    assert not filter_pictures(tmp_path, chain, noise(1, 300, 200)).stderr


def test_auto_leaves_the_engine_at_a_size_that_it_would_have_to_pad(tmp_path):
    require("onnx")
    # The engine refuses this pooling where a window hangs over the edge.
    window = {"kernel_shape": [2, 2], "strides": [2, 2], "ceil_mode": 1, "count_include_pad": 1}
    nodes = [
        ("AveragePool", ["x"], ["small"], window),
        ("Shape", ["x"], ["size"]),
        ("Resize", ["small", "", "", "size"], ["large"], {"mode": "linear"}),
        ("Conv", ["large", "w"], ["y"], {"pads": [1] * 4}),
    ]
    path = model(tmp_path, nodes, 1, {"w": blur()})
    for size, is_native in {(50, 30): True, (51, 30): False}.items():
        frames = noise(1, *size)
        result = filter_pictures(tmp_path, process(path, "auto"), frames)
        assert (result.summary["backend"] == "native") == is_native, result.stderr
        named = filter_pictures(tmp_path, process(path, result.summary["backend"]), frames)
        assert np.array_equal(result.data, named.data) and not named.stderr
    assert "Padding the frame" in filter_pictures(tmp_path, process(path, "native"), frames).stderr


@both_roads
@pytest.mark.parametrize("options", ["", "tile=40"])
@pytest.mark.parametrize(("stride", "adds_input"), [(2, False), (3, False), (2, True), (4, True)])
def test_a_model_for_sizes_one_past_a_multiple(tmp_path, backend, options, stride, adds_input):
    window = {"strides": [stride] * 2, "pads": [1] * 4}
    nodes = [
        ("Conv", ["x", "w"], ["small"], window),
        ("ConvTranspose", ["small", "w"], ["large"], window),
        ("Add", ["large", "x" if adds_input else "large"], ["y"]),
    ]
    path, frames = model(tmp_path, nodes, 1, {"w": blur()}), noise(1, 108, 49)
    expected = evaluate(path, np.pad(frames, [(0, 0), (0, 0), (0, 1)], "edge"))[..., :-1]
    result = filter_pictures(tmp_path, process(path, backend, options), frames)
    assert distance(result.data, expected) < 1


def test_a_stride_is_not_taken_for_a_fraction(tmp_path):
    nodes = [
        ("Conv", ["x", "w"], ["small"], {"strides": [12, 12]}),
        ("ConvTranspose", ["small", "w"], ["y"], {"strides": [12, 12]}),
    ]
    path, frames = model(tmp_path, nodes, 1, {"w": blur(12)}), noise(1, 240, 120)
    result = filter_pictures(tmp_path, process(path), frames)
    assert distance(result.data, evaluate(path, frames)) < 1


def test_a_detectors_table_is_no_picture(tmp_path):
    path = save_model(tmp_path / "m.onnx", {"y": table(252, 7)})
    result = filter_pictures(tmp_path, process(path), noise(1, 64, 64, channels=3), status=1)
    assert "dnn_detect" in result.stderr


@both_roads
def test_a_thousand_small_frames_are_one_request(tmp_path, backend):
    frames = noise(1, 32, 32, channels=3).repeat(1000, axis=0)
    chain = process(pointwise(tmp_path, np.eye(3), 2), backend, "batch_size=1000")
    result = filter_pictures(tmp_path, chain, frames)
    assert result.summary["requests"] == 1
    assert np.array_equal(result.data, frames.repeat(2, 1).repeat(2, 2).ravel())


def test_a_result_too_large_for_a_frame_is_refused(tmp_path):
    chain = process(pointwise(tmp_path, 1, 32))
    assert "would become" in filter_pictures(tmp_path, chain, noise(1, 600, 600), status=1).stderr
