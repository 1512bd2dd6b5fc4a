"""What -resume costs, and what a second Dask worker gains."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from distributed import Client, LocalCluster

from bench import clips, networks
from bench.harness import ROOT, VINFER, Bench, Job, Words, output_of
from bench.table import Table, times

POSITION = 95
FRAMES, SEGMENT_SECONDS = 500, 5
ENCODER = ("-c:v", "libx264", "-preset", "veryfast", "-crf", 18)
DRIVER = ("env", f"PYTHONPATH={ROOT / 'python'}", sys.executable, "-m", "vinfer_dask")


@contextmanager
def cluster(cpus: list[int], folder: Path) -> Iterator[str]:
    """The address of a scheduler that has a worker process held to each of these CPUs."""
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with ExitStack() as stack:
        address = stack.enter_context(LocalCluster(n_workers=0, **loopback)).scheduler_address
        for cpu in cpus:
            words: Words = [
                *("taskset", "-c", cpu, sys.executable, "-m", "dask", "worker", address),
                *("--nthreads", 1, "--no-nanny", "--no-dashboard", "--local-directory", folder),
                *("--host", loopback["host"], "--dashboard-address", loopback["dashboard_address"]),
            ]
            worker = subprocess.Popen(list(map(str, words)), stderr=subprocess.DEVNULL)
            stack.enter_context(worker)
            stack.callback(worker.terminate)
        with Client(address) as client:
            client.wait_for_workers(len(cpus), timeout=120)
        yield address


def serial_share(bench: Bench, command: Words, cpu: int) -> tuple[float, int]:
    """Of the plan and the join, in all the steps on one CPU; and the number of segments."""
    vinfer = ("taskset", "-c", cpu, VINFER)
    start = time.perf_counter()
    numbers = output_of([*vinfer, "plan", *command]).decode().split()
    serial = time.perf_counter() - start
    parallel = sum(bench.time([*vinfer, "segment", number, *command])[0] for number in numbers)
    serial += bench.time([*vinfer, "join", *command])[0]
    return serial / (serial + parallel), len(numbers)


def measure(bench: Bench) -> Table:
    model = networks.reference(bench)
    chain = f"dnn_processing={model.options()}:reuse=0"
    output = (*ENCODER, bench.folder / "segments.mp4")
    short = clips.moving(bench)
    results = bench.race(
        {
            "unbroken": Job(short, chain, output=output),
            "`-resume`": Job(short, chain, output=("-resume", *output)),
            "`-resume -segment_seconds 1`": Job(
                short, chain, output=("-resume", "-segment_seconds", 1, *output)
            ),
        }
    )

    length = "0.04" if bench.quick else SEGMENT_SECONDS
    long = Job(clips.resized(bench, "960x540", FRAMES), chain, output=output)
    command = long.words("-segment_seconds", str(length))[1:]
    cpus = sorted(os.sched_getaffinity(0))[:2]
    share, count = serial_share(bench, command, cpus[0])
    seconds: dict[int, dict[Path, list[float]]] = {
        workers: {program: [] for program in bench.programs()}
        for workers in range(1, len(cpus) + 1)
    }
    for turn in range(bench.runs):
        for workers, runs in seconds.items():
            with cluster(cpus[:workers], bench.folder) as address:
                for program in bench.programs(turn):
                    words = [*DRIVER, "--scheduler", address, "--", program, *command]
                    runs[program].append(bench.time(words)[0])

    table = Table(
        "Long jobs",
        f"`{model.path.name}` from 960×540 into x264. `-resume` is on "
        f"{results['unbroken'].frames} frames; `vinfer-dask` is on {count} segments of {length} s, "
        f"its own start included. The plan and the join are {share:.2%} of that job on one CPU. "
        f"At that serial share, adding such workers stops paying at about "
        f"{(1 - share) / share:.0f}, where half of their time is spent waiting.",
        ["", "seconds", "cost against unbroken", "speed against one worker"],
    )
    for name, result in results.items():
        cost = result.seconds / results["unbroken"].seconds - 1
        table.add(
            name,
            f"{result.seconds:.2f}",
            None if name == "unbroken" else f"{cost:+.1%}",
            None,
            against=[result.against],
        )
    for workers, runs in seconds.items():
        median = statistics.median(runs[VINFER])
        old = statistics.median(runs[bench.baseline]) if bench.baseline else None
        name = "Dask, one one-core worker" if workers == 1 else "Dask, two one-core workers"
        table.add(
            name,
            f"{median:.2f}",
            None,
            times(statistics.median(seconds[1][VINFER]) / median),
            against=[times(old / median) if old else None],
        )
    return table
