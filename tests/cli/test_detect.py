"""dnn_detect on generated models whose outputs are known."""

import json

import numpy as np
import pytest
from detectors import (
    CELLS,
    KINDS,
    SIDE,
    found,
    raw,
    run_chain,
    save_classifier,
    save_model,
    save_ssd,
    source,
    ssd_rows,
    table,
)
from models import GraphDef, save_onnx
from support import ffmpeg

BOX = (1, 0.9, 0.25, 0.25, 0.75, 0.75)


def detect(model, options="", *arguments, **more):
    chain = f"dnn_detect=model={model}:precision=exact:{options}".rstrip(":")
    return run_chain(chain, *arguments, **more)


def save_kind(folder, name, **options):
    return save_model(
        folder / "m.onnx", KINDS[name].outputs, metadata=KINDS[name].metadata, **options
    )


@pytest.mark.parametrize("name", KINDS)
def test_each_type_maps_its_boxes_back_exactly(tmp_path, name):
    kind, model = KINDS[name], save_kind(tmp_path, name)
    named = f"dnn_backend=onnx:model_type={name.split('-')[0]}:{kind.options}"
    assert found(detect(model, named).objects) == kind.expected
    if kind.automatic:
        assert found(detect(model, "dnn_backend=openvino").objects) == kind.expected


# A sample of the input, as (channel, y, x), and its value for a frame of R, G, B = 200, 100, 50.
@pytest.mark.parametrize(
    ("name", "at", "value", "options"),
    [
        ("ssd", (0, 0, 0), 50, ""),
        ("ssd", (0, 0, 0), 200, "channel_order=rgb"),
        ("ssd", (2, 9, 9), (200 - 30) / 4, "mean=10|20|30:scale=1|2|4"),
        ("yolov3", (0, 63, 63), 50, ""),
        ("yolov5", (0, 16, 0), 200 / 255, ""),
        ("yolov5", (0, 15, 0), 114 / 255, ""),
        ("yolov8", (2, 47, 63), 50 / 255, ""),
        ("end2end", (2, 48, 63), 114 / 255, ""),
        ("yolox", (0, 0, 0), 50, ""),
        ("yolox", (0, 32, 0), 114, ""),
        ("yunet", (2, 31, 0), 200, ""),
        ("yunet", (2, 32, 0), 0, ""),
        ("detr", (0, 0, 0), (200 / 255 - 0.485) / 0.229, ""),
        ("detr", (2, 63, 0), (50 / 255 - 0.406) / 0.225, ""),
        ("rfdetr", (0, 0, 0), (200 / 255 - 0.485) / 0.229, ""),
        ("rtdetr", (0, 0, 0), 200 / 255, ""),
        ("yolonas", (0, 16, 0), 200 / 255, ""),
        ("yolonas", (0, 15, 0), 114 / 255, ""),
    ],
)
def test_each_type_gets_its_makers_input(tmp_path, name, at, value, options):
    """The outputs are the known ones only if the sample has that value."""
    kind = KINDS[name]
    gain = 0.1 if abs(value) > 3 or value == 0 else 10
    gains = {key: np.where(values != 0, gain, 0) for key, values in kind.outputs.items()}
    outputs = {key: kind.outputs[key] - gains[key] * value for key in gains}
    model = save_model(tmp_path / "m.onnx", outputs, gains, at)
    frame = raw(np.tile([200, 100, 50], (1, 128, 256, 1)), tmp_path)
    options = ":".join(filter(None, [f"dnn_backend=onnx:model_type={name}", kind.options, options]))
    assert found(detect(model, options, frame).objects) == kind.expected


def test_a_model_of_any_size_gets_the_size_that_it_was_trained_at(tmp_path):
    outputs = {"y": table(300, 6, r0=[0, 8, 48, 32, 0.9, 1])}
    model = save_model(tmp_path / "m.onnx", outputs, size=None, metadata={"imgsz": "[96, 96]"})
    assert detect(model).objects[0]["box"] == [0, 0, 128, 64]  # 96x48 inside 96x64
    assert detect(model, "input_size=128").objects[0]["box"] == [0, 16, 96, 48]  # 128x64


def test_anamorphic_video_is_letterboxed_as_it_is_shown(tmp_path):
    chain = f"setsar=2,dnn_detect=model={save_kind(tmp_path, 'yolov8')}:precision=exact"
    assert found(run_chain(chain, source(size="128x128")).objects) == [(1, 0.9, [48, 48, 32, 32])]


def test_tensorflow_graphs_get_rgb_bytes(tmp_path):
    graph, real = GraphDef(), np.dtype("float32")
    image = graph.placeholder("image", [1, None, None, 3], "uint8")
    pixels = graph.node("Cast", [image], SrcT=np.dtype("uint8"), DstT=real)
    corner = [graph.constant(np.int32(v)) for v in ([0, 0, 0, 0], [1, 1, 1, 1])]
    red = graph.node("Slice", [pixels, *corner], T=real, Index=np.dtype("int32"))
    flat = [red, graph.constant(np.int32([1, 1]))]
    graph.node("Reshape", flat, name="c", T=real, Tshape=np.dtype("int32"))
    for name, values in {"a": [1], "b": [[0.75]], "d": [[[0.125, 0.25, 0.5, 0.75]]]}.items():
        graph.node("Identity", [graph.constant(np.float32(values))], name=name, T=real)
    model = graph.save(tmp_path / "m.pb")
    frame = raw(np.tile([200, 100, 50], (1, 128, 256, 1)), tmp_path)
    objects = detect(model, "dnn_backend=tensorflow:input=image:output=a&b&c&d", frame).objects
    assert found(objects) == [(200, 0.75, [64, 16, 128, 48])]


def test_torchscript(tmp_path):
    import torch

    rows = torch.tensor(ssd_rows(BOX), dtype=torch.float32)

    class Detector(torch.nn.Module):
        def forward(self, x):
            return rows + 0 * x[:, 2:, :1, :1]

    torch.jit.trace(Detector(), torch.zeros(1, 3, 8, 8)).save(str(tmp_path / "m.pt"))
    objects = detect(tmp_path / "m.pt", "dnn_backend=torch").objects
    assert found(objects) == [(1, 0.9, [64, 32, 128, 64])]


def test_suppression_is_by_class_at_iou(tmp_path):
    rows = {
        "r0": [20, 32, 20, 8, 0.9, 0],
        "r1": [25, 32, 20, 8, 0.8, 0],
        "r2": [20, 32, 20, 8, 0, 0.7],
    }
    model = save_model(tmp_path / "m.onnx", {"y": table(CELLS, 6, **rows).transpose(0, 2, 1)})
    for options, scores in {"": [0.9, 0.7], "iou=0.61": [0.9, 0.8, 0.7]}.items():
        assert [item["score"] for item in detect(model, options).objects] == scores


def test_older_yolos_suppress_at_confidence(tmp_path):
    grid = np.zeros((1, 12, 1, 1))
    grid[0, :, 0, 0] = [0.5, 0.5, 0, 0, 1, 0.9, 0.5, 0.5, 0, 0, 1, 0.8]
    model = save_model(tmp_path / "m.onnx", {"y": grid})
    options = "model_type=yolov3:nb_classes=1:anchors=20&20&20&12"  # they overlap by 0.6
    for more, count in {"confidence=0.5": 1, "confidence=0.7": 2, "iou=0.7": 2}.items():
        assert len(detect(model, f"{options}:{more}").objects) == count


def test_boxes_are_clipped_and_nonsense_is_left_out(tmp_path):
    model = save_ssd(
        tmp_path / "m.onnx",
        (1, 0.9, -0.5, 0.5, 0.25, 1e30),
        (1, 0.9, 1.5, 0, 2, 1),
        (1, 0.9, 0.75, 0, 0.25, 1),
        (1, 0.9, np.nan, 0, 1, 1),
        (1, np.nan, 0, 0, 1, 1),
        (-3, 0.9, 0, 0, 1, 1),
        (1e20, 0.9, 0, 0, 1, 1),
    )
    assert found(detect(model).objects) == [(1, 0.9, [0, 64, 64, 64])]


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("yolov8", "model_type=ssd", ["[1,1,N,7]", "[1,6,84]", "try model_type=yolov8"]),
        ("yolov8", "model_type=yolov5", ["[1,N,5+classes]", "[1,6,84]"]),
        ("yolov5", "model_type=yolov8", ["[1,4+classes,N]", "[1,252,7]"]),
        ("yolov5", "model_type=yolox", ["N must be 84", "[1,252,7]"]),
        ("yolov5", "model_type=end2end", ["[1,N,6]", "[1,252,7]"]),
        ("yolov5", "model_type=yolov5:nb_classes=3", ["2 classes, not nb_classes=3"]),
        ("end2end", "model_type=yolov8", ["[1,300,6]", "try model_type=end2end"]),
        ("yolox", "model_type=yolov5", ["not in pixels", "try model_type=yolox"]),
        ("ssd", "model_type=detr", ["logits [1,N,classes+1]", "[1,1,3,7]"]),
        ("ssd", "model_type=yunet", ["cls_S", "[1,1,3,7]"]),
        ("ssd", "output=typo", ["typo", "rows"]),
        ("yolov3", "", ["model_type=yolov3 or yolov4", "[1,14,2,2]"]),
        ("yolov3", "model_type=yolov3:nb_classes=2:anchors=1&2&3&4", ["3 pairs", "has 2"]),
        ("yolov3", "model_type=yolov3:nb_classes=2:anchors=1&2&3&4&5&6&7&8", ["3 pairs", "has 4"]),
        ("yolov3", "model_type=yolov3:nb_classes=4:anchors=1&2", ["nb_classes=4", "[1,14,2,2]"]),
        ("yolo", "model_type=yolo:nb_classes=2:anchors=1&2:cell_w=3:cell_h=3", ["cell_w=3"]),
    ],
)
def test_an_output_that_does_not_fit_is_an_error_at_the_start(tmp_path, name, options, words):
    result = detect(save_kind(tmp_path, name), f"dnn_backend=onnx:{options}", status=1)
    assert not result.lines
    for word in words:
        assert word in result.stderr


def test_auto_lists_the_types_that_fit_equally(tmp_path):
    outputs = {"y": table(20, 6, r0=[24, 28, 40, 36, 0.9, 1])}
    result = detect(save_model(tmp_path / "m.onnx", outputs), status=1)
    assert "model_type=yolov5 or end2end" in result.stderr
    model = save_model(tmp_path / "m.onnx", outputs, metadata={"end2end": "True"})
    assert found(detect(model).objects) == [(1, 0.9, [96, 48, 64, 32])]


_ANGLES = np.column_stack([np.full((CELLS, 4), 9), np.zeros(CELLS), np.linspace(0, 0.9, CELLS)])
_BOXES = np.full((1, 10, 4), 0.5)


@pytest.mark.parametrize(
    ("outputs", "words"),
    [
        ({"logits": np.tile([-6.0, -3], (1, 10, 1)), "boxes": _BOXES}, "detr or rtdetr"),
        ({"scores": np.full((1, 10, 3), 0.25), "boxes": _BOXES}, "not logits"),
        ({"y": _ANGLES.T[None]}, "task=obb"),
        ({"y": np.full((1, 8, CELLS), 40.0)}, "as yolov8, it gives a score of 40"),
        ({"y": table(CELLS, 6, r3=[0.5] * 6).transpose(0, 2, 1)}, "smaller than a pixel"),
        ({"y": table(CELLS, 7, r3=[32, 32, 16, 8, 0, 0, 0])}, "yolov8 or yolox"),
        ({"y": np.zeros((1, 2, 2, 2))}, "Is this a detector?"),
    ],
)
def test_auto_fails_when_in_doubt(tmp_path, outputs, words):
    result = detect(save_model(tmp_path / "m.onnx", outputs), "dnn_backend=onnx", status=1)
    assert words in result.stderr and not result.lines


def test_a_wrong_reading_that_a_blank_picture_hides_fails_at_the_first_box(tmp_path):
    """With suppression in its graph, a model has no boxes to show until it sees something."""
    gains = {"y": table(300, 6, r0=[0.25, 0.25, 0.75, 0.75, 0.9, 0]) * 2}
    model = save_model(tmp_path / "m.onnx", {"y": gains["y"] / -2}, gains, (0, 32, 32))
    result = detect(model, "dnn_backend=onnx", source("white"), status=1)
    assert "read as model_type=end2end, its boxes are smaller" in result.stderr


def test_each_class_has_a_sigmoid_of_its_own(tmp_path):
    logits = np.full((1, 10, 3), -6.0)
    logits[0, 4, :2] = np.log([9, 3])
    model = save_model(tmp_path / "m.onnx", {"logits": logits, "boxes": _BOXES})
    assert [(item["class"], item["score"]) for item in detect(model).objects] == [
        (0, 0.9),
        (1, 0.75),
    ]


def test_a_classifier_is_sent_to_the_other_filter(tmp_path):
    """There, one of Ultralytics' gets RGB from 0 to 1."""
    metadata = {"task": "classify", "names": "['dark', 'red']"}
    model = save_classifier(tmp_path / "m.onnx", [1, 0], [-1, 1], metadata=metadata)
    assert "--classify" in detect(model, status=1).stderr
    (item,) = run_chain(f"dnn_classify=model={model}:precision=exact", source("0xcc0000")).objects
    assert (item["label"], item["score"]) == ("red", pytest.approx(0.8, abs=0.01))


def test_classes_are_chosen_by_label_or_number(tmp_path):
    boxes = [(i, 0.9, 0, 0, 1, 1) for i in range(4)]
    model = save_ssd(tmp_path / "m.onnx", *boxes, metadata={"names": "['cat', 'Éle phant', '3']"})
    for classes, wanted in {"éle PHANT": [1], "cat|1": [0, 1], "3": [2]}.items():
        assert [item["class"] for item in detect(model, f"classes={classes}").objects] == wanted
    assert "did you mean 'cat'" in detect(model, "classes=cats", status=1).stderr
    model = save_kind(tmp_path, "yolov8")
    assert "the last is 1" in detect(model, "classes=2", status=1).stderr
    assert "set `labels`" in detect(model, "classes=cat", status=1).stderr


@pytest.mark.parametrize("backend", ["onnx", "openvino"])
def test_a_model_is_told_the_size_of_its_input(tmp_path, backend):
    """As RT-DETR is, in a batch too; any other input is refused by name."""
    nodes = [
        ("Cast", ["orig_target_sizes"], ["size"], {"to": 1}),
        ("Concat", ["size", "size"], ["twice"], {"axis": 1}),
        ("Unsqueeze", ["twice", "one"], ["factors"]),
        ("Mul", ["factors", "corners"], ["boxes"]),
        ("ReduceMean", ["x"], ["mean"], {"axes": [2, 3], "keepdims": 0}),
        ("MatMul", ["mean", "zeros"], ["labels"]),
        ("Add", ["labels", "score"], ["scores"]),
    ]
    constants = {"one": [1], "corners": np.float32([0.25, 0.125, 0.75, 0.5])}
    constants |= {"zeros": np.zeros((3, 1), "f"), "score": np.float32(0.75)}
    inputs = {"x": ("float32", [None, 3, 32, 64]), "orig_target_sizes": ("int64", [None, 2])}
    outputs = {name: ("float32", [None, 1]) for name in ("labels", "scores")}
    outputs["boxes"] = ("float32", [None, 1, 4])
    model = save_onnx(tmp_path / "m.onnx", nodes, inputs, outputs, constants)
    lines = detect(model, f"dnn_backend={backend}:batch_size=2", source(frames=3)).lines
    assert [found(line["objects"]) for line in lines] == [[(0, 0.75, [64, 16, 128, 48])]] * 3
    save_onnx(model, nodes, inputs | {"mood": ("float32", [1])}, outputs, constants)
    assert "'mood'" in detect(model, "dnn_backend=onnx", status=1).stderr


def test_numbered_labels(tmp_path):
    model, labels = save_kind(tmp_path, "yolov8"), tmp_path / "labels"
    for text in "0 cat\n1 dog", "1 cat\n2 dog", "nc: 2\nnames: [cat, dog]":
        labels.write_text(text, encoding="utf-16")
        assert detect(model, f"labels={labels}").objects[0]["label"] == "dog"
    assert detect(model, f"labels={labels}:plain_labels=1").objects[0]["label"].startswith("names")


def test_rows_without_objectness_are_not_read_as_having_one(tmp_path):
    for columns, metadata in (84, None), (8, {"names": str(list("abcd"))}):
        outputs = {"y": table(300, columns, r3=[32, 32, 32, 8, 0.9, 1] + [0] * (columns - 6))}
        model = save_model(tmp_path / "m.onnx", outputs, size=(128, 128), metadata=metadata)
        assert f"[1,300,{columns}]" in detect(model, status=1).stderr
        assert "no objectness" in detect(model, "model_type=yolov5", status=1).stderr
        assert len(detect(model, f"model_type=yolov5:nb_classes={columns - 5}").objects) == 1


def test_rows_that_are_not_numbered_by_image_serve_every_frame_of_a_batch(tmp_path):
    nodes = [("ReduceMin", ["x"], ["least"]), ("Min", ["least", "rows"], ["y"])]
    ends = {"x": ("float32", [1, 3, 8, 8])}, {"y": ("float32", [1, 1, 1, 7])}
    model = save_onnx(tmp_path / "m.onnx", nodes, *ends, {"rows": np.float32(ssd_rows(BOX))})
    lines = detect(model, "dnn_backend=openvino:batch_size=3", source(frames=3)).lines
    assert [len(line["objects"]) for line in lines] == [1, 1, 1]


@pytest.mark.parametrize("box", [(0, 0, 1, 1), (32, 40, 7, 0.9)])
def test_scores_that_are_not_probabilities_are_an_error(tmp_path, box):
    model = save_ssd(tmp_path / "m.onnx", (1, 250, *box))
    assert "score of 250" in detect(model, status=1).stderr


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("model_type=yolov3", "needs nb_classes and anchors"),
        ("model_type=yolo:nb_classes=2", "needs anchors"),
        ("anchors=1&2&3", "pairs"),
        ("anchors=1&x", "'x'"),
        ("anchors=1&-2", "'-2'"),
        ("every=0", "every"),
    ],
)
def test_wrong_options_show_before_the_model_is_opened(options, words):
    assert words in detect("missing.onnx", options, status=2).stderr


def test_positional_options_in_both_orders(tmp_path):
    model, labels = save_ssd(tmp_path / "m.onnx", BOX), tmp_path / "labels"
    labels.write_text("none\nthing\n")
    for arguments in (f"8:0.3:{labels}:0:model={model}", f"onnx:{model}:x:rows:labels={labels}"):
        assert run_chain(f"dnn_detect={arguments}").objects[0]["label"] == "thing"


def save_counter(path, rows):
    """Finds as many boxes as twice the frame's blue."""
    boxes = [(i % 7, 0.5 - (i + 0.5) / 2048, i / 1024, 0, i / 1024 + 0.1, 1) for i in range(rows)]
    gains = np.zeros((1, 1, rows, 7))
    gains[..., 2] = 2 / 2048
    return save_model(path, {"rows": ssd_rows(*boxes)}, {"rows": gains})


@pytest.mark.parametrize("backend", ["onnx", "openvino"])
def test_batches_and_async_change_nothing_with_no_boxes_or_hundreds(tmp_path, backend):
    model, blues = save_counter(tmp_path / "m.onnx", 500), [0, 250, 0, 0, 1, 200, 0]
    frames = raw([np.full((16, 32, 3), blue) for blue in blues], tmp_path)
    alone = detect(model, f"dnn_backend={backend}:async=0", frames).lines
    assert [len(line["objects"]) for line in alone] == [2 * blue for blue in blues]
    summary = tmp_path / "summary.json"
    options = f"dnn_backend={backend}:batch_size=4:nireq=3"
    assert detect(model, options, frames, "-summary", summary).lines == alone
    assert json.loads(summary.read_text())["filters"][0]["requests"] == 2


def test_size_and_format_may_change_in_mid_stream(tmp_path):
    for i, (size, form) in enumerate([("64x32", "rgb24"), ("32x64", "gray16be"), ("8x8", "pal8")]):
        ffmpeg(*source(size=size), "-pix_fmt", form, tmp_path / f"{i}.png")
    frames = ["-i", tmp_path / "%d.png"]
    lines = detect(save_ssd(tmp_path / "m.onnx", BOX), "batch_size=2", frames).lines
    boxes = [line["objects"][0]["box"] for line in lines]
    assert boxes == [[16, 8, 32, 16], [8, 16, 16, 32], [2, 2, 4, 4]]


def save_follower(path):
    """One box, whose left edge is at the frame's blue; none where that is 0."""
    gains = np.array([[[[0, 0, 0, 1 / 256, 0, 1 / 256, 0]]]])
    return save_model(path, {"rows": ssd_rows((1, 0.9, 0, 0.25, 0.25, 0.75))}, {"rows": gains})


def test_every_runs_the_model_less_and_moves_the_boxes_on(tmp_path):
    model, summary = save_follower(tmp_path / "m.onnx"), tmp_path / "summary.json"
    frames = raw([np.full((SIDE, 256, 3), 4 * i) for i in range(30)], tmp_path)
    lines = detect(model, "every=3:track=1", frames, "-summary", summary).lines
    assert json.loads(summary.read_text())["filters"][0]["requests"] == 10
    assert [[item["track"] for item in line["objects"]] for line in lines] == [[1]] * 30
    lefts = [line["objects"][0]["box"][0] for line in lines]
    assert lefts[::3] == list(range(0, 120, 12))
    assert lefts[15:] == pytest.approx(range(60, 120, 4), abs=1)
    assert "track" not in detect(model, "every=3", frames).lines[1]["objects"][0]


def test_two_detectors_add_up_and_share_no_id(tmp_path):
    first = save_ssd(tmp_path / "a.onnx", BOX, metadata={"names": "['-', 'cat']"})
    second = save_ssd(tmp_path / "b.onnx", BOX, metadata={"names": '{1: "men\'s é"}'})
    result = run_chain(f"dnn_detect=model={first}:track=1,dnn_detect=model={second}:track=1")
    tracks = {item["label"]: item["track"] for item in result.objects}
    assert tracks == {"cat": 1, "men's é": 1000001}


def test_labels_stay_whole_in_json_and_are_cut_in_side_data(tmp_path):
    label = 'a "quoted" \\ ' + "猫" * 40
    labels = tmp_path / "labels.txt"
    labels.write_text(f"none\r\n{label}  ", encoding="utf-16")
    model = save_ssd(
        tmp_path / "m.onnx", BOX, (7, 0.8, 0, 0, 1, 1), metadata={"names": "['a', 'b']"}
    )
    result = run_chain(f"dnn_detect=model={model}:labels={labels},showinfo")
    assert [item["label"] for item in result.objects] == [label, "7"]
    assert f"label: {label[:29]}," in result.stderr
    assert f"source: {model}" in result.stderr
    assert "class 7, but" in result.stderr


def test_a_missing_label_file_is_named(tmp_path):
    model = save_ssd(tmp_path / "m.onnx", BOX)
    for path in (tmp_path / "missing.txt", tmp_path):
        assert f"labels file {path}" in detect(model, f"labels={path}", status=1).stderr


def test_a_frame_with_no_boxes_has_no_side_data(tmp_path):
    model = save_ssd(tmp_path / "m.onnx", BOX)
    result = run_chain(f"dnn_detect=model={model}:confidence=0.95,showinfo")
    assert result.objects == []
    assert "n:   0" in result.stderr
    assert "bounding boxes" not in result.stderr.lower()
