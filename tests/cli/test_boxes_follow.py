"""Boxes stay on their objects through the filters that come after a detector."""

import numpy as np
import pytest
from detectors import parse, raw, run_chain, save_ssd
from models import Net
from support import vinfer

X, Y, WIDTH, HEIGHT = 16, 8, 32, 24  # of a white object in a black frame of 128x64


@pytest.fixture
def scene(tmp_path):
    picture = np.zeros((1, 64, 128, 3))
    picture[:, Y : Y + HEIGHT, X : X + WIDTH] = 255
    box = (1, 0.9, X / 128, Y / 64, (X + WIDTH) / 128, (Y + HEIGHT) / 64)
    model = save_ssd(tmp_path / "m.onnx", box, metadata={"names": f"['-', '{'n' * 99}']"})
    return raw(picture, tmp_path), f"dnn_detect=model={model}:dnn_backend=onnx:track=1"


def bounds(mask):
    rows, columns = np.nonzero(mask)
    return [columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1]


def result_of(tmp_path, frames, chain, *more):
    """The first line of JSON, and the picture."""
    output = ["-detections", "-", "-pix_fmt", "rgb24", "-f", "rawvideo", tmp_path / "out.rgb"]
    (line,) = parse(vinfer(*frames, "-vf", chain, *more, *output).stdout)
    picture = np.fromfile(tmp_path / "out.rgb", np.uint8)
    return line, picture.reshape(line["height"], line["width"], 3)


@pytest.mark.parametrize(
    "filters",
    [
        "negate,negate",
        "scale=256:32",
        "scale=iw/2:-1,format=yuv420p,scale=iw*3:-1",
        "crop=64:40:24:4",
        "format=yuv420p,crop=100:50:7:5",
        "format=yuv420p,crop=100:50:7:5:exact=1",
        "crop=iw-20:ih-10",
        "crop=100:50:y*2:3",
        "format=yuv420p,pad=200:100:(ow-iw)/2+1:7",
        "pad=200:100:-1:-1",
        "setsar=1,pad=aspect=1:y=oh-ih",
        "hflip",
        "vflip,hflip",
        *[f"transpose={direction}" for direction in range(4)],
        "transpose=clock:landscape",
        "hflip,showinfo,scale=64:64,crop=60:60:0:0",
        "split[a][b];[a]vflip[c];[b]scale=2:2,drawbox=t=fill[d];[c][d]overlay",
    ],
)
def test_the_box_is_where_the_object_is(tmp_path, scene, filters):
    frames, detector = scene
    line, picture = result_of(tmp_path, frames, f"{detector},{filters}")
    (item,) = line["objects"]
    assert item["box"] == bounds(picture[..., 1] > 127)
    assert (item["label"], item["class"], item["track"]) == ("n" * 99, 1, 1)


def test_the_output_size_counts_too(tmp_path, scene):
    line, picture = result_of(tmp_path, *scene, "-s", "64x128")
    assert line["objects"][0]["box"] == bounds(picture[..., 1] > 127)


def test_an_upscale(tmp_path, scene):
    frames, detector = scene
    model = Net(channels=3, scale=2).save(tmp_path, "onnx")
    (item,) = run_chain(f"{detector},dnn_processing=model={model}", frames).objects
    assert (item["box"], item["label"]) == ([2 * X, 2 * Y, 2 * WIDTH, 2 * HEIGHT], "n" * 99)


def test_ffmpegs_filters_read_the_moved_boxes(tmp_path, scene):
    frames, detector = scene
    draw = "drawbox=box_source=side_data_detection_bboxes:color=red:t=fill"
    _, picture = result_of(tmp_path, frames, f"{detector},scale=256:128,hflip,{draw}")
    assert bounds(picture[..., 0] > 127) == [256 - 2 * (X + WIDTH), 2 * Y, 2 * WIDTH, 2 * HEIGHT]
    assert not (picture[..., 1] > 127).any()


def test_a_box_outside_a_crop_is_gone(scene):
    frames, detector = scene
    assert run_chain(f"{detector},crop=32:32:96:0", frames).objects == []


@pytest.mark.parametrize("filters", ["rotate=1", "crop=64:64:n:0", "hflip=enable=n", "tile=2x1"])
def test_boxes_that_cannot_follow_are_dropped_with_a_notice(scene, filters):
    frames, detector = scene
    result = run_chain(f"{detector},{filters}", frames)
    assert result.objects == []
    assert f"cannot follow what {filters.split('=')[0]} does" in result.stderr


def test_a_filter_that_makes_new_frames_is_said_to_drop_the_boxes(scene):
    frames, detector = scene
    assert "what tmix does" in run_chain(f"{detector},tmix", frames).stderr
