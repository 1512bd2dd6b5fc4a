"""Published networks with whole-frame operators or int8, against vinfer's OpenVINO backend."""

from dataclasses import replace

import numpy as np

from bench import clips
from bench.harness import DATA, Bench, Job, escape, output_of
from bench.table import Table

POSITION = 32
_MODELS = {
    "process/realcugan_se_x2.onnx": "dnn_processing",
    "process/rlfn_s_x2.onnx": "dnn_processing",
    "process/light_safmnpp_x4.onnx": "dnn_processing",
    "process/abpn_x3_int8_qdq.onnx": "dnn_processing",
    "video/2x-AniRemaster_TSPAN_fp16.onnx": "dnn_processing",
    "video/rife_v4.14_11ch.onnx": "dnn_interpolate",
}


def fidelity(bench: Bench, chain: str) -> str:
    """Of the second frame's luma, which an interpolator makes too."""
    raw = ("-frames:v", 1, "-f", "rawvideo", "-")
    clip, second = clips.moving(bench, 360, 2), r"select=eq(n\,1),extractplanes=y"
    own, right = (
        np.frombuffer(output_of(Job(clip, f"{chain}:{how},{second}", output=raw).words()), np.uint8)
        for how in ("dnn_backend=native", "dnn_backend=onnx:precision=exact")
    )
    error = np.square(own.astype(np.float64) - right).mean()
    return f"{10 * np.log10(255**2 / error):.1f}" if error else "equal"


def measure(bench: Bench) -> Table:
    table = Table(
        "Today's networks",
        "24 frames of 640×360 with `reuse=0`, against `dnn_backend=openvino`. Fidelity is luma "
        "PSNR against ONNX Runtime.",
        ["model", "frames/s", "against OpenVINO", "peak MB", "arithmetic", "dB", "auto chose"],
    )
    if not (DATA / "models").exists() or not {"openvino", "onnx"} <= {*bench.backends()}:
        table.note = "It needs the test data, OpenVINO and ONNX Runtime."
        return table
    clip = clips.moving(bench, 360, 24)
    for name, kind in _MODELS.items():
        path = DATA / "models" / name
        chain = f"{kind}=model={escape(path)}:reuse=0"
        jobs = {"auto": Job(clip, chain), "openvino": Job(clip, f"{chain}:dnn_backend=openvino")}
        own, peer = replace(bench, baseline=None).race(jobs).values()
        table.add(
            f"`{path.name}`",
            *own.cells(peer),
            own.stats["precision"],
            fidelity(bench, chain),
            own.stats["backend"],
        )
    return table
