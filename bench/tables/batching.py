"""async and batch_size on each backend."""

from bench import clips
from bench.harness import Bench, Job, escape
from bench.table import Table, times
from tests.models import FORMAT_OF, Net

POSITION = 70
SETTINGS = [f"async={flag}:batch_size={size}" for size in (1, 16) for flag in (0, 1)]


def measure(bench: Bench) -> Table:
    clip, net = clips.tiny(bench, 16, 8000), Net(hidden=64)
    table = Table(
        "Async and batches",
        "Frames a second at 16×16, on one two-layer network saved in each backend's format. "
        "Batches pay on small inputs such as crops; on a CPU, whole frames gain little.",
        ["backend", *(f"`{setting}`" for setting in SETTINGS), "last against first"],
    )
    for backend in bench.backends():
        if backend not in FORMAT_OF:
            continue
        model = escape(net.save(bench.folder, FORMAT_OF[backend]))
        chain = f"dnn_processing=dnn_backend={backend}:model={model}:reuse=0"
        results = bench.race({setting: Job(clip, f"{chain}:{setting}") for setting in SETTINGS})
        rates = [result.fps for result in results.values()]
        table.add(
            backend,
            *(f"{rate:.0f}" for rate in rates),
            times(rates[-1] / rates[0]),
            against=[result.against for result in results.values()],
        )
    return table
