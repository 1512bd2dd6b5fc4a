"""The wheel's own declarations of ONNX Runtime's interface agree with the real header."""

import json
import re
import shlex

import pytest
from support import BUILD, ROOT, run

DECLARATIONS = ROOT / "modules" / "onnx" / "declarations"


def test_the_declarations(tmp_path):
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    commands = [c for c in commands if "modules/onnx/" in c["file"]]
    if not commands:
        pytest.skip("ONNX Runtime's header is not installed")
    text = (DECLARATIONS / "onnxruntime_c_api.h").read_text()
    claims = [f"{name} == {value}" for name, value in re.findall(r"(\w+) = (\d+)", text)]
    for place, result, name, rest in re.findall(
        r"ORT_CALL\((\d+), (.*?), (\w+),(.*?)\);", text, re.S
    ):
        claims += [
            f"offsetof(OrtApi, {name}) == {place} * sizeof(void *)",
            f"__builtin_types_compatible_p(__typeof__(*((OrtApi *)0)->{name}), {result}({rest}))",
        ]
    assert len(claims) > 100
    lines = [f'_Static_assert({claim}, "");' for claim in claims]
    (tmp_path / "claims.c").write_text("\n".join(["#include <onnxruntime_c_api.h>", *lines]))

    words = shlex.split(commands[0]["command"])
    compiler = [*words[: words.index("-o")], "-fsyntax-only"]
    run(*compiler, "-include", "stddef.h", tmp_path / "claims.c", cwd=BUILD)
    run(*compiler, f"-I{DECLARATIONS}", *(c["file"] for c in commands), cwd=BUILD)
