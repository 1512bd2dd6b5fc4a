"""Key points, outlines and rotated boxes: from the model, through the chain, and drawn."""

import numpy as np
import pytest
from detectors import CELLS, KINDS, area, run_chain, save_classifier, save_model, source, table
from PIL import Image
from support import vinfer

# In the usual frame, a point (x, y) of a letterboxed input is at (4x, 4y - 64).
NAMES = {"names": "['thing']"}
POSE = NAMES | {"task": "pose", "kpt_shape": "[2, 3]"}
POINTS = [20, 30, 0.75, 44, 34, 0.25]


def columns(*row):
    return table(CELLS, len(row), r7=row).transpose(0, 2, 1)


def planes():
    """The first is positive in a ring and in a smaller square; the second everywhere."""
    values = np.full((1, 2, 16, 16), -1.0)
    values[0, 0, 5:10, 2:7] = values[0, 0, 6:9, 10:13] = values[0, 1] = 1
    values[0, 0, 7, 4] = -1
    return values


MODELS = {
    "pose": ({"y": columns(32, 32, 32, 16, 0.9, *POINTS)}, POSE),
    "pose-suppressed": (
        {"y": table(9, 12, r0=[16, 24, 48, 40, 0.9, 0, *POINTS])},
        POSE | {"args": "{'nms': True}"},
    ),
    "mask": ({"y": columns(32, 32, 60, 28, 0.9, 1, 0), "planes": planes()}, {}),
    "mask-yolov5": (
        {"y": table(3 * CELLS, 8, r5=[32, 32, 60, 28, 1, 0.9, 1, 0]), "planes": planes()},
        {},
    ),
    "mask-suppressed": (
        {"y": table(300, 8, r0=[2, 18, 62, 46, 0.9, 0, 1, 0]), "planes": planes()},
        {},
    ),
    "mask-whole": ({"y": columns(32, 32, 30, 14, 0.9, 0, 1), "planes": planes()}, {}),
    "rotated": ({"y": columns(32, 32, 20, 5, 0.9, np.arctan2(3, 4))}, NAMES | {"task": "obb"}),
    "rotated-suppressed": (
        {"y": table(300, 7, r0=[32, 32, 20, 5, 0.9, 0, np.arctan2(3, 4)])},
        NAMES | {"task": "obb", "end2end": "True"},
    ),
}


def model_of(folder, name):
    outputs, metadata = MODELS[name]
    return save_model(folder / "m.onnx", outputs, metadata=metadata)


def find(folder, name, rest="", frames=1):
    chain = f"dnn_detect=model={model_of(folder, name)}:dnn_backend=onnx{rest}"
    (item,) = run_chain(chain, source(frames=frames)).lines[-1]["objects"]
    return item


def bounds(polygon):
    points = np.reshape(polygon, (-1, 2))
    return [*points.min(0), *points.max(0)]


@pytest.mark.parametrize("name", ["pose", "pose-suppressed"])
def test_key_points(tmp_path, name):
    assert find(tmp_path, name)["keypoints"] == [[80, 56, 0.75], [176, 72, 0.25]]
    assert "keypoints" not in find(tmp_path, name, ":shapes=0")


def test_the_task_can_be_named_where_metadata_is_missing(tmp_path):
    model = save_model(tmp_path / "m.onnx", MODELS["pose"][0])
    assert "`task`" in run_chain(f"dnn_detect=model={model}", status=1).stderr
    assert len(run_chain(f"dnn_detect=model={model}:task=pose").objects[0]["keypoints"]) == 2


def test_yunet_gives_its_landmarks(tmp_path):
    (item,) = run_chain(
        f"dnn_detect=model={save_model(tmp_path / 'm.onnx', KINDS['yunet'].outputs)}"
    ).objects
    assert item["keypoints"] == [[64, 64, 1]] * 5


@pytest.mark.parametrize("name", ["mask", "mask-yolov5", "mask-suppressed"])
def test_each_part_of_a_mask_has_an_outline_and_a_hole_has_none(tmp_path, name):
    ring, square = find(tmp_path, name)["outlines"]
    assert bounds(ring) == [32, 16, 112, 96] and bounds(square) == [160, 32, 208, 80]
    assert area(ring) == 80 * 80 - 4 * 32  # each corner is cut off


def test_a_mask_ends_at_its_box(tmp_path):
    (outline,) = find(tmp_path, "mask-whole")["outlines"]
    assert bounds(outline) == [68, 36, 188, 92] and area(outline) == 120 * 56 and len(outline) <= 12


def test_rfdetr_has_a_plane_for_each_query(tmp_path):
    masks = np.concatenate([planes()[:, :1], -np.ones((1, 2, 16, 16))], 1)
    model = save_model(tmp_path / "m.onnx", KINDS["rfdetr"].outputs | {"masks": masks})
    outlines = run_chain(f"dnn_detect=model={model}:precision=exact").objects[0]["outlines"]
    assert [bounds(each) for each in outlines[:2]] == [[64, 40, 112, 64], [160, 48, 192, 64]]


@pytest.mark.parametrize("name", ["rotated", "rotated-suppressed"])
def test_a_rotated_box_has_corners_and_an_upright_box(tmp_path, name):
    item = find(tmp_path, name)
    assert item["corners"] == [102, 32, 166, 80, 154, 96, 90, 48]
    assert item["box"] == [90, 32, 76, 64]


def test_shapes_follow_the_chain(tmp_path):
    classify = f",dnn_classify=model={save_classifier(tmp_path / 'c.onnx', [0.25, 0.75])}"
    item = find(tmp_path, "pose", f":every=2{classify},crop=100:100:90:10,hflip,scale=200:50", 2)
    assert item["keypoints"] == [[220, 23, 0.75], [28, 31, 0.25]] and item["attributes"]
    assert find(tmp_path, "rotated", ",transpose=cclock_flip")["corners"][:2] == [32, 102]
    assert find(tmp_path, "pose", ",sr=model=fast")["keypoints"][0] == [160, 112, 0.75]
    (outline,) = find(tmp_path, "mask", ",crop=80:128:60:0")["outlines"]
    assert bounds(outline) == [0, 16, 52, 96] and area(outline) == 52 * 80 - 2 * 32


@pytest.mark.parametrize(
    ("name", "painted", "bare"),
    [
        ("pose", (80, 56), (176, 72)),
        ("mask", (60, 70), (136, 60)),
        ("rotated", (134, 56), (165, 33)),
    ],
)
def test_shapes_are_drawn(tmp_path, name, painted, bare):
    output = tmp_path / "out.png"
    vinfer("detect", *source("black"), "--model", model_of(tmp_path, name), "--draw", output)
    picture = Image.open(output).convert("L")
    assert picture.getpixel(painted) > 40 and picture.getpixel(bare) == 0
