"""Published detectors and classifiers on photographs and video."""

import os

import numpy as np
import pytest
from detectors import area, overlap, parse, run_chain
from support import DATA, needs_data, vinfer

pytestmark = needs_data

DETECT, CLASSIFY = DATA / "models" / "detect", DATA / "models" / "classify"
ASTRONAUT, COFFEE = (["-i", DATA / "images" / name] for name in ("astronaut.png", "coffee.png"))
DOG = ["-i", DATA / "media" / "dog.mp4", "-frames:v", "1"]
PEOPLE = DATA / "media" / "people.mp4"
FACES = f"model={DETECT}/face-detection-retail-0004.xml:labels={DETECT}/face.label"
PERSONS = f"model={DETECT}/person-detection-retail-0013.xml:labels={DETECT}/person.label"
YOLOX = f"model={DETECT}/yolox_nano.onnx:labels={DETECT}/coco.names"
EMOTIONS = f"model={CLASSIFY}/emotions-recognition-retail-0003.xml:labels={CLASSIFY}/emotions.label"


def best(objects, label):
    return max((item for item in objects if item["label"] == label), key=lambda item: item["score"])


@pytest.mark.parametrize(
    ("options", "frames", "label", "score", "box"),
    [
        (FACES, ASTRONAUT, "face", 1.0, [180, 56, 90, 122]),
        (PERSONS, ["-ss", "8", "-i", PEOPLE], "person", 0.88, [389, 16, 129, 378]),
        (YOLOX, COFFEE, "cup", 0.9, [162, 16, 259, 278]),
        (f"{YOLOX}:dnn_backend=onnx", COFFEE, "cup", 0.9, [162, 16, 259, 278]),
        (f"model={DETECT}/yolov8n_int8.onnx", COFFEE, "cup", 0.84, [170, 19, 250, 298]),
        (f"model={DETECT}/yolov5n_fp16.onnx", COFFEE, "cup", 0.7, [171, 20, 247, 258]),
        (f"model={DETECT}/yunet_n_dynamic.onnx", ASTRONAUT, "face", 0.94, [178, 65, 91, 111]),
    ],
    ids=["face", "person", "yolox", "yolox-onnx", "yolov8", "yolov5", "yunet"],
)
def test_detectors_need_no_type_and_no_layout(options, frames, label, score, box):
    item = best(run_chain(f"dnn_detect={options}", frames, "-frames:v", "1").objects, label)
    assert overlap(item["box"], box) >= 0.85
    assert item["score"] == pytest.approx(score, abs=0.08)


@pytest.mark.parametrize("name", ["deimv2_hgnetv2_atto_coco", "deimv2_atto_raw_logits_boxes"])
def test_deim(name):
    objects = run_chain(f"dnn_detect=model={DETECT / name}.onnx", DOG).objects
    assert overlap(best(objects, "0")["box"], [228, 214, 234, 342]) >= 0.85
    assert overlap(best(objects, "16")["box"], [478, 386, 223, 165]) >= 0.85


def test_pose_mask_and_rotated_box():
    def find(task, frames, label):
        model = DETECT / f"yolov8n-{task}-uint8.onnx"
        objects = run_chain(f"dnn_detect=model={model}", frames).objects
        return [item for item in objects if item["label"] == label]

    assert find("pose", DOG, "person")[0]["keypoints"][0][:2] == pytest.approx([434, 273], abs=4)
    mask = sum(map(area, find("seg", DOG, "person")[0]["outlines"]))
    assert mask == pytest.approx(42900, rel=0.03)
    ships = find("obb", ["-i", DATA / "images" / "harbour.jpg"], "ship")
    corners = [np.reshape(ship["corners"], (4, 2)) for ship in ships]
    (ship,) = (each for each in corners if abs(each.mean(0) - [1176, 1248]).max() < 3)
    side = ship[1] - ship[0]
    assert np.arctan2(side[1], side[0]) == pytest.approx(0.75, abs=0.05)
    assert area(ship.ravel()) == pytest.approx(13 * 48, rel=0.15)


def test_a_face_with_two_classifiers():
    gender = f"model={CLASSIFY}/age-gender-recognition-retail-0013.xml:output=prob"
    chain = f"dnn_detect={FACES},dnn_classify={EMOTIONS},dnn_classify={gender}"
    (face,) = run_chain(f"{chain}:labels={CLASSIFY}/gender.label", ASTRONAUT).objects
    assert [each["label"] for each in face["attributes"]] == ["happy", "female"]


def test_a_whole_frame():
    options = f"model={CLASSIFY}/shufflenet-v2-12-int8.onnx:labels={CLASSIFY}/imagenet_synset.txt"
    options += ":mean=123.675|116.28|103.53:scale=58.395|57.12|57.375"
    (item,) = run_chain(f"dnn_classify={options}", COFFEE).objects
    assert item["class"] == 967 and "espresso" in item["label"]


def test_batches_change_nothing():
    def lines(options):
        options += ":precision=exact:confidence=0.2"
        chain = f"dnn_detect={FACES}:{options},dnn_classify={EMOTIONS}:{options}"
        return run_chain(chain, ["-ss", "7", "-t", "0.7", "-i", PEOPLE]).lines

    alone = lines("async=0")
    assert any(item["attributes"] for line in alone for item in line["objects"])
    assert lines("batch_size=4:nireq=2") == alone


@pytest.mark.parametrize("every", [1, 4])
def test_a_person_keeps_one_id(every):
    model = DETECT / "person-detection-retail-0013.xml"
    result = vinfer("detect", PEOPLE, "--model", model, "--track", "--every", every, "-t", "20")
    tracks = [item["track"] for line in parse(result.stdout) for item in line["objects"]]
    assert len(tracks) > 100
    assert set(tracks) == {1}


@pytest.mark.skipif("VINFER_TEST_DETR" not in os.environ, reason="see tests/export_detr.py")
def test_detr():
    objects = run_chain(f"dnn_detect=model={os.environ['VINFER_TEST_DETR']}", COFFEE).objects
    assert overlap(best(objects, "cup")["box"], [170, 19, 240, 280]) >= 0.85
