"""An installed copy: the command, the library's packaging, the manual and the examples."""

import os
import re
import shlex
import shutil

import numpy as np
import pytest
from models import noise, save_onnx
from support import BUILD, ROOT, ffmpeg, run, vinfer

EXAMPLES = ROOT / "examples"
FILTERS = ("dnn_processing", "sr", "derain", "dnn_detect", "dnn_classify")
GRAY = ("-f", "rawvideo", "-pix_fmt", "gray")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def examples(prefix):
    folder = prefix.parent / "examples"
    flags = "-DCMAKE_C_FLAGS=-std=c11 -Wall -Wextra -Werror"
    run("cmake", "-S", EXAMPLES, "-B", folder, "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}", flags)
    run("cmake", "--build", folder)
    return folder


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """A small video, and its frames as the command upscales them."""
    path = tmp_path_factory.mktemp("clip") / "in.mp4"
    ffmpeg("-f", "lavfi", "-i", "testsrc2=size=48x32", "-frames:v", 9, path)
    return path, vinfer("-i", path, "-vf", "sr", "-f", "rawvideo", "-").stdout


def installed(prefix, name):
    (path,) = prefix.rglob(name)
    return path


def test_the_command_needs_no_environment_and_no_checkout(prefix, clip):
    command = prefix / "bin" / "vinfer"
    result = run(command, "-i", clip[0], "-vf", "sr", "-f", "rawvideo", "-", env={}, cwd="/")
    assert len(result.stdout) == 9 * 96 * 64 * 3 // 2
    assert result.stdout == clip[1]
    assert run(command, "backends", env={}, cwd="/").stdout == vinfer("backends").stdout
    for binary in [command, *prefix.rglob("*.so")]:
        assert str(BUILD) not in run("readelf", "-d", binary).stdout.decode()


def test_the_library_exports_the_header_and_nothing_else(prefix):
    library = installed(prefix, "libvinfer.so")
    assert b"soname: [libvinfer.so.0]" in run("readelf", "-d", library).stdout
    exported = run("nm", "-D", "--defined-only", "--format=just-symbols", library).stdout.decode()
    headers = "".join(installed(prefix, name).read_text() for name in ("vinfer.h", "binding.h"))
    declared = re.findall(r"^VINFER_API .*?(vinfer_\w+)\(", headers, re.MULTILINE)
    assert sorted(exported.split()) == sorted(declared)


def test_the_headers_stand_alone_in_cpp(prefix):
    flags = ("-xc++", "-Wall", "-Wextra", "-Werror", "-fsyntax-only")
    for header in b"module.h", b"binding.h":
        run("c++", *flags, "-I", prefix / "include", "-", input=b"#include <vinfer/%s>" % header)


@pytest.mark.parametrize("name", ["vapoursynth/libvsvinfer.so", "gstreamer-1.0/libgstvinfer.so"])
def test_a_plug_in_finds_the_installed_library(prefix, name):
    if not (BUILD / "lib" / name).exists():
        pytest.skip("its host's headers were not found")
    libraries = run("ldd", installed(prefix, name)).stdout.decode()
    assert f"libvinfer.so.0 => {prefix}/" in libraries and "not found" not in libraries


def test_upscale_example_by_cmake(examples, clip, tmp_path):
    result = run(examples / "upscale", clip[0], tmp_path / "out.raw")
    assert result.stdout == b"96x64 yuv420p\n" * 9
    assert (tmp_path / "out.raw").read_bytes() == clip[1]


def test_upscale_example_by_pkg_config(prefix, clip, tmp_path):
    folder = installed(prefix, "vinfer.pc").parent
    environment = os.environ | {"PKG_CONFIG_PATH": str(folder)}
    # The system's own where there is one, since that is what a user has.
    program = shutil.which("pkg-config", path=os.defpath) or "pkg-config"
    flags = run(program, "--cflags", "--libs", "vinfer", env=environment).stdout.decode()
    libraries = (*shlex.split(flags), "-lavformat", "-lavcodec", f"-Wl,-rpath,{folder.parent}")
    run("cc", EXAMPLES / "upscale.c", "-o", tmp_path / "upscale", *libraries)
    run(tmp_path / "upscale", clip[0], tmp_path / "out.raw")
    assert (tmp_path / "out.raw").read_bytes() == clip[1]


def test_detections_example(examples, tmp_path):
    """The model reports one box, whose score is the picture's brightness."""
    nodes = [
        ("ReduceMean", ["x"], ["mean"]),
        ("Mul", ["mean", "score"], ["scored"]),
        ("Add", ["scored", "box"], ["y"]),
    ]
    constants = {
        "score": np.float32([0, 0, 1 / 255, 0, 0, 0, 0]),
        "box": np.float32([0, 3, 0, 0.25, 0.25, 0.75, 0.5]),
    }
    tensors = {"x": ("float32", [1, 3, 16, 16])}, {"y": ("float32", [1, 1, 1, 7])}
    model = save_onnx(tmp_path / "ssd.onnx", nodes, *tensors, constants)
    frames = b"".join(bytes([level]) * (64 * 32 * 3) for level in (0, 204))
    result = run(examples / "detections", model, "64x32", input=frames)
    assert result.stdout == b"frame 1: 3 0.80 at 16,8 size 32x8\n"


def test_backend_example(prefix, examples, tmp_path):
    environment = {"VINFER_MODULE_PATH": str(examples)}
    command = prefix / "bin" / "vinfer"
    for name in FILTERS:
        assert (
            b"dnn_kernel AVOptions" in run(command, "-h", f"filter={name}", env=environment).stdout
        )

    (tmp_path / "shift.txt").write_text("kernel 0 0 0  0 0 0.5  0 0 0")
    frames = noise(3, 20, 12)
    chain = "dnn_processing=dnn_backend=kernel:model=shift.txt:gain=2:batch_size=2"
    words = (*GRAY, "-s", "20x12", "-i", "-", "-vf", chain, *GRAY, "-")
    result = run(command, *words, input=frames.tobytes(), env=environment, cwd=tmp_path)
    assert result.stdout == np.concatenate([frames[..., 1:], frames[..., -1:]], axis=2).tobytes()


def test_the_man_page_has_every_option(prefix):
    page = installed(prefix, "vinfer.1").read_text().replace("\\-", "-")
    texts = [vinfer(*words).stdout.decode() for words in [["-h"], ["upscale", "--help"]]]
    texts += [vinfer("-h", f"filter={name}").stdout.decode() for name in FILTERS]
    names = re.findall(r"^ {2,3}(-[-\w]+|\w+(?= +<))", "\n".join(texts), re.MULTILINE)
    assert {"-vf", "--scale", "nireq", "confidence"} <= set(names)
    assert [name for name in names if f"\\fB{name}" not in page] == []


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("vinfer up", "upscale"),
        ("vinfer segment 3 upscale --res", "--resume"),
        ("vinfer -summ", "-summary"),
        ("vinfer upscale --comp", "--compare"),
        ("vinfer -i in.mp4 -vf hflip,dnn_pro", "hflip,dnn_processing"),
        ("vinfer -vf sr=model=fast:batch", "batch_size="),
        ("vinfer -vf sr=precision=ex", "exact"),
        ("vinfer -h filter=der", "derain"),
    ],
)
def test_bash_completion(prefix, line, wanted):
    script = """source "$0"; COMP_LINE=$1 COMP_POINT=${#1}
        _vinfer vinfer; printf '%s\\n' "${COMPREPLY[@]}" """
    completion = prefix / "share" / "bash-completion" / "completions" / "vinfer"
    environment = {"PATH": f"{prefix / 'bin'}:{os.defpath}"}
    assert run("bash", "-c", script, completion, line, env=environment).stdout.decode().split() == [
        wanted
    ]


def test_the_options_page_is_current():
    """Without some runtime, the page that this build makes lacks that runtime's section."""
    made, kept = ((folder / "filters.md").read_text() for folder in (BUILD, ROOT / "docs"))
    made, kept = ([part.strip() for part in page.split("\n## ")] for page in (made, kept))
    headings = {part.splitlines()[0] for part in made}
    assert made == [part for part in kept if part.splitlines()[0] in headings], "run `make docs`"


def test_images_example(examples):
    frames = noise(5, 20, 12)[..., None].repeat(3, -1).tobytes()
    result = run(examples / "images", "sr", "model=fast", 20, 12, input=frames)
    raw = ("-f", "rawvideo", "-pix_fmt", "rgb24")
    wanted = vinfer(*raw, "-s", "20x12", "-i", "-", "-vf", "sr=model=fast", *raw, "-", input=frames)
    assert result.stdout == wanted.stdout and result.stderr == "40x24 rgb24\n"
