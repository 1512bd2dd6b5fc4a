"""dnn_classify on generated models whose outputs are known."""

import json

import numpy as np
import pytest
from detectors import raw, run_chain, save_classifier, save_model, save_ssd, source, ssd_rows
from models import IR

LEFT, RIGHT = (1, 0.9, -0.2, -0.2, 0.5, 1), (2, 0.9, 0.5, 0, 1.3, 1.3)


def classes(item):
    return [(each["label"], round(each["score"], 2)) for each in item["attributes"]]


def classify(model, options=""):
    return f"dnn_classify=model={model}:precision=exact:{options}".rstrip(":")


@pytest.fixture
def halves(tmp_path):
    """Two boxes that reach past the frame's edges."""
    metadata = {"names": "['-', 'Café', 'right']"}
    return f"dnn_detect=model={save_ssd(tmp_path / 'd.onnx', LEFT, RIGHT, metadata=metadata)}"


@pytest.fixture
def redness(tmp_path):
    """Class 1 scores the crop's red."""
    return save_classifier(tmp_path / "red.onnx", [1, 0], [-1 / 255, 1 / 255])


def test_each_box_is_cropped_even_at_the_edge(tmp_path, halves, redness):
    picture = np.zeros((1, 32, 64, 3))
    picture[:, :, :32, 0], picture[:, :, 32:, 0] = 204, 102
    objects = run_chain(f"{halves},{classify(redness)}", raw(picture, tmp_path)).objects
    assert [classes(item) for item in objects] == [[("1", 0.8)], [("0", 0.6)]]
    chain = f"{halves},{classify(redness, 'confidence=0.7')}"
    objects = run_chain(chain, raw(picture, tmp_path)).objects
    assert [classes(item) for item in objects] == [[("1", 0.8)], []]


def test_target_in_any_letter_case(halves, redness):
    objects = run_chain(f"{halves},{classify(redness, 'target=CAFÉ')}").objects
    assert [len(item["attributes"]) for item in objects] == [1, 0]


def test_ir_models_get_bgr(tmp_path):
    ir = IR()
    axes = ir.constant(np.int64([2, 3]))
    image = ir.parameter("x", [1, 3, 8, 8])
    means = ir.layer("ReduceMean", [image, axes], [1, 3], keep_dims="false")
    model = ir.save(tmp_path / "m.xml", means)
    assert run_chain(classify(model), source("red")).objects[0]["class"] == 2
    assert run_chain(classify(model, "channel_order=rgb"), source("red")).objects[0]["class"] == 0


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0.1, 0.7, 0.2], ("1", 0.7)),
        ([0, np.log(3)], ("1", 0.75)),
        ([-1000, -1000 + np.log(4), -2000], ("1", 0.8)),
        ([0.9, 0.9], ("0", 0.5)),
        ([0.6], ("0", 0.6)),
    ],
)
def test_softmax_only_where_it_is_missing(tmp_path, values, expected):
    objects = run_chain(classify(save_classifier(tmp_path / "m.onnx", values))).objects
    assert classes(objects[0]) == [expected]


def test_whole_frames_only_without_a_detector(halves, redness):
    (item,) = run_chain(f"{classify(redness)},{classify(redness)}", source("black")).objects
    assert (item["box"], item["class"], item["label"]) == ([0, 0, 256, 128], 0, "0")
    assert classes(item) == [("0", 1.0)] * 2
    assert run_chain(f"{halves}:confidence=1,scale=64:32,{classify(redness)}").objects == []
    result = run_chain(classify(redness, "target=face"))
    assert result.objects == []
    assert "no detector" in result.stderr


def test_a_box_takes_four_classes_in_order(tmp_path, halves):
    models = [save_classifier(tmp_path / f"{i}.onnx", np.eye(5)[i]) for i in range(5)]
    result = run_chain(",".join([halves, *map(classify, models), "showinfo"]))
    assert [label for label, _ in classes(result.objects[1])] == ["0", "1", "2", "3"]
    assert "four classes" in result.stderr
    assert "classify:  label: 3, confidence: 10000/10000" in result.stderr


def test_output_picks_the_tensor(tmp_path):
    outputs = {"age": [[0.6]], "kind": [[0.1, 0.9]], "map": np.zeros((1, 2, 3))}
    model, labels = save_model(tmp_path / "m.onnx", outputs), tmp_path / "labels"
    assert classes(run_chain(classify(model, "output=kind")).objects[0]) == [("1", 0.9)]
    result = run_chain(classify(model))
    assert classes(result.objects[0]) == [("0", 0.6)]
    assert "reading age" in result.stderr
    labels.write_text("cat\ndog\n")
    assert classes(run_chain(classify(model, f"labels={labels}")).objects[0]) == [("dog", 0.9)]
    error = run_chain(classify(model, "output=typo"), status=1).stderr
    assert "typo" in error and "kind" in error
    error = run_chain(classify(model, "output=map"), status=1).stderr
    assert "[1,classes]" in error and "[1,2,3]" in error


def test_crops_of_many_frames_share_a_batch(tmp_path, halves, redness):
    summary = tmp_path / "summary.json"
    chain = f"{halves},{classify(redness, 'batch_size=8')}"
    run_chain(chain, source(frames=7), "-summary", summary)
    assert json.loads(summary.read_text())["filters"][1]["requests"] == 2


@pytest.mark.parametrize("backend", ["onnx", "openvino"])
def test_batches_and_async_change_nothing_with_no_boxes_or_hundreds(tmp_path, redness, backend):
    rows = ssd_rows(*[(1, 0, i / 400, 0, i / 400 + 0.1, 1) for i in range(300)])
    gains = np.zeros_like(rows)
    gains[..., 2] = 1 / 255  # all of them, where the frame's corner is blue
    detector = save_model(tmp_path / "d.onnx", {"rows": rows}, {"rows": gains})
    pictures = np.random.default_rng(0).integers(0, 256, (6, 16, 100, 3))
    blues = [0, 255, 0, 0, 255, 0]
    pictures[..., 2] = np.reshape(blues, (-1, 1, 1))
    frames = raw(pictures, tmp_path)
    results = [
        run_chain(
            f"dnn_detect=model={detector},{classify(redness, f'dnn_backend={backend}:{options}')}",
            frames,
        ).lines
        for options in ("async=0", "batch_size=7:nireq=3", "batch_size=1000")
    ]
    counts = [sum(len(item["attributes"]) for item in line["objects"]) for line in results[0]]
    assert counts == [300 if blue else 0 for blue in blues]
    assert results[1] == results[0] and results[2] == results[0]
