"""Memory and descriptors stay bounded, however many segments or how much sound there is."""

import resource
import sys

import pytest
from media import make, packets, pattern, probe
from support import ROOT, VINFER, run, vinfer

SOUND_MEGABYTES = 207


def peak_megabytes(folder, *command):
    report = folder / "stopwatch"
    run(sys.executable, "-I", "-S", ROOT / "bench" / "stopwatch.py", report, VINFER, *command)
    return float(report.read_text().split()[1]) / 1024


def test_more_segments_than_ffmpeg_has_streams(tmp_path):
    source = make(tmp_path / "in.nut", *pattern(1100, "16x16", rate=1), "-c:v", "rawvideo")
    command = ["-i", source, "-c:v", "rawvideo", "-resume", "-segment_seconds", 1]
    few_files = lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))  # noqa: E731
    vinfer(*command, tmp_path / "out.nut", preexec_fn=few_files)
    made, given = (
        [p["data_hash"] for p in packets(f, "v")] for f in (tmp_path / "out.nut", source)
    )
    assert made == given and len(made) == 1100


@pytest.fixture(scope="module")
def long_sound(tmp_path_factory):
    """Two frames, which the decoder holds until the input ends, and six minutes of sound."""
    path = tmp_path_factory.mktemp("sound") / "in.mkv"
    sound = ["-f", "lavfi", "-i", "anullsrc=r=48000:cl=5.1:n=8192:d=360", "-c:a", "pcm_s16le"]
    yield make(path, *pattern(2), *sound, "-c:v", "libx264")
    path.unlink()


def assert_bounded(folder, *command):
    """Against the same command with no sound. A sanitizer's quarantine would count as use."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ASAN_OPTIONS", "quarantine_size_mb=1")
        silent = peak_megabytes(folder, *command, "-an")
        assert peak_megabytes(folder, *command) - silent < SOUND_MEGABYTES / 2


@pytest.mark.parametrize("codec", ["ffv1", "libvpx-vp9"])
def test_sound_waits_in_bounded_memory(tmp_path, long_sound, codec):
    output = tmp_path / "out.mkv"
    assert_bounded(tmp_path, "-y", "-i", long_sound, "-c:v", codec, output)
    listed = [[(p["pts"], p["size"]) for p in packets(path, "a")] for path in (output, long_sound)]
    assert listed[0] == listed[1]
    output.unlink()
    assert [path.name for path in tmp_path.iterdir()] == ["stopwatch"]


@pytest.mark.parametrize("limit", ["-shortest", "-frames:v 2", "-shortest -resume"])
def test_long_sound_ends_with_the_video(tmp_path, long_sound, limit):
    assert_bounded(tmp_path, "-y", "-i", long_sound, *limit.split(), tmp_path / "out.mkv")
    assert float(probe(tmp_path / "out.mkv")["format"]["duration"]) < 0.3


def test_endless_padding_ends_with_the_video(tmp_path):
    source = make(tmp_path / "in.mkv", *pattern(50), "-f", "lavfi", "-i", "sine=d=0.5")
    vinfer("-i", source, "-af", "apad", "-shortest", tmp_path / "out.mkv", timeout=60)
    last = packets(tmp_path / "out.mkv", "a")[-1]
    assert float(last["pts_time"]) == pytest.approx(2, abs=0.15)
