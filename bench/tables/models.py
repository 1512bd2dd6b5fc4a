"""Two RGB community models, against FFmpeg."""

from bench import clips, networks
from bench.harness import PEER_NAME, Bench, Job
from bench.table import Table

POSITION = 30


def measure(bench: Bench) -> Table:
    table = Table(
        "RGB models at 640×360",
        "FFmpeg gets a copy with fixed shapes, `layout=nchw` and its best `nireq`. "
        "Both get `format=rgb24`.",
        ["model", "", "frames/s", "against FFmpeg", "peak MB"],
    )
    for model, scale, frames in (networks.compact(bench), 2, 48), (networks.realesr(bench), 4, 6):
        clip, copy = clips.moving(bench, 360, frames), networks.fixed(bench, model, 640, 360, scale)
        peer, _ = bench.at_its_best(
            Job(clip, f"format=rgb24,dnn_processing={copy.peer_options()}", True),
            clips.moving(bench, 360, frames // 4),
        )
        own = Job(clip, f"format=rgb24,dnn_processing={model.options()}:reuse=0")
        results = bench.race({PEER_NAME: peer, "vinfer": own})
        for name, result in results.items():
            table.add(
                f"`{model.path.name}`",
                name,
                *result.cells(results.get(PEER_NAME)),
                against=[result.against],
            )
    return table
