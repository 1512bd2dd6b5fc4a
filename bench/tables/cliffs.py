"""Jobs that are easily much slower than the usual one: deep video, and RGB models on YUV."""

from bench import clips, networks
from bench.harness import DATA, Bench, Job, escape
from bench.table import Table, times

POSITION = 24
_GATED = DATA / "models" / "process" / "span-x2-fp16.onnx"


def measure(bench: Bench) -> Table:
    small = clips.moving(bench, 360, 24)
    compact = f"dnn_processing={networks.compact(bench).options()}:reuse=0"
    # Each job, and the usual one that it is measured against.
    pairs = {
        "`standard` on 10-bit 960×540, against 8-bit": (
            Job(clips.deep(bench), "sr=reuse=0"),
            Job(clips.moving(bench), "sr=reuse=0"),
        ),
        "The compact model on YUV 640×360, against RGB": (
            Job(small, compact),
            Job(small, f"format=gbrp,{compact}"),
        ),
    }
    if _GATED.exists():
        chain = f"dnn_processing=model={escape(_GATED)}:reuse=0"
        pairs[f"`{_GATED.name}` at 640×360, against OpenVINO"] = (
            Job(small, chain),
            Job(small, f"{chain}:dnn_backend=openvino"),
        )
    table = Table("Other jobs", "With `reuse=0`.", ["", "frames/s", "speed", "arithmetic"])
    for name, (job, usual) in pairs.items():
        result, other = bench.race({"job": job, "usual": usual}).values()
        table.add(
            name,
            result.cells(None)[0],
            times(result.fps / other.fps),
            result.stats["precision"],
            against=[result.against],
        )
    return table
