"""--csv and --mot."""

import csv
import os

import pytest
from detectors import parse, save_classifier, save_ssd, source
from support import ffmpeg, vinfer

BOXES = (0, 0.9, 0.25, 0.5, 0.75, 0.875), (1, 0.75, 0, 0, 0.125, 0.25)


@pytest.fixture
def detect(tmp_path):
    names = str(['=HYPERLINK("x","y")', "a, é\nb"])
    model = save_ssd(tmp_path / "m.onnx", *BOXES, metadata={"names": names})
    return lambda *more, **options: vinfer("detect", "--model", model, *more, **options)


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_csv_has_a_row_for_each_object_and_labels_stay_text(tmp_path, detect):
    classify = ["--classify", save_classifier(tmp_path / "c.onnx", [0.25, 0.75])] * 2
    assert not detect(*source(frames=2), "--csv", tmp_path / "out.csv", "--track", *classify).stdout
    rows = rows_of(tmp_path / "out.csv")
    assert [row["label"] for row in rows] == ['\'=HYPERLINK("x","y")', "a, é\nb"] * 2
    del rows[2]["label"]
    assert rows[2] == {
        **{"frame": "1", "time": "0.1", "file": "", "track": "1", "class": "0", "score": "0.9"},
        **{"x": "64", "y": "64", "width": "128", "height": "48"},
        **{"attributes": "1|1", "attribute_scores": "0.75|0.75"},
    }


def test_mot_counts_from_one_and_has_tracks(detect):
    text = detect(*source(frames=2), "--mot", "-", "--classes", "0").stdout.decode()
    assert text == "1,1,65,65,128,48,0.9,-1,-1,-1\n2,1,65,65,128,48,0.9,-1,-1,-1\n"


def test_a_folder_gives_one_table_with_the_files_names(tmp_path, detect):
    folder = tmp_path / "in"
    folder.mkdir()
    for name in "-a,b.png", os.fsdecode(b"caf\xe9.png"):
        ffmpeg(*source(), folder / name)
    result = detect(folder, "--csv", tmp_path / "out.csv", "--json", "-", "--classes", "0")
    assert [line["file"] for line in parse(result.stdout)] == ["-a,b.png", "caf\ufffd.png"]
    assert [row["file"] for row in rows_of(tmp_path / "out.csv")] == ["'-a,b.png", "caf\ufffd.png"]
    assert "sequence" in detect(folder, "--mot", "-", status=2).stderr


@pytest.mark.parametrize("flag", ["--csv", "--mot"])
def test_no_table_replaces_the_input_or_another_report(tmp_path, detect, flag):
    picture = tmp_path / "in.png"
    ffmpeg(*source(), picture)
    before = picture.read_bytes()
    detect(picture, flag, picture, status=1)
    detect(picture, flag, tmp_path / "same", "--json", tmp_path / "same", status=2)
    assert picture.read_bytes() == before
