"""The project's own readers, on the ways in which files differ, and at their limits."""

import numpy as np
import onnx
import pytest
from models import GraphDef, field
from networks import WRITERS, save_network
from networks.compare import assert_same, random_picture, run_network
from onnx import helper, numpy_helper

NATIVE = "dnn_backend=native:precision=exact"
PICTURE = random_picture(0, 9, 7)


def failure(path):
    return run_network(path, PICTURE, NATIVE, status=1)


@pytest.fixture
def ir(tmp_path):
    return save_network(tmp_path / "net", "ir", ["normalisation"])


def test_an_ir_as_an_editor_saves_it(ir):
    expected = run_network(ir, PICTURE, NATIVE)
    ir.write_bytes(b"\xef\xbb\xbf" + ir.read_bytes().replace(b"\n", b"\r\n"))
    assert_same(run_network(ir, PICTURE, NATIVE), expected)


@pytest.mark.parametrize("name", ["y", "first", r"with\,comma"])
def test_an_ir_tensor_has_all_its_names(ir, name):
    expected = run_network(ir, PICTURE, NATIVE)
    ir.write_text(ir.read_text().replace('names="y"', r'names="first,with\,comma"'))
    assert_same(run_network(ir, PICTURE, f"{NATIVE}:output={name}"), expected)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('version="11"', 'version="7"', "version 7"),
        ("<net ", '<!DOCTYPE net [<!ENTITY a "b">]><net ', "DOCTYPE"),
        ("<edges>", "<edges>" + "<a>" * 70 + "</a>" * 70, "64 levels"),
        ('from-layer="0" from-port="0"', 'from-layer="0" from-port="9"', "does not exist"),
        ('from-layer="0" from-port="0"', 'from-layer="3" from-port="2"', "depends on itself"),
        ('offset="0"', f'offset="{2**63 - 1}"', ".bin"),
    ],
    ids=["version", "entities", "nesting", "port", "cycle", "offset"],
)
def test_a_damaged_ir(ir, old, new, message):
    assert old in ir.read_text()
    ir.write_text(ir.read_text().replace(old, new))
    assert message in failure(ir)


@pytest.mark.parametrize("element", [np.float32, np.float16, np.float64])
def test_onnx_weights_listed_by_type(element, tmp_path):
    writer = WRITERS["onnx"](0)
    gains = np.array([0.5, -(2.0**-16), 1.25], element).reshape(3, 1, 1)
    x = writer("Mul", writer.start(), writer("Cast", gains, to=onnx.TensorProto.FLOAT))
    path = writer.save(tmp_path / "net.onnx", x)
    model = onnx.load(path)
    stored = model.graph.initializer[0]
    stored.CopyFrom(helper.make_tensor(stored.name, stored.data_type, gains.shape, gains.ravel()))
    onnx.save(model, path)
    expected = (PICTURE * gains).reshape(3, -1)
    np.testing.assert_allclose(run_network(path, PICTURE, NATIVE), expected, rtol=1e-6)


@pytest.mark.parametrize("listed", [[], [0.5], [0.5, 0.25]])
def test_a_tensorflow_list_repeats_its_last_value(listed, tmp_path):
    graph = GraphDef()
    values = b"".join(field(5, value) for value in listed)
    tensor = field(8, field(1, 1) + field(2, field(2, field(1, 3))) + values)
    graph.node(
        "Add", [graph.placeholder("x", [1, None, None, 3]), graph.node("Const", value=tensor)]
    )
    offsets = np.array((listed + listed[-1:] * 2 or [0] * 3)[:3])
    result = run_network(graph.save(tmp_path / "net.pb"), PICTURE, NATIVE)
    assert_same(result, PICTURE.reshape(3, -1) + offsets[:, None])


def nest(node, depth):
    for _ in range(depth):
        branch = helper.make_graph([node], "branch", [], [])
        node = helper.make_node("If", ["x"], ["unused"], then_branch=branch)
    return node


@pytest.mark.parametrize("place", ["attribute", "subgraph", "function", "sparse"])
def test_external_data_is_checked_wherever_it_stands(place, tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "other").write_bytes(bytes(4))
    path = save_network(tmp_path / "model" / "net", "onnx", [])
    tensor = numpy_helper.from_array(np.zeros(1, np.float32), "far")
    onnx.external_data_helper.set_external_data(tensor, "../other")
    node, model = helper.make_node("Constant", [], ["far"], value=tensor), onnx.load(path)
    if place == "function":
        model.functions.add().node.append(node)
    elif place == "sparse":
        model.graph.sparse_initializer.add().values.CopyFrom(tensor)
    else:
        model.graph.node.append(nest(node, 2 * (place == "subgraph")))
    path.write_bytes(model.SerializeToString())
    assert "outside the model's folder" in failure(path)


def test_too_many_nodes(tmp_path):
    graph = GraphDef()
    graph.placeholder("x", [1, None, None, 3])
    graph.nodes += [field(1, "n") + field(2, "NoOp")] * 200_000
    assert "200000 nodes" in failure(graph.save(tmp_path / "net.pb"))


def test_a_small_file_cannot_claim_much_memory(tmp_path):
    writer = WRITERS["onnx"](0)
    weights = writer(
        "Add", writer("Expand", writer.uniform(0, 1, 3, 1, 1, 1), [3, 3, 2**14, 2**14]), 1.0
    )
    path = writer.save(tmp_path / "net.onnx", writer("Conv", writer.start(), weights))
    assert "limit" in failure(path)
