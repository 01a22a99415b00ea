"""CPU time, which other work on the machine disturbs less than it does the time on the clock."""

import resource
import subprocess
import sys
from pathlib import Path


def cpu_seconds(command: list[str], folder: Path, *, may_fail: bool = False) -> float:
    """Run a command that prints much, and give the time that it took of all the cores together."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run = subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if run.returncode and not may_fail:
        sys.exit(f"error: `{' '.join(command)}` exited with {run.returncode}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
