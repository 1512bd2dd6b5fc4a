"""Generated detectors and classifiers with known outputs, and ways to run them."""

import json
from dataclasses import dataclass, field

import numpy as np
from models import save_onnx
from support import vinfer

SIDE = 64  # of a generated model's input
CELLS = 8 * 8 + 4 * 4 + 2 * 2  # in its grids of strides 8, 16 and 32


def save_model(path, outputs, gains=None, at=(0, 0, 0), size=(SIDE, SIDE), metadata=None):
    """Each output is `outputs[name] + gains[name] * input[at]`, with `at` as (channel, y, x).
    Arrays are shaped for a batch of one. A `size` of None is open."""
    nodes = [("Slice", ["x", "start", "end", "axes"], ["sample"])]
    constants = {"start": at, "end": np.add(at, 1), "axes": [1, 2, 3]}
    declared = {}
    for name, values in outputs.items():
        values = np.asarray(values)
        dtype = np.float32 if values.dtype == np.float64 else values.dtype
        code = {"float32": 1, "int64": 7, "float16": 10}[np.dtype(dtype).name]
        constants[f"{name}.shape"] = [-1] + [1] * (values.ndim - 1)
        constants[f"{name}.gain"] = np.float32((gains or {}).get(name, np.zeros(values.shape)))
        constants[f"{name}.base"] = np.float32(values)
        nodes += [
            ("Reshape", ["sample", f"{name}.shape"], [f"{name}.0"]),
            ("Mul", [f"{name}.0", f"{name}.gain"], [f"{name}.1"]),
            ("Add", [f"{name}.1", f"{name}.base"], [f"{name}.2"]),
            ("Cast", [f"{name}.2"], [name], {"to": code}),
        ]
        declared[name] = (dtype, [None, *values.shape[1:]])
    width, height = size or (None, None)
    inputs = {"x": ("float32", [None, 3, height, width])}
    return save_onnx(path, nodes, inputs, declared, constants, metadata)


def ssd_rows(*boxes):
    """From (class, score, x0, y0, x1, y1)."""
    return np.array([[[[0, *box] for box in boxes]]], float)


def save_ssd(path, *boxes, **options):
    return save_model(path, {"rows": ssd_rows(*boxes)}, **options)


def save_classifier(path, values, gains=None, **options):
    """Its input is 8 by 8; `gains` weigh the first channel near the middle."""
    gains = None if gains is None else {"y": np.array([gains], float)}
    options = {"at": (0, 4, 4), "size": (8, 8)} | options
    return save_model(path, {"y": np.array([values], float)}, gains, **options)


def table(rows, columns, **filled):
    """[1, rows, columns] of zeros, but for `r3=[...]`."""
    values = np.zeros((1, rows, columns))
    for name, row in filled.items():
        values[0, int(name[1:])] = row
    return values


@dataclass
class Kind:
    """A model of one type, and what it finds in a 256x128 frame, as (class, score, box)."""

    outputs: dict
    expected: list
    options: str = ""
    automatic: bool = True
    metadata: dict = field(default_factory=dict)


def _grid(height, width, anchors, cell, anchor, fields, rest=0.0):
    values = np.full((1, anchors, 7, height, width), rest)
    values[0, anchor, :, cell[1], cell[0]] = fields
    return values.reshape(1, anchors * 7, height, width)


def _yunet():
    outputs = {
        f"{part}_{stride}": np.zeros((1, (SIDE // stride) ** 2, columns))
        for part, columns in {"cls": 1, "obj": 1, "bbox": 4, "kps": 10}.items()
        for stride in (8, 16, 32)
    }
    outputs["cls_16"][0, 5], outputs["obj_16"][0, 5] = 0.81, 1.2
    outputs["bbox_16"][0, 5] = [0.5, 0, 0, np.log(0.5)]
    return outputs


LN2, LN3 = np.log(2), np.log(3)
_V3 = {
    "coarse": _grid(2, 2, 2, (1, 0), 1, [0.5, 0.5, 0, LN2, 0.9, 0.1, 1]),
    "fine": _grid(4, 4, 1, (1, 2), 0, [0.5, 0.5, 0, 0, 0.8, 1, 0]),
}
_V3_FOUND = [(1, 0.9, [160, 16, 64, 32]), (0, 0.8, [80, 76, 32, 8])]
_V3_OPTIONS = "nb_classes=2:anchors=30&30&16&8&8&4"
_V5 = table(3 * CELLS, 7, r7=[32, 32, 16, 8, 0.9, 0.1, 1], r9=[33, 32, 16, 8, 0.8, 0, 1])
_V8 = table(CELLS, 6, r7=[32, 32, 16, 8, 0.1, 0.9], r9=[33, 32, 16, 8, 0, 0.8])
_CENTRED = [(1, 0.9, [96, 48, 64, 32])]
_STRETCHED = [(2, 0.75, [64, 16, 128, 48])]
_NAMES = {"names": "{0: 'a', 1: 'b'}"}
_CENTRE = [0.5, 0.3125, 0.5, 0.375]  # of the stretched box, with its size, in fractions
_QUERIES = np.array([[_CENTRE, [0.5, 0.5, 1, 1], [0.5, 0.5, 1, 1]]])
_SIGMOIDS = np.array([[[-6, -6, LN3], [-6, -5, -6], [-5, -6, -6]]])
_LISTS = {"labels": np.array([[2, 0]], np.int64), "scores": np.array([[0.75, 0.01]])}
_CORNERS = np.array([[[16.0, 8, 48, 32], [0, 0, 64, 64]]])

# Named for their model_type, up to any "-".
KINDS = {
    "ssd": Kind(
        {
            "rows": np.array(
                [[[[0, 2, 0.75, 0.25, 0.125, 0.75, 0.5], [-1] * 7, [0, 1, 0.9, 0, 0, 1, 1]]]]
            )
        },
        _STRETCHED,
    ),
    "ssd-two": Kind(
        {
            "labels": np.array([[2, -1]], np.int64),
            "boxes": np.array([[[16, 8, 48, 32, 0.75], [0, 0, 9, 9, 0.9]]], np.float16),
        },
        _STRETCHED,
    ),
    "ssd-four": Kind(
        {
            "detection_boxes": np.array([[[0.125, 0.25, 0.5, 0.75], [0, 0, 1, 1]]]),
            "detection_classes": np.array([[2.0, 1]]),
            "detection_scores": np.array([[0.75, 0.9]]),
            "num_detections": np.array([1.0]),
        },
        _STRETCHED,
    ),
    "yolo": Kind(
        {"y": _grid(2, 4, 2, (2, 1), 1, [0.5, 0.5, 0, -LN2, 0.9, 0.1, 1]).reshape(1, -1)},
        [(1, 0.9, [128, 80, 64, 32])],
        "cell_w=4:cell_h=2:nb_classes=2:anchors=3&3&1&1",
        automatic=False,
    ),
    "yolov3": Kind(_V3, _V3_FOUND, _V3_OPTIONS, automatic=False),
    "yolov3-nhwc": Kind(
        {name: values.transpose(0, 2, 3, 1) for name, values in _V3.items()},
        _V3_FOUND,
        _V3_OPTIONS,
        automatic=False,
    ),
    # Every class logit is negative, and the second is the best.
    "yolov4": Kind(
        {"y": _grid(2, 2, 1, (1, 0), 0, [0, 0, 0, LN2, 20, -5, -LN3], rest=-20.0)},
        [(1, 0.25, [160, 16, 64, 32])],
        "nb_classes=2:anchors=16&8:confidence=0.2",
        automatic=False,
    ),
    "yolov5": Kind({"y": _V5}, _CENTRED),
    "yolov8": Kind({"y": _V8.transpose(0, 2, 1)}, _CENTRED),
    "yolov8-pose": Kind(
        {"y": np.concatenate([_V8, np.full((1, CELLS, 3), 40)], 2).transpose(0, 2, 1)},
        _CENTRED,
        metadata={"task": "pose", "names": "{0: 'a', 1: 'b'}"},
    ),
    "end2end": Kind(
        {"y": table(300, 6, r0=[24, 28, 40, 36, 0.9, 1], r1=[25, 28, 41, 36, 0.8, 1])},
        [*_CENTRED, (1, 0.8, [100, 48, 64, 32])],
    ),
    "yolox": Kind(
        {"y": table(CELLS, 7, r69=[0.5, 0, 0, -LN2, 0.9, 0.1, 1])}, [(1, 0.9, [64, 48, 64, 32])]
    ),
    "yunet": Kind(_yunet(), [(0, 0.9, [64, 48, 64, 32])]),
    "detr": Kind(
        {
            "logits": np.array([[[-30, -30, LN3, 0], [0, 0, 0, 9]]]),
            "pred_boxes": np.array([[[0.5, 0.3125, 0.5, 0.375], [0.5, 0.5, 1, 1]]]),
        },
        _STRETCHED,
    ),
    "yolov8-transposed": Kind({"y": _V8}, _CENTRED),
    "yolov5-yolov6": Kind(
        {"y": np.insert(_V8 + [0, 0, 1, 1, 0, 0] * (_V8 == 0), 4, 1, 2)}, _CENTRED
    ),
    "yolox-decoded": Kind(
        {"y": table(CELLS, 7, r69=[24, 16, 16, 8, 0.9, 0.1, 1])}, [(1, 0.9, [64, 48, 64, 32])]
    ),
    "end2end-suppressed": Kind(
        {"y": table(20, 6, r0=[24, 28, 40, 36, 0.9, 1])},
        _CENTRED,
        metadata={"args": "{'nms': True}", "end2end": "False"},
    ),
    "end2end-flat": Kind({"y": np.array([[0, 24, 28, 40, 36, 1, 0.9]])}, _CENTRED),
    "rtdetr": Kind(_LISTS | {"boxes": _CORNERS}, _STRETCHED),
    "rtdetr-fractions": Kind(_LISTS | {"boxes": _CORNERS / SIDE}, _STRETCHED),
    "rtdetr-logits": Kind({"logits": _SIGMOIDS, "pred_boxes": _QUERIES}, _STRETCHED),
    "rtdetr-ranked": Kind({"y": table(300, 6, r0=[*_CENTRE, 0.75, 2])}, _STRETCHED),
    "rtdetr-scores": Kind({"y": table(300, 7, r9=[*_CENTRE, 0.1, 0.1, 0.75])}, _STRETCHED),
    "rtdetr-two-classes": Kind(
        {"y": table(100, 6, r9=[*_CENTRE, 0.1, 0.75])},
        [(1, *_STRETCHED[0][1:])],
        metadata=_NAMES | {"description": "Ultralytics rtdetr-l model trained on two.yaml"},
    ),
    "rfdetr": Kind({"dets": _QUERIES, "labels": _SIGMOIDS}, _STRETCHED),
    "yolonas": Kind(
        {
            "a": table(CELLS, 4, r7=[24, 28, 40, 36], r9=[25, 28, 41, 36]),
            "b": table(CELLS, 2, r7=[0.1, 0.9], r9=[0, 0.8]),
        },
        _CENTRED,
    ),
    "yolonas-batch": Kind(
        {
            "graph2_num_predictions": np.array([[1]], np.int64),
            "graph2_pred_boxes": np.array([[[24.0, 28, 40, 36], [0, 0, 9, 9]]]),
            "graph2_pred_scores": np.array([[0.9, 0.9]]),
            "graph2_pred_classes": np.array([[1, 0]], np.int64),
        },
        _CENTRED,
    ),
    "yolonas-flat": Kind({"y": np.array([[0, 24, 28, 40, 36, 0.9, 1]])}, _CENTRED),
}


def parse(output):
    return [json.loads(line) for line in output.splitlines()]


def source(colour="gray", size="256x128", frames=1):
    """Arguments for an input of one colour."""
    graph = f"color={colour}:size={size}:rate=10:duration={frames / 10},format=rgb24"
    return ["-f", "lavfi", "-i", graph]


def raw(pictures, folder):
    """Arguments for an input of these RGB pictures."""
    pictures = np.asarray(pictures, np.uint8)
    (folder / "in.rgb").write_bytes(pictures.tobytes())
    size = f"{pictures.shape[2]}x{pictures.shape[1]}"
    return [
        "-f",
        "rawvideo",
        "-pixel_format",
        "rgb24",
        "-video_size",
        size,
        "-i",
        folder / "in.rgb",
    ]


def run_chain(chain, arguments=None, *more, **options):
    """The result has the parsed JSON Lines as `lines`, and the first frame's as `objects`."""
    output = ["-detections", "-", "-f", "null", "/dev/null"]
    result = vinfer(*(arguments or source()), "-vf", chain, *more, *output, **options)
    result.lines = parse(result.stdout)
    result.objects = result.lines[0]["objects"] if result.lines else None
    return result


def found(objects):
    return [(item["class"], round(item["score"], 2), item["box"]) for item in objects]


def overlap(a, b):
    width = min(a[0] + a[2], b[0] + b[2]) - max(a[0], b[0])
    height = min(a[1] + a[3], b[1] + b[3]) - max(a[1], b[1])
    shared = max(width, 0) * max(height, 0)
    return shared / (a[2] * a[3] + b[2] * b[3] - shared)


def area(polygon):
    """Of [x, y, x, y, ...]."""
    x, y = np.reshape(polygon, (-1, 2)).T
    return abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
