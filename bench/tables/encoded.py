"""The whole job, from H.264 to H.264, where the encoder shares the CPUs."""

from bench import clips, networks
from bench.harness import PEER_NAME, Bench, Job
from bench.table import Table, times

POSITION = 12
_LANCZOS = "FFmpeg, Lanczos"


def measure(bench: Bench) -> Table:
    clip, model = clips.moving(bench, frames=48), networks.reference(bench)
    output = ("-c:v", "libx264", "-preset", "veryfast", "-crf", 20, bench.folder / "encoded.mp4")
    peer, _ = bench.at_its_best(
        Job(clip, f"dnn_processing={model.peer_options()}", True, output=output),
        clips.moving(bench, frames=8),
    )
    chains = {
        f"vinfer, `{model.path.name}`": f"dnn_processing={model.options()}",
        "vinfer, built-in `standard`": "sr=model=standard",
        "vinfer, built-in `fast`": "sr=model=fast",
    }
    results = bench.race(
        {_LANCZOS: Job(clip, "scale=2*iw:2*ih:flags=lanczos", True, output=output), PEER_NAME: peer}
        | {name: Job(clip, f"{chain}:reuse=0", output=output) for name, chain in chains.items()}
    )
    table = Table(
        "With an encoder",
        "960×540 to 1920×1080 with `reuse=0`, into x264 at `-preset veryfast -crf 20`.",
        ["", "frames/s", "against FFmpeg's model", "peak MB", "time against Lanczos"],
    )
    plain = results.get(_LANCZOS)
    for name, result in results.items():
        table.add(
            name,
            *result.cells(results.get(PEER_NAME)),
            times(result.seconds / plain.seconds) if plain else None,
            against=[result.against],
        )
    return table
