"""stopwatch.py REPORT COMMAND...: runs the command, and writes its seconds and peak KiB.

A child's peak memory starts from its parent's, so the parent must be as small as this one.
"""

import os
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
    seconds = time.perf_counter() - start
    with open(sys.argv[1], "w") as report:
        print(seconds, usage.ru_maxrss, file=report)
    sys.exit(os.waitstatus_to_exitcode(status))
