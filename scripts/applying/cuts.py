"""Applies that are cut short."""

import json
import os
import re
import signal
import tempfile
import time
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from random import Random
from threading import Event, Thread

from applying.tools import (
    MismatchError,
    ask_aws,
    make_state_store,
    moto,
    plan_and_apply,
    require,
    run,
    s3_backend,
    score,
    start,
)
from conformance.cases import write_tree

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

KILL, CRASH, OUTAGE = "SIGKILL", "provider crash", "failing store"

is_down = Event()


class Store(BaseHTTPRequestHandler):
    """Passes requests on to moto, but during an outage fails each write of a state."""

    def relay(self) -> None:
        """Answer one request."""
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if is_down.is_set() and self.command == "PUT" and ".tflock" not in self.path:
            self.send_error(HTTPStatus.FORBIDDEN)
            return
        connection = moto()
        connection.request(self.command, self.path, body, dict(self.headers))
        reply = connection.getresponse()
        self.send_response_only(reply.status)
        for header in reply.getheaders():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(reply.read())

    do_GET = do_HEAD = do_PUT = do_DELETE = relay  # noqa: N815

    def log_message(self, *_: object) -> None:
        """Keep quiet."""


class Server(ThreadingHTTPServer):
    """Serves the store."""

    def handle_error(self, *_: object) -> None:
        """Say nothing of a client that was killed."""


def check(tfwave: str, seeds: range) -> bool:
    """Cut one apply short for each seed."""
    make_state_store()
    with Server(("127.0.0.1", 0), Store) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        store = f"http://127.0.0.1:{server.server_port}"
        return score((f"seed {seed}", partial(cut, tfwave, store, Random(seed))) for seed in seeds)


def cut(tfwave: str, store: str, random: Random) -> str:
    """Check that Terraform opens what is left and finds all that was reported, and that tfwave can go on from it."""
    cause = random.choice([KILL, KILL, CRASH, OUTAGE])
    backend = "s3" if cause == OUTAGE else random.choice(["local", "s3"])
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "root")
        settings = ["use_lockfile = true", 'dynamodb_table = "locks"', f'endpoints = {{ s3 = "{store}" }}']
        write_tree(root, {"main.tf": (s3_backend(Path(scratch).name, *settings) if backend == "s3" else "") + ROOT})
        run(root, "terraform", "init")
        run(root, tfwave, "plan", "--out", "../plan")
        output, status = apply_until(tfwave, root, cause, random)
        steps = recover(root) if status else []
        reported = set(re.findall(r"^\.: (\S+): created$", output, re.MULTILINE))
        stored = addresses(root)
        require(reported <= stored, f"{cause} on {backend}: the state lacks {sorted(reported - stored)}")
        require(status or len(stored) == OBJECTS, f"{cause} on {backend}: success with {len(stored)} objects")
        plan_and_apply(tfwave, root)
        run(root, tfwave, "plan", "--detailed-exitcode")
    ending = f"restored by {' and '.join(steps)}" if steps else "opened as it was" if status else "it finished anyway"
    return f"{cause} on {backend}: {ending}"


def addresses(root: Path) -> set[str]:
    """List the objects in the state, as Terraform reads it."""
    shown = json.loads(run(root, "terraform", "show", "-json"))
    return {resource["address"] for resource in shown.get("values", {}).get("root_module", {}).get("resources", [])}


def apply_until(tfwave: str, root: Path, cause: str, random: Random) -> tuple[str, int]:
    """Apply, and strike a moment after a random line of progress."""
    lines: list[str] = []
    with start(root, tfwave, "apply", "--auto-approve", "--json", "../plan") as process:
        moment = random.randrange(1, OBJECTS * 3 // 2)
        for line in process.stdout or []:
            lines.append(line)
            if len(lines) != moment:
                continue
            time.sleep(random.random() * 0.005)
            if cause == OUTAGE:
                is_down.set()
            for victim in {KILL: [process.pid], CRASH: providers_of(process.pid), OUTAGE: []}[cause]:
                os.kill(victim, signal.SIGKILL)
    is_down.clear()
    return "".join(lines), process.returncode


def providers_of(parent: int) -> list[int]:
    """Find the providers among a process's own children."""
    with start(Path(), "pgrep", "-P", str(parent), "-f", "terraform-provider") as search:
        return [int(found) for found in search.communicate()[0].split()]


def recover(root: Path) -> list[str]:
    """Take the steps in docs/apply.md, and name those that were needed."""
    steps = []
    if (copy := root / "terraform.tfstate.next").exists():
        copy.replace(root / "terraform.tfstate")
        steps.append("its whole copy")
    if lock := lock_on(root):
        # It fails if only one of the two kinds of lock was held, but still removes that one.
        with suppress(MismatchError):
            run(root, "terraform", "force-unlock", "-force", lock)
        require(not lock_on(root), "force-unlock left the lock")
        steps.append("force-unlock")
    if (root / "errored.tfstate").exists():
        run(root, "terraform", "state", "push", "errored.tfstate")
        steps.append("state push")
    return steps


def lock_on(root: Path) -> str | None:
    """Get the ID of a lock that was left behind."""
    key = f"{root.parent.name}.tflock"
    found = re.search(r'"ID":"(.*?)"', ask_aws("s3", f"GET /tfstate/{key}"))
    return found[1] if found else None
