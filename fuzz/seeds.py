"""seeds.py TARGET FOLDER: writes a target's starting inputs, which are the files of corpus/TARGET
and, for the targets that take models, the networks of the tests."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "tests"))

# In the order of the first byte of the `plan` target's input.
FORMS = {"ir": "ir", "onnx": "onnx", "tensorflow": "pb"}


def models(form: str) -> Iterator[tuple[str, bytes]]:
    from networks import WRITERS, save_network

    with tempfile.TemporaryDirectory() as folder:
        for block in WRITERS[form].BLOCKS:
            path = save_network(Path(folder) / block, form, [block], channels=[2])
            weights = b"\0" + path.with_suffix(".bin").read_bytes() if form == "ir" else b""
            yield path.name, path.read_bytes() + weights


def generated(target: str) -> Iterator[tuple[str, bytes]]:
    if target in FORMS:
        yield from models(FORMS[target])
    elif target == "plan":
        for number, form in enumerate(FORMS.values()):
            for index, (name, data) in enumerate(models(form)):
                yield name, bytes([number, 11, 23, index % 256]) + data


def write(target: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for path in (HERE / "corpus" / target).glob("*"):
        shutil.copy(path, folder)
    for name, data in generated(target):
        (folder / name).write_bytes(data)


if __name__ == "__main__":
    write(sys.argv[1], Path(sys.argv[2]))
