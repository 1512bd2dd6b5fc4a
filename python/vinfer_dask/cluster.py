"""Segments as Dask tasks. Each task is `subprocess.run`, so a worker needs none of this package."""

import logging
import os
import subprocess
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from dask.system import CPU_COUNT
from distributed import Client, KilledWorker, LocalCluster, Worker, as_completed

from vinfer_dask.job import Job, JobError
from vinfer_dask.progress import Progress, say

RETRIES = 2  # of a segment that fails; Dask also runs again what a dead worker had
MOST_LOCAL_WORKERS = 8  # by default, since each holds a model and its frames


def compute(
    job: Job, numbers: Sequence[int], address: str | None, workers: int | None
) -> list[bytes]:
    """Computes these segments, and gives what each printed."""
    if address:
        with _connect(address) as client:
            return _run(client, job, numbers, threads=None)
    workers = min(workers or min(CPU_COUNT, MOST_LOCAL_WORKERS), len(numbers))
    with _start_local(workers) as client:
        return _run(client, job, numbers, threads=max(CPU_COUNT // workers, 1))


def _connect(address: str) -> Client:
    try:
        client = Client(address)
    except (OSError, ValueError) as error:
        fix = "give the address that `dask scheduler` prints"
        raise JobError(f"cannot reach a scheduler at {address}: {error}; {fix}") from error
    threads = client.nthreads().values()
    if not threads:
        say(f"waiting for workers; start them with `dask worker {address} --nthreads 1`")
    elif max(threads) > 1:
        say("a worker runs a vinfer for each of its threads; `--nthreads 1` needs less memory")
    return client


class _HastyWorker(Worker):
    """After a failure or an interrupt, it leaves its vinfer to end with this process."""

    async def close(self, *arguments: Any, **options: Any) -> Any:
        options["executor_wait"] = False
        return await super().close(*arguments, **options)


@contextmanager
def _start_local(workers: int) -> Iterator[Client]:
    """The workers are threads, since all they do is wait for vinfer."""
    has_dashboard = find_spec("bokeh") is not None
    with (
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            processes=False,
            worker_class=_HastyWorker,
            protocol="tcp://",
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster) as client,
    ):
        if has_dashboard:
            say(f"the dashboard is at {client.dashboard_link}")
        yield client


def _run(client: Client, job: Job, numbers: Sequence[int], threads: int | None) -> list[bytes]:
    run = uuid.uuid4().hex
    futures = {
        client.submit(
            subprocess.run,
            job.segment_command(number, threads),
            cwd=os.getcwd(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
            key=(f"segment-{run}", number),
            priority=-number,
            retries=RETRIES,
        ): number
        for number in numbers
    }
    printed = []
    with Progress(len(numbers)) as progress:
        for future in as_completed(futures):
            try:
                result = future.result()
            except Exception as error:
                raise JobError(f"segment {futures[future]} failed: {_explain(error)}") from error
            progress.advance(result.stderr.decode(errors="replace"))
            printed.append(result.stdout)
    return printed


def _explain(error: Exception) -> str:
    if isinstance(error, subprocess.CalledProcessError):
        if error.returncode < 0:
            return f"vinfer was ended by signal {-error.returncode}; is the worker out of memory?"
        return f"its worker said\n{error.stderr.decode(errors='replace').rstrip()}"
    if isinstance(error, KilledWorker):
        return "each worker that took it has died; see their logs"
    if isinstance(error, OSError):
        return f"{error}; workers need vinfer, and the job's files at the same paths"
    return f"{error!r}; when the cluster is back, the same command goes on"
