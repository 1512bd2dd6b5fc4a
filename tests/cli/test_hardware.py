"""Hardware devices. Lavapipe stands in for a GPU: it shows that frames get to a device and back."""

import os
import shutil
from functools import cache
from pathlib import Path

import pytest
from media import make, pattern
from support import run, vinfer

# These make any NVIDIA GPU, VAAPI driver or Vulkan driver unusable.
NO_DEVICES = os.environ | {
    "CUDA_VISIBLE_DEVICES": "",
    "LIBVA_DRIVER_NAME": "none",
    "VK_DRIVER_FILES": os.devnull,
    "VK_ICD_FILENAMES": os.devnull,
}


@cache
def listing(kind):
    return run("ffmpeg", "-v", "error", f"-{kind}").stdout.decode().split()


@pytest.fixture
def source(tmp_path):
    return make(tmp_path / "in.mkv", *pattern(3, "64x64"), "-c:v", "mpeg4")


@pytest.fixture
def lavapipe():
    """The one that is installed beside this FFmpeg."""
    prefix = Path(shutil.which("ffmpeg")).parent.parent
    drivers = list(prefix.glob("share/vulkan/icd.d/lvp_icd*.json"))
    if not drivers or not (prefix / "conda-meta").is_dir():
        pytest.skip("the runtime environment's lavapipe is not installed")
    return os.environ | {"VK_DRIVER_FILES": str(drivers[0])}


@pytest.mark.parametrize(
    ("chain", "plain"),
    [
        ("hwupload,sr=model=fast", "sr=model=fast"),
        ("hwupload,sr=model=fast,hwupload,hwdownload,format=yuv420p", "sr=model=fast"),
    ],
)
def test_frames_come_down_for_a_model(source, lavapipe, chain, plain):
    device = ["-init_hw_device", "vulkan=gpu:0", "-filter_hw_device", "gpu"]
    output = ["-f", "framecrc", "-"]
    moved = vinfer(*device, "-i", source, "-vf", chain, *output, env=lavapipe)
    assert moved.stdout == vinfer("-i", source, "-vf", plain, *output).stdout


def test_video_that_the_device_cannot_decode_is_decoded_in_software(source, lavapipe):
    command = ["-i", source, "-f", "framecrc", "-"]
    result = vinfer(
        "-hwaccel", "vulkan", "-hwaccel_output_format", "vulkan", *command, env=lavapipe
    )
    assert "decoded in software" in result.stderr
    assert result.stdout == vinfer(*command).stdout


@pytest.mark.parametrize("name", ["auto", "none"])
def test_a_device_that_is_not_insisted_on_is_not_missed(source, name):
    command = ["-i", source, "-f", "framecrc", "-"]
    result = vinfer("-hwaccel", name, *command, env=NO_DEVICES)
    assert result.stdout == vinfer(*command).stdout


@pytest.mark.parametrize("verb", [["-i"], ["restore"], ["restore", "--live"]])
@pytest.mark.parametrize(
    ("encoder", "software"),
    [("h264_nvenc", "libx264"), ("hevc_vaapi", "libx265"), ("hevc_qsv", "libx265")],
)
def test_with_no_device_the_error_names_a_software_encoder(
    tmp_path, source, verb, encoder, software
):
    status = 1 if encoder in listing("encoders") else 2
    out = tmp_path / "out.mp4"
    result = vinfer(*verb, source, "-c:v", encoder, out, status=status, env=NO_DEVICES)
    assert f"-c:v {software}" in result.stderr
    assert "cannot set up" not in result.stderr  # the settings that vinfer chose are all valid
    assert not out.exists()


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("-hwaccel vaapi", 1, "the software decoder mpeg4"),
        ("-vaapi_device missing", 1, "-c:v libx264"),
        ("-hwaccel abacus", 2, "no devices of the type 'abacus'"),
        ("-hwaccel auto -hwaccel_output_format slate", 2, "no pixel format 'slate'"),
        ("-init_hw_device vaapi=b@a", 2, "is named 'a'"),
        ("-filter_hw_device gpu", 2, "no device is named 'gpu'"),
    ],
)
def test_refusals(tmp_path, source, words, status, message):
    if "vaapi" in words and "vaapi" not in listing("hwaccels"):
        pytest.skip("this FFmpeg has no VAAPI")
    command = [*words.split(), "-i", source, "-f", "null", "-"]
    assert message in vinfer(*command, status=status, env=NO_DEVICES, cwd=tmp_path).stderr
