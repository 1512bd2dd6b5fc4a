"""The README's commands run as written, and the links of every page lead somewhere."""

import re
import shlex

import pytest
from detectors import save_ssd
from media import make, pattern
from models import Net
from support import ROOT, vinfer

README = ROOT / "README.md"
BLOCKS = re.findall(r"```sh\n(.*?)```", README.read_text(), re.DOTALL)
COMMANDS = [shlex.split(line, comments=True) for block in BLOCKS for line in block.splitlines()]


@pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
def test_command(words, tmp_path, monkeypatch):
    if words[0] == "make":
        assert re.search(rf"^ +{' '.join(words)}$", (ROOT / ".ci" / "run").read_text(), re.M)
        return
    make(tmp_path / "in.mp4", *pattern(frames=3))
    Net(channels=3, scale=1).save(tmp_path, name="denoise")
    for name in "faces", "objects":  # a file wins over the catalogue, so nothing is downloaded
        save_ssd(tmp_path / name, (1, 0.9, 0.2, 0.2, 0.8, 0.8))
    monkeypatch.setenv("VINFER_MODEL_MIRROR", tmp_path.as_uri())
    assert words[0] == "vinfer"
    result = vinfer(*words[1:], cwd=tmp_path)
    files = [tmp_path / word for word in words if re.fullmatch(r"\w+\.(mp4|mkv|jsonl)", word)]
    assert all(file.stat().st_size for file in files)
    assert files or result.stdout


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [README, *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name)
def test_links(page):
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)
