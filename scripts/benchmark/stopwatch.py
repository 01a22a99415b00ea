"""Run commands a few at a time, and print what they cost as JSON.

The kernel counts a parent's memory towards the peak of each child, so this runs as a small process of its own.
It reads {"command": [...], "folders": [...], "parallel": N} and runs the command once in each folder.
"""

import json
import os
import sys
import time

QUIET = [(os.POSIX_SPAWN_OPEN, descriptor, os.devnull, os.O_RDWR, 0) for descriptor in range(3)]
BYTES_PER_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


def main() -> None:
    """Time the request on stdin."""
    request = json.load(sys.stdin)
    command, waiting = request["command"], request["folders"][::-1]
    running, cpu, peak, failures = 0, 0.0, 0, 0
    start = time.perf_counter()
    while waiting or running:
        if waiting and running < request["parallel"]:
            os.chdir(waiting.pop())
            os.posix_spawnp(command[0], command, os.environ, file_actions=QUIET)
            running += 1
            continue
        _, status, usage = os.wait3(0)
        running -= 1
        cpu += usage.ru_utime + usage.ru_stime
        peak = max(peak, usage.ru_maxrss * BYTES_PER_RSS_UNIT)
        failures += status != 0
    seconds = time.perf_counter() - start
    json.dump({"seconds": seconds, "cpu_seconds": cpu, "peak_bytes": peak, "failed_processes": failures}, sys.stdout)


if __name__ == "__main__":
    main()
