"""Runs a vinfer job in segments on a Dask cluster. Run again after any interruption, it computes
only what is missing. Workers need vinfer, and the job's files at the same paths."""

import argparse
import signal
import time

from vinfer_dask import summary
from vinfer_dask.job import Job, JobError
from vinfer_dask.progress import say

EXAMPLES = """examples:
  vinfer-dask -- upscale film.mkv large.mkv
  vinfer-dask --scheduler tcp://head:8786 -- detect film.mkv --model yolo11n.onnx --json boxes.jsonl
"""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="vinfer-dask",
        usage="%(prog)s [--scheduler ADDRESS | --workers N] -- COMMAND...",
        description=__doc__,
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--scheduler", metavar="ADDRESS", help="by default, a local cluster")
    where.add_argument(
        "--workers", metavar="N", type=int, help="local ones; by default one a CPU, up to 8"
    )
    parser.add_argument("command", metavar="COMMAND", nargs="+", help="a vinfer command line")
    arguments = parser.parse_args()
    if arguments.workers is not None and arguments.workers < 1:
        parser.error("--workers must be 1 or more")
    return arguments


def run(job: Job, scheduler: str | None, workers: int | None) -> None:
    start = time.monotonic()
    printed = []
    if numbers := job.plan():
        # Dask takes a second to load, which --help and a mistyped command need not wait for.
        from vinfer_dask.cluster import compute

        printed = compute(job, numbers, scheduler, workers)
    joined = job.join()
    if job.summary:
        summary.write(job.summary, summary.merge(printed, joined, time.monotonic() - start))


def main() -> int:
    arguments = parse_arguments()
    try:
        run(Job.parse(arguments.command), arguments.scheduler, arguments.workers)
    except JobError as error:
        if str(error):
            say(f"error: {error}")
        return error.status
    except KeyboardInterrupt:
        say("stopped; the same command goes on from the finished segments")
        return 128 + signal.SIGINT
    return 0
