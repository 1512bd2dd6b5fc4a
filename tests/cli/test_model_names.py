"""Models by name: built in, or fetched from a server of the test's own on the loopback address."""

import hashlib
import http.server
import json
import os
import pty
import re
import shutil
import signal
import subprocess
import threading
from pathlib import Path

import pytest
from backends import largest_error, require, run_chain
from detectors import save_ssd
from media import make, pattern
from models import Net, noise
from support import DATA, ROOT, VINFER, needs_data, vinfer

FRAMES = noise(2, 12, 10)
NET = Net()
EXPECTED = [NET.apply(frame) for frame in FRAMES]
PATIENCE = 300  # seconds, for an event that is sure to come


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        mirror = self.server.mirror
        mirror.requests.append(self.path)
        body = mirror.files.get(self.path.rpartition("/")[2])
        if body is None:
            self.send_error(404)
            return
        if not self.path.startswith("/moved/"):  # as the hosts of models do
            self.send_response(302)
            self.send_header("Location", f"/moved{self.path}")
            self.end_headers()
            return
        self.send_response(200)
        if mirror.declares_length:
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2])
        mirror.is_half_sent.set()
        assert mirror.may_finish.wait(PATIENCE)
        if not mirror.cuts_off:
            self.wfile.write(body[len(body) // 2 :])

    def log_message(self, *_):
        pass


class Mirror:
    """A server, and an environment with a cache and a catalogue in which it stands for any host."""

    def __init__(self, folder):
        self.files, self.requests = {}, []
        self.declares_length, self.cuts_off = True, False
        self.is_half_sent, self.may_finish = threading.Event(), threading.Event()
        self.may_finish.set()
        self.server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.mirror = self
        self.server.handle_error = lambda *_: None  # some tests hang up
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        self.address = f"http://127.0.0.1:{self.server.server_port}"
        self.catalogue, self.cache = folder / "catalogue.yml", folder / "the cache"
        self.catalogue.touch()
        self.env = os.environ | {
            "VINFER_MODEL_MIRROR": self.address,
            "VINFER_CATALOGUE": str(self.catalogue),
            "XDG_CACHE_HOME": str(self.cache),
            "no_proxy": "*",
        }

    def offer(self, name, path, **more):
        content = self.files[f"{name}.onnx"] = path.read_bytes()
        keys = {"url": f"https://models.invalid/a/{name}.onnx", "size": len(content)}
        keys |= {"sha256": hashlib.sha256(content).hexdigest()} | more
        with self.catalogue.open("a") as file:
            file.write(f"{name}: {json.dumps(keys)}\n")

    def cached(self):
        return [path for path in self.cache.rglob("*") if path.is_file()]

    def start(self, *words, **options):
        options.setdefault("stderr", subprocess.PIPE)
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
        return subprocess.Popen([VINFER, *words], env=self.env, **quiet, **options)


@pytest.fixture
def mirror(tmp_path):
    mirror = Mirror(tmp_path)
    mirror.offer("double", NET.save(tmp_path))
    yield mirror
    mirror.may_finish.set()
    mirror.server.shutdown()
    mirror.server.server_close()


def double(mirror, **options):
    return run_chain("dnn_processing=model=double", FRAMES, env=mirror.env, **options)


def listing(mirror, *more):
    models = json.loads(vinfer("models", "--json", *more, env=mirror.env).stdout)["models"]
    return {model["name"]: model for model in models}


def test_the_list(mirror):
    models = listing(mirror)
    built_in = [name for name in models if models[name]["built_in"]]
    assert built_in == ["restore", "standard", "fast", "best"]
    for name in built_in:
        assert models[name]["size"] == (ROOT / "train" / "models" / f"{name}.onnx").stat().st_size
    for model in models["faces"], models["objects"]:
        assert model["licence"] == "Apache-2.0" and model["source"] and not model["cached"]
        assert re.fullmatch(rf"{mirror.address}/\S+/[0-9a-f]{{40}}/\S+\.onnx", model["url"])
    table = vinfer("models", env=mirror.env).stdout.decode()
    assert re.search(r"^faces +dnn_detect +Apache-2.0 +0.3 MB to fetch +YuNet", table, re.M)
    assert not mirror.requests and not mirror.cache.exists()


@pytest.mark.parametrize(("ending", "path"), [("", "/a"), ("/", "/a"), ("/hub/", "/hub/a")])
def test_a_model_is_fetched_once(mirror, ending, path):
    mirror.env["VINFER_MODEL_MIRROR"] += ending
    first, second = double(mirror), double(mirror)
    assert largest_error(first, EXPECTED) <= 1 and second.stdout == first.stdout
    assert "fetching the model 'double'" in first.stderr and not second.stderr
    assert mirror.requests == [f"{path}/double.onnx", f"/moved{path}/double.onnx"]
    entry = listing(mirror)["double"]
    assert entry["cached"] and mirror.cached() == [Path(entry["path"])]


@pytest.mark.parametrize("name", ["double", "fast", "restore"])
def test_a_name_works_wherever_a_file_does(mirror, tmp_path, name):
    make(tmp_path / "in.mkv", *pattern(frames=2), "-c:v", "ffv1")
    file = NET.save(tmp_path) if name == "double" else ROOT / "train" / "models" / f"{name}.onnx"

    def results(model):
        def ask(*words):
            return vinfer(*words, env=mirror.env, cwd=tmp_path).stdout

        native = ["--option", "dnn_backend=native"]
        vinfer_upscale = ["upscale", "in.mkv", "out.y4m", "--model", model, "--resume", "-y"]
        ask(*vinfer_upscale)
        return (
            ask("-i", "in.mkv", "-vf", f"dnn_processing=model={model}", "-f", "rawvideo", "-"),
            json.loads(ask("inspect", model, "--json", *native))["signature"],
            (tmp_path / "out.y4m").read_bytes(),
        )

    assert results(name) == results(file)


@pytest.mark.parametrize(
    ("name", "filter_", "wins"),
    [
        ("double", "dnn_processing", True),
        ("faces", "dnn_processing", True),
        ("fast", "dnn_processing", True),
        ("best", "sr", True),
        ("fast", "sr", False),
    ],
)
def test_a_file_wins_over_the_names_that_are_new(mirror, tmp_path, name, filter_, wins):
    net = Net(scale=3)
    net.save(tmp_path, name="other").rename(tmp_path / name)
    result = run_chain(f"{filter_}=model={name}", FRAMES, env=mirror.env, cwd=tmp_path)
    assert len(result.stdout) == FRAMES.size * (9 if wins else 4) and not mirror.requests


def test_a_folder_does_not(mirror, tmp_path):
    (tmp_path / "double").mkdir()
    assert largest_error(double(mirror, cwd=tmp_path), EXPECTED) <= 1


def spoil(content):
    return content[:-1] + bytes([content[-1] ^ 1])


@pytest.mark.parametrize(
    ("change", "declares_length", "cuts_off", "words"),
    [
        (bytes, True, True, "cut off"),
        (bytes, False, True, "cut off"),
        (spoil, True, False, "checksum"),
        (lambda content: content * 9, False, False, "longer"),
        (lambda content: None, True, False, "404"),
    ],
)
def test_a_bad_download_is_never_used(mirror, change, declares_length, cuts_off, words):
    good = mirror.files["double.onnx"]
    mirror.files["double.onnx"] = change(good)
    mirror.declares_length, mirror.cuts_off = declares_length, cuts_off
    result = double(mirror, status=1)
    assert words in result.stderr and not result.stdout and not mirror.cached()
    mirror.files["double.onnx"], mirror.cuts_off = good, False
    assert largest_error(double(mirror), EXPECTED) <= 1


def test_offline_the_error_gives_the_address_and_the_place(mirror):
    content = mirror.files.pop("double.onnx")
    url, place = re.search(
        r"Download (\S+) and save it as (.*)", double(mirror, status=1).stderr
    ).groups()
    assert url == f"{mirror.address}/a/double.onnx"
    Path(place).write_bytes(spoil(content))
    assert "The file that is there does not match" in double(mirror, status=1).stderr
    Path(place).write_bytes(content)
    assert largest_error(double(mirror), EXPECTED) <= 1


def test_a_damaged_cache_is_mended(mirror):
    (place,) = [Path(listing(mirror, "--fetch", "double")["double"]["path"])]
    place.write_bytes(spoil(place.read_bytes()))
    assert not listing(mirror)["double"]["cached"]
    assert largest_error(double(mirror), EXPECTED) <= 1
    assert place.read_bytes() == mirror.files["double.onnx"]


def test_a_cache_that_cannot_be_written_stops_only_fetch(mirror):
    mirror.cache.write_text("a file")
    result = double(mirror)
    assert largest_error(result, EXPECTED) <= 1 and "warning: " in result.stderr
    failure = vinfer("models", "--fetch", "double", env=mirror.env, status=1)
    assert "XDG_CACHE_HOME" in failure.stderr


def read_until(terminal, words):
    seen = b""
    while words not in seen:
        seen += os.read(terminal, 4096)


def test_two_processes_share_one_download_and_show_its_progress(mirror):
    mirror.may_finish.clear()
    terminals, processes = [], []
    for shown in b"] 50%" if len(mirror.files["double.onnx"]) % 2 == 0 else b"] 49%", b"] 0%":
        terminal, end = pty.openpty()
        processes.append(mirror.start("models", "--fetch", "double", stderr=end))
        os.close(end)
        terminals.append(terminal)
        read_until(terminal, shown)
    mirror.may_finish.set()
    assert [process.wait(PATIENCE) for process in processes] == [0, 0]
    assert len(mirror.requests) == 2 and len(mirror.cached()) == 1  # one was redirected
    for terminal in terminals:
        os.close(terminal)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_download_that_is_stopped_leaves_nothing(mirror, number):
    mirror.may_finish.clear()
    source = ["-f", "lavfi", "-i", "testsrc2=s=32x32:d=1"]
    with mirror.start(*source, "-vf", "sr=model=double", "-f", "null", "-") as process:
        assert mirror.is_half_sent.wait(PATIENCE)
        process.send_signal(number)
        assert process.wait(PATIENCE) != 0
        assert b"cut off" not in process.stderr.read()  # it did not wait for the stall's limit
    assert not mirror.cached()
    mirror.may_finish.set()
    assert largest_error(double(mirror), EXPECTED) <= 1


def test_an_entrys_options_and_labels_yield_to_the_users(mirror, tmp_path):
    require("onnx")
    save_ssd(tmp_path / "ssd.onnx", (1, 0.3, 0.2, 0.2, 0.8, 0.8))
    entry = {"filter": "dnn_detect", "options": "confidence=0.2", "labels": "['a', 'boat']"}
    mirror.offer("boats", tmp_path / "ssd.onnx", **entry)
    make(tmp_path / "in.mp4", *pattern(frames=1))
    (tmp_path / "labels").write_text("a\nship\n")

    def labels(*more):
        result = vinfer("detect", "in.mp4", "--model", "boats", *more, env=mirror.env, cwd=tmp_path)
        return [found["label"] for found in json.loads(result.stdout)["objects"]]

    assert labels() == labels("--classes", "boat") == ["boat"]
    assert labels("--labels", "labels") == ["ship"] and labels("--confidence", "0.4") == []
    failure = run_chain("sr=model=boats", FRAMES, env=mirror.env, status=1)
    assert "'boats' is a model for dnn_detect, not for sr" in failure.stderr


def test_a_misspelt_name(mirror):
    assert "did you mean 'faces'" in vinfer("inspect", "face", env=mirror.env, status=1).stderr
    assert "vinfer models" in vinfer("models", "--fetch", "zz", env=mirror.env, status=2).stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_catalogue_as_windows_saves_it(mirror, encoding):
    mirror.catalogue.write_text(mirror.catalogue.read_text(), encoding, newline="\r\n")
    assert "double" in listing(mirror)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[a", "line "),
        ("- a", "a key for each model"),
        ("faces: {}", "is taken"),
        ("../a: {}", "is no name"),
        ("a: b", "a: it needs keys"),
        ("a: {link: b}", "there is no key 'link'"),
        ("a: {labels: [b]}", "put quotes"),
        ("a: {size: 1}", "needs a `url`"),
        ("a: {url: 'http://b', size: 1, sha256: 12}", "needs a `sha256`"),
        (f"a: {{url: 'http://b', size: 1 MB, sha256: {'1' * 64}}}", "needs a `size`"),
    ],
)
def test_a_faulty_catalogue(mirror, text, words):
    mirror.catalogue.write_text(text)
    message = vinfer("models", env=mirror.env, status=1).stderr
    assert words in message and "VINFER_CATALOGUE" in message


@needs_data
def test_the_catalogues_own_models(mirror, tmp_path):
    require("onnx")
    for name in "yunet_n_dynamic.onnx", "yolox_nano.onnx":
        mirror.files[name] = (DATA / "models" / "detect" / name).read_bytes()
    shutil.copy(DATA / "images" / "astronaut.png", tmp_path)
    for name, label in ("faces", "face"), ("objects", "person"):
        words = ["detect", "astronaut.png", "--model", name, "--json", "-", "--blur", f"{name}.png"]
        objects = json.loads(vinfer(*words, env=mirror.env, cwd=tmp_path).stdout)["objects"]
        assert [found["label"] for found in objects] == [label]
        assert (tmp_path / f"{name}.png").exists()
