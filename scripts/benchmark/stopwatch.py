"""Run commands a few at a time, and print what they cost as JSON.

The kernel counts a parent's memory towards the peak of each child, so this runs as a small process of its own.
It reads {"commands": [{"words": [...], "folder": ..., "stdout": ..., "stderr": ...}], "parallel": N}.
"""

import json
import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

BYTES_PER_RSS_UNIT = 1 if sys.platform == "darwin" else 1024
SECONDS_BETWEEN_SAMPLES = 0.25


class ProviderMemory(threading.Thread):
    """Samples the summed resident size of the processes that the commands start. Only Linux tells."""

    peak = 0

    def run(self) -> None:
        """Sample until the process ends."""
        while True:
            time.sleep(SECONDS_BETWEEN_SAMPLES)
            started = [pid for command in _children(str(os.getpid())) for pid in _children(command)]
            self.peak = max(self.peak, sum(map(_resident_bytes, started)))


def _children(pid: str) -> list[str]:
    with suppress(OSError):
        return [child for file in Path("/proc", pid).glob("task/*/children") for child in file.read_text().split()]
    return []


def _resident_bytes(pid: str) -> int:
    with suppress(OSError):
        process = Path("/proc", pid)
        # Between fork and exec, a child shows its parent's memory.
        if (process / "exe").readlink() != Path("/proc", _parent(process), "exe").readlink():
            return int((process / "statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
    return 0


def _parent(process: Path) -> str:
    return (process / "stat").read_text().rpartition(")")[2].split()[1]


def main() -> None:
    """Time the request on stdin."""
    request = json.load(sys.stdin)
    waiting = request["commands"][::-1]
    running, cpu, peak, failures = 0, 0.0, 0, 0
    providers = ProviderMemory(daemon=True)
    providers.start()
    start = time.perf_counter()
    while waiting or running:
        if waiting and running < request["parallel"]:
            command = waiting.pop()
            files = enumerate([os.devnull, command["stdout"], command["stderr"]])
            opens = [(os.POSIX_SPAWN_OPEN, fd, path, os.O_RDWR | os.O_CREAT | os.O_TRUNC, 0o600) for fd, path in files]
            os.chdir(command["folder"])
            os.posix_spawnp(command["words"][0], command["words"], os.environ, file_actions=opens)
            running += 1
            continue
        _, status, usage = os.wait3(0)
        running -= 1
        cpu += usage.ru_utime + usage.ru_stime
        peak = max(peak, usage.ru_maxrss * BYTES_PER_RSS_UNIT)
        failures += status != 0
    seconds = time.perf_counter() - start
    memory = {"peak_bytes": peak, "provider_peak_bytes": providers.peak}
    json.dump({"seconds": seconds, "cpu_seconds": cpu, "failed_processes": failures} | memory, sys.stdout)


if __name__ == "__main__":
    main()
