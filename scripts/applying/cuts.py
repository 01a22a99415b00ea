"""Applies that are cut short."""

import os
import signal
import time
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from pathlib import Path
from random import Random

from applying.front import Reply, Request
from applying.recovery import Tools, WithTerraform, addresses, reported
from applying.stores import STORES, Local
from applying.tools import require, score, start

ROOT = """
resource "random_id" "name" {
  count       = 12
  byte_length = 4
}
resource "time_sleep" "slow" {
  count           = 12
  create_duration = "${10 + 25 * count.index}ms"
  triggers        = { name = random_id.name[count.index].hex }
}
resource "local_file" "file" {
  count    = 12
  filename = "files/${time_sleep.slow[count.index].triggers.name}"
  content  = format("%04000d", count.index)
}
resource "terraform_data" "last" {
  count = 12
  input = local_file.file[count.index].id
}
"""
OBJECTS = 48

KILL, CANCEL, CRASH, OUTAGE = "SIGKILL", "SIGTERM", "provider crash", "failing store"


def check(tfwave: str, seeds: range) -> bool:
    """Cut one apply short for each seed, on each backend in turn."""
    return score((f"seed {seed}", partial(cut, tfwave, seed)) for seed in seeds)


def cut(tfwave: str, seed: int) -> str:
    """Check that Terraform opens what is left and finds all that was reported, and that tfwave can go on from it."""
    random = Random(seed)
    kind = STORES[seed % len(STORES)]
    cause = random.choice([KILL, KILL, CANCEL, CRASH] + [OUTAGE] * (kind is not Local))
    with kind(ROOT) as store:
        tools = WithTerraform(tfwave, store)
        tools.run("terraform", "init")
        tools.plan()
        output, status = apply_until(tools, cause, random)
        steps = tools.recover(output)
        stored = addresses(tools.pull())
        require(reported(output) <= stored, f"{cause} on {kind.name}: the state lacks {reported(output) - stored}")
        require(status or len(stored) == OBJECTS, f"{cause} on {kind.name}: success with {len(stored)} objects")
        tools.plan()
        tools.run(*tools.apply_command())
        tools.run(tfwave, "plan", "--detailed-exitcode")
    ending = f"restored by {' and '.join(steps)}" if steps else "opened as it was" if status else "it finished anyway"
    return f"{cause} on {kind.name}: {ending}"


def apply_until(tools: Tools, cause: str, random: Random) -> tuple[str, int]:
    """Apply, and strike a moment after a random line of progress."""
    store = tools.store

    def deny(request: Request) -> tuple[bytes, bool]:
        return (store.sign_in(request) or Reply(HTTPStatus.FORBIDDEN)).encode(), True

    lines: list[str] = []
    with tools.start_apply() as process:
        moment = random.randrange(1, OBJECTS * 3 // 2)
        for line in process.stdout or []:
            lines.append(line)
            if len(lines) != moment:
                continue
            time.sleep(random.random() * 0.005)
            if cause == OUTAGE:
                store.respond = deny
            elif cause == CRASH:
                for provider in providers_of(process.pid):
                    with suppress(ProcessLookupError):
                        os.kill(provider, signal.SIGKILL)
            else:
                process.send_signal(signal.Signals[cause])
    # A request of the apply's may still be under way.
    with store.one_at_a_time:
        store.respond = store.respond_well
    return "".join(lines), process.returncode


def providers_of(parent: int) -> list[int]:
    """Find the providers among a process's own children."""
    with start(Path(), "pgrep", "-P", str(parent), "-f", "terraform-provider") as search:
        return [int(found) for found in search.communicate()[0].split()]
