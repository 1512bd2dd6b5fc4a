"""Checks of whichever package `import vinfer` finds: test_python.py runs them on the checkout's,
and tools/test-wheel on an installed one."""

import itertools
import logging
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import vinfer
from hosts import (
    FILTERS,
    FRAMES,
    RATE,
    by_command,
    case,
    classifier,
    detector,
    matte,
    objects_by_command,
)
from models import Net
from support import BUILD


@pytest.fixture(scope="module")
def double():
    with vinfer.Filter("sr", model="fast") as double:
        yield double


def joined(results):
    return b"".join(result.tobytes() for result in results)


@pytest.mark.parametrize("name", FILTERS)
def test_a_stream_has_the_commands_samples(tmp_path, name):
    name, options = case(name, tmp_path)
    expected = by_command(f"{name}={options}", FRAMES.tobytes(), "rgb24")
    with vinfer.Filter(name, options) as filter:
        for _ in range(2):
            assert joined(filter.map(FRAMES, rate=RATE)) == expected


@pytest.mark.parametrize(
    ("pixel_format", "picture"),
    [
        ("gray", FRAMES[0, ..., 0]),
        ("gray16le", FRAMES[0, ..., 0] * np.uint16(251)),
        ("grayf32le", FRAMES[0, ..., 0] / np.float32(255)),
        ("rgb24", FRAMES[0]),
        ("rgb24", FRAMES[0, ::-1, 3:40]),
        ("rgb24", FRAMES[0, ::2, ::-1, ::-1]),
        ("rgb24", np.broadcast_to(FRAMES[0, :1], (9, 64, 3))),
        ("rgb24", FRAMES[0, :1, :1]),
        ("rgb48le", FRAMES[0] * np.uint16(251)),
        ("rgba", np.dstack([FRAMES[0], FRAMES[8, ..., 0]])),
    ],
)
def test_a_picture_has_the_commands_samples(double, pixel_format, picture):
    height, width = picture.shape[:2]
    expected = by_command(
        "sr=model=fast", picture.tobytes(), pixel_format, size=f"{width}x{height}"
    )
    large = double(picture)
    assert large.shape == (2 * height, 2 * width, *picture.shape[2:])
    assert large.dtype == picture.dtype and large.flags.c_contiguous and large.flags.writeable
    assert large.tobytes() == expected


def test_colour_in_floats(double):
    picture = FRAMES[0] / np.float32(255)
    planes = picture.transpose(2, 0, 1)[[1, 2, 0]]
    expected = by_command("sr=model=fast", planes.tobytes(), "gbrpf32le")
    assert double(picture).transpose(2, 0, 1)[[1, 2, 0]].tobytes() == expected


def test_a_matte_adds_alpha(tmp_path):
    expected = by_command(f"dnn_matte={matte(tmp_path)}", FRAMES[0].tobytes(), "rgb24", "rgba")
    assert vinfer.Filter("dnn_matte", matte(tmp_path))(FRAMES[0]).tobytes() == expected


def test_neither_a_picture_nor_its_result_is_copied(double):
    picture = np.zeros((128, 256, 3), np.uint8)
    tracemalloc.start()
    large = double(picture)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < picture.nbytes and not large.flags.owndata


def test_arrays_may_be_refilled_and_drawn_on(double):
    """Parts of a frame that are as in the last are taken from the last result."""
    frames = FRAMES[[0, 0, 1, 1, 2]]
    expected = [double(frame).tobytes() for frame in frames]
    buffer = np.empty_like(frames[0])

    def refilled():
        for frame in frames:
            buffer[:] = frame
            yield buffer

    for results in double.map(refilled()), map(double, refilled()):
        for result, samples in zip(results, expected, strict=True):
            assert result.tobytes() == samples
            result[:] = 0


def test_map_is_lazy_and_may_be_left(double):
    numbers = itertools.count()
    results = double.map(FRAMES[0] for _ in numbers)
    assert next(numbers) == 0
    assert joined(itertools.islice(results, 2)) == 2 * double(FRAMES[0]).tobytes()
    results.close()
    assert joined(double.map(FRAMES[1:2])) == double(FRAMES[1]).tobytes()
    assert not list(double.map([]))


def test_the_frames_before_a_failure_come_out(double):
    results = double.map([FRAMES[0], FRAMES[1, :20], "a string"])
    assert [next(results).shape for _ in range(2)] == [(96, 128, 3), (40, 128, 3)]
    with pytest.raises(vinfer.Error, match="the picture is a str"):
        next(results)


def test_streams_and_threads_share_a_filter(double):
    frames = FRAMES[:3, :16, :16]
    assert joined(double.map(double.map(frames))) == joined(double(double(x)) for x in frames)
    with ThreadPoolExecutor(3) as threads:
        assert joined(threads.map(double, frames)) == joined(double.map(frames))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_other_processes(double):
    expected = double(FRAMES[0]).tobytes()
    with pickle.loads(pickle.dumps(double)) as copy:
        assert copy(FRAMES[0]).tobytes() == expected
    child = multiprocessing.get_context("fork").Process(
        target=lambda: os._exit(double(FRAMES[0]).tobytes() != expected), daemon=True
    )
    child.start()
    child.join(300)
    assert child.exitcode == 0


def test_a_filter_that_is_dropped_ends_its_thread():
    before = set(threading.enumerate())
    filter = vinfer.Filter("sr", model="fast")
    large = filter(FRAMES[0])
    samples = large.tobytes()
    (thread,) = set(threading.enumerate()) - before
    del filter
    thread.join(300)
    assert not thread.is_alive() and large.tobytes() == samples


def test_options_are_python_values(tmp_path, caplog):
    folder = tmp_path / "it's: a, [name]"
    folder.mkdir()
    path = Net(3, 1).save(folder)
    options = {"scale": (255, 255, 128), "async_": False, "device": None}
    by_path = vinfer.Filter("dnn_processing", model=path, **options)
    by_bytes = vinfer.Filter("dnn_processing", "scale=255|255|128", model=path.read_bytes())
    assert by_path(FRAMES[0]).tobytes() == by_bytes(FRAMES[0]).tobytes()
    with caplog.at_level(logging.WARNING, "vinfer"):
        vinfer.Filter("sr", model="fast", backend_configs="async=0")
    assert "deprecated" in caplog.text


def test_objects_are_the_commands(tmp_path):
    model = detector(tmp_path)
    expected = objects_by_command(f"dnn_detect=model={model}:track=1", FRAMES.tobytes(), "rgb24")
    assert expected[0][0]["label"] == 'a "naïve" \\ one' and expected[-1][0]["track"] > 1
    find = vinfer.Detector(model, track=True)
    assert list(find.map(FRAMES, rate=RATE)) == expected
    assert [find(frame) for frame in FRAMES] == expected
    find.reset()
    assert find(FRAMES[0]) == expected[0]
    assert vinfer.Detector(model, confidence=0.95)(FRAMES[0]) == []


def test_a_classifier(tmp_path):
    model = classifier(tmp_path)
    expected = objects_by_command(f"dnn_classify=model={model}", FRAMES[0].tobytes(), "rgb24")
    assert [vinfer.Classifier(model)(FRAMES[0])] == expected


@pytest.mark.parametrize(
    ("picture", "message"),
    [
        (FRAMES, r"of shape \(12, 48, 64, 3\).*map\(\)"),
        (FRAMES[0].transpose(2, 0, 1), r"of shape \(3, 48, 64\)"),
        (FRAMES[0, :0], "of shape"),
        (None, "a NoneType"),
        ([[1], [1, 2]], "array"),
        (FRAMES[0] / 255, "of float64; convert"),
        (FRAMES[0].astype(">u2"), "of >u2"),
        (np.zeros((1, 40000), np.uint8), "past the limit"),
    ],
)
def test_a_wrong_picture_is_an_error_and_no_more(double, picture, message):
    with pytest.raises(vinfer.Error, match=message):
        double(picture)
    assert double(FRAMES[0]).shape == (96, 128, 3)


def test_wrong_options_and_calls(tmp_path):
    name, options = case("fps", tmp_path)
    interpolate = vinfer.Filter(name, options)
    for action, message in [
        (lambda: vinfer.Filter("st"), "'sr'"),
        (lambda: vinfer.Filter("sr", modle="fast"), "'model'"),
        (lambda: vinfer.Filter("sr", model="fast\0"), "NUL"),
        (lambda: vinfer.Detector(tmp_path / "none.onnx"), "none.onnx"),
        (lambda: interpolate(FRAMES[0]), r"map\(\)"),
        (lambda: next(interpolate.map(FRAMES)), "rate=25"),
        (lambda: interpolate.map(FRAMES, rate=0), "not a frame rate"),
        (lambda: next(vinfer.Filter("restore", enable="gt(t,1)").map(FRAMES)), "rate=25"),
    ]:
        with pytest.raises(vinfer.Error, match=message):
            action()


HANGS = """
import os, threading, numpy, vinfer
threading.Thread(target=lambda: os.write(1, os.read(0, 99)), daemon=True).start()
stuck = vinfer.Filter("dnn_processing", model=b"anything", dnn_backend="faulty", hang=True)
picture = numpy.zeros((16, 16), numpy.uint8)
"""


@pytest.mark.parametrize("call", ["stuck(picture)", "list(stuck.map([picture]))"])
def test_threads_run_and_ctrl_c_works_during_a_call_that_never_ends(call):
    with subprocess.Popen(
        [sys.executable, "-c", HANGS + call],
        env=os.environ | {"VINFER_MODULE_PATH": str(BUILD / "test-modules")},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell may ignore it
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        bufsize=0,
    ) as process:
        watchdog = threading.Timer(300, process.kill)
        watchdog.start()
        try:
            assert process.stdout.readline() == b"hanging\n"
            process.stdin.write(b"alive\n")
            assert process.stdout.readline() == b"alive\n"
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.stderr.read()
            assert process.wait() == -signal.SIGINT
        finally:
            watchdog.cancel()
            process.kill()
