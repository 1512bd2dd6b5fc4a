"""Programs, modules and scripts that were written for the first release keep working."""

import json
import os
import re
import shlex

import pytest
from backends import run_chain
from interface import INPUTS, describe
from models import noise
from old_jobs import FROZEN
from support import BUILD, ROOT, run, vinfer

OLD_HEADERS, NEW_HEADERS = FROZEN / "include", ROOT / "include"
RECORDED = json.loads((FROZEN / "interface.json").read_text())

# Only the library makes these, or it reads them by the module's ABI. So they may grow at the end.
MAY_GROW = {"VinferStats", "VinferInspection", "VinferFilterInfo", "VinferBackend"}
MAY_GROW |= {"VinferModelConfig", "VinferModelInfo", "VinferRun"}

# Flags that -h does not list, each with a value that it takes.
UNLISTED_FLAGS = """-filter:v null -vframes 1 -vsync passthrough -codec:v rawvideo -vcodec rawvideo
    -acodec copy -scodec copy -vb 1M -ab 64k -qscale 2 -vtag I420 -loglevel error -hide_banner
    -max_muxing_queue_size 9 -thread_queue_size 9"""

PROGRAM_PRINTS = """sr scale_factor: type 0, default 2, from 2
native on cpu reads ONNX: 1
ONNX, nchw, 1 channel, cost 4, 1 in, 1 out
y f32 rank 4 [1] 1
Conv x1
DepthToSpace x1
frame 0: 48x32, level 100
frame 1: 48x32, level 100
dnn_processing on native, f32: 2 in, 2 out, 2 requests
by hand: cat 3 0.5 at 1,2 3x4 track 7 tabby
by hand: dog 4 0.75 at 5,6 7x8 track 0 -
"""


def build_setting(name):
    return re.search(rf"^{name}:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)[1]


def compile_c(headers, *words, **options):
    """With the compiler, sanitizers and libavutil of the build under test."""
    flags = ["-Werror=incompatible-pointer-types", *build_setting("AVUTIL_CFLAGS").split(";")]
    if build_setting("VINFER_SANITIZE"):
        flags.append(f"-fsanitize={build_setting('VINFER_SANITIZE')}")
    run(build_setting("CMAKE_C_COMPILER"), "-I", headers, *filter(None, flags), *words, **options)


def old_declarations():
    text = "".join(path.read_text() for path in sorted(OLD_HEADERS.glob("vinfer/*.h")))
    return re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)


def layout_program():
    """C that prints the place and size of every old field, and the value of every old constant."""
    text, facts = old_declarations(), []
    for name, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", text, re.DOTALL):
        body = re.sub(r"\(\*(\w+)\)\(.*?\)", r" \1", body, flags=re.DOTALL)
        for field in re.findall(r"(\w+)(?:\[\w+\])?[,;]", body):
            facts += [f"offsetof({name}, {field})", f"sizeof((({name} *)0)->{field})"]
        facts += [] if name in MAY_GROW else [f"sizeof({name})"]
    for body in re.findall(r"typedef enum \w+ \{(.*?)\}", text, re.DOTALL):
        facts += re.findall(r"VINFER_\w+", body)
    facts += ["VINFER_MAX_ATTRIBUTES", "VINFER_MAX_RANK", "VINFER_DYNAMIC"]
    # To declare a function again with another type is an error.
    functions = re.findall(r"^(?:VINFER_API|typedef void) [^;]*\);", text, re.MULTILINE)
    lines = [f'printf("%s = %ld\\n", "{fact}", (long){fact});' for fact in facts]
    return "\n".join(["#include <vinfer/module.h>", *functions, "int main(void) {", *lines, "}"])


def test_fields_constants_and_prototypes(tmp_path):
    layouts = []
    for headers in OLD_HEADERS, NEW_HEADERS:
        compile_c(headers, "-xc", "-", "-o", tmp_path / "layout", input=layout_program().encode())
        layouts.append(run(tmp_path / "layout").stdout.decode().splitlines())
    assert len(layouts[0]) > 200
    assert layouts[1] == layouts[0]


@pytest.mark.parametrize("headers", [OLD_HEADERS, NEW_HEADERS], ids=["as built", "rebuilt"])
def test_a_program(tmp_path, headers):
    folders = [BUILD / "lib", build_setting("AVUTIL_LIBDIR")]
    search = [flag for folder in folders for flag in (f"-L{folder}", f"-Wl,-rpath,{folder}")]
    program = tmp_path / "program"
    compile_c(headers, FROZEN / "program.c", "-o", program, *search, "-lvinfer", "-lavutil")
    assert run(program, INPUTS / "double.onnx").stdout.decode() == PROGRAM_PRINTS


@pytest.mark.parametrize("headers", [OLD_HEADERS, NEW_HEADERS], ids=["as built", "rebuilt"])
def test_a_module_of_abi_1(tmp_path, headers):
    compile_c(headers, "-shared", "-fPIC", FROZEN / "module.c", "-o", tmp_path / "vinfer-old.so")
    (tmp_path / "model").write_text("invert")
    options = {"cwd": tmp_path, "env": os.environ | {"VINFER_MODULE_PATH": str(tmp_path)}}
    frames = noise(3, 20, 12)
    chain = "dnn_processing=dnn_backend=old:model=model:peak=1:device_id=3:threads=2:batch_size=2"
    result = run_chain(chain, frames, "-summary", "summary", **options)
    assert result.stdout == (255 - frames).tobytes()
    assert json.loads((tmp_path / "summary").read_text())["filters"][0]["precision"] == "beads"


@pytest.fixture(scope="module")
def offered():
    return describe(BUILD)


@pytest.mark.parametrize("kind", RECORDED)
def test_no_name_goes_away(offered, kind):
    """A runtime's group of options is there only if its module was built."""
    modules = {"dnn_onnx": "onnx", "dnn_openvino": "openvino", "dnn_th": "torch"}
    modules["dnn_tensorflow"] = "tensorflow"
    unbuilt = [g for g, name in modules.items() if not list(BUILD.glob(f"lib/**/vinfer-{name}.so"))]
    wanted = {name for name in RECORDED[kind] if name.split()[0] not in unbuilt}
    assert wanted and wanted - set(offered[kind]) == set()


def test_flags_that_the_help_leaves_out():
    result = vinfer("-i", INPUTS / "in.y4m", *shlex.split(UNLISTED_FLAGS), "-f", "rawvideo", "-")
    assert len(result.stdout) == 24 * 16 * 3 // 2
