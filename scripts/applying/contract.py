"""What an apply promises on every backend. These checks need the emulators, but neither Terraform nor a provider."""

import fcntl
import json
import signal
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import Enum
from functools import partial
from http import HTTPStatus
from threading import Barrier, BrokenBarrierError, Event
from typing import TYPE_CHECKING
from uuid import uuid4

from applying.front import Reply, Request
from applying.recovery import RESCUE_FILE, Tools, addresses, reported
from applying.stores import STORES, VARIANTS, Local, S3WithoutLock, Store
from applying.tools import PATIENCE, require, score
from conformance.cases import STATE

if TYPE_CHECKING:
    from subprocess import Popen

    from conformance.exact_json import Object

ROOT = """
resource "terraform_data" "first" { input = terraform.workspace }
resource "terraform_data" "second" { input = terraform_data.first.id }
output "id" { value = terraform_data.second.id }
"""
OBJECTS = {"terraform_data.first", "terraform_data.second"}
INTRUDER = "terraform_data.intruder"

# Most of a check's time goes in waiting.
AT_ONCE = 8


class Fault(Enum):
    """What goes wrong at one request."""

    LOST = "the reply is lost"
    CUT_SHORT = "the reply is cut short"
    STALLED = "the request stalls, and arrives after the next"
    THROTTLED = "the request is throttled"
    EXPIRED = "the credentials expire"
    REVOKED = "the credentials are revoked"
    OVERTAKEN = "another process forces the lock open and writes"
    CANCELLED = "the process is cancelled"
    KILLED = "the process is killed"


PASSING = {Fault.LOST, Fault.CUT_SHORT, Fault.STALLED, Fault.THROTTLED}
SIGNALS = {Fault.CANCELLED: signal.SIGTERM, Fault.KILLED: signal.SIGKILL}


def check(tfwave: str, *, is_full: bool) -> bool:
    """Run the checks. Unless `is_full`, each request meets only one of the faults, which are taken in turn."""
    return score(checks(tfwave, is_full=is_full), AT_ONCE)


def checks(tfwave: str, *, is_full: bool) -> Iterator[tuple[str, Callable[[], str]]]:
    """Name each check."""
    racing: list[type[Store]] = [*STORES, *VARIANTS, S3WithoutLock]
    for kind in racing:
        yield f"{kind.name}: race", partial(race, tfwave, kind)
    for kind in STORES + VARIANTS * is_full:
        yield f"{kind.name}: waiting", partial(wait_for_lock, tfwave, kind)
        faults = list(SIGNALS) if kind is Local else list(Fault)
        for moment in range(1, count_moments(tfwave, kind) + 1):
            for fault in faults if is_full else [faults[moment % len(faults)]]:
                yield f"{kind.name}: {fault.value} at {moment}", partial(survive, tfwave, kind, fault, moment)


class Saboteur:
    """Runs an apply, and makes one thing go wrong: at one request or, with a local state, at one line of progress."""

    def __init__(self, tools: Tools, fault: Fault | None, is_due: Callable[[int], bool]) -> None:
        """Strike at the first moment whose number `is_due`."""
        self.tools = tools
        self.store = tools.store
        self.fault = fault
        self.is_due = is_due
        self.moments = 0
        self.has_struck = False
        self.is_denying = False
        self.stalled: Request | None = None
        self.has_ended = Event()
        self.process: Popen[str] | None = None

    def apply(self) -> tuple[str, int]:
        """Give the apply's output and exit status."""
        self.store.respond = self.respond
        with self.store.one_at_a_time:
            self.process = self.tools.start_apply()
        lines = []
        with self.process:
            for line in self.process.stdout or []:
                lines.append(line)
                if isinstance(self.store, Local) and self.strikes() and self.fault in SIGNALS:
                    self.process.send_signal(SIGNALS[self.fault])
        with self.store.one_at_a_time:
            self.store.respond = self.store.respond_well
            self.has_ended.set()
        return "".join(lines), self.process.returncode

    def strikes(self) -> bool:
        """Count a moment, and say whether it is the one."""
        self.moments += 1
        strikes = not self.has_struck and self.is_due(self.moments)
        self.has_struck |= strikes
        return strikes

    def respond(self, request: Request) -> tuple[bytes, bool]:
        """Answer a request, or fail to."""
        with self.store.one_at_a_time:
            fault = self.fault if self.strikes() else None
            if fault is not Fault.STALLED:
                return self.spoil(request, fault)
            self.stalled = request
        self.has_ended.wait(PATIENCE)
        return b"", False

    def spoil(self, request: Request, fault: Fault | None) -> tuple[bytes, bool]:
        """Answer a request as `fault` says."""
        if fault is Fault.THROTTLED:
            return Reply(HTTPStatus.TOO_MANY_REQUESTS).encode(), True
        if fault is Fault.OVERTAKEN:
            self.store.unlock()
            self.store.write(with_intruder(self.store.read()))
        self.is_denying |= fault in {Fault.EXPIRED, Fault.REVOKED}
        if self.is_denying and not self.store.sign_in(request):
            return Reply(HTTPStatus.FORBIDDEN).encode(), True
        self.is_denying &= not (self.fault is Fault.EXPIRED and self.store.signs_in)
        reply, _ = self.store.respond_well(request)
        if self.stalled:
            self.store.respond_well(self.stalled)
            self.stalled = None
        if self.process and fault in SIGNALS:
            self.process.send_signal(SIGNALS[fault])
        if fault in {Fault.LOST, Fault.KILLED}:
            return b"", False
        return (reply[:-3], False) if fault is Fault.CUT_SHORT else (reply, True)


def with_intruder(state: bytes) -> bytes:
    """Give the next revision of a state, as another process would write it."""
    parsed: Object = {"version": 4, "serial": 0, "lineage": str(uuid4()), "resources": []}
    parsed |= json.loads(state or "{}")
    kind, name = INTRUDER.split(".")
    instance = {"schema_version": 0, "attributes": {"id": name}}
    provider = 'provider["terraform.io/builtin/terraform"]'
    intruder = {"mode": "managed", "type": kind, "name": name, "provider": provider, "instances": [instance]}
    return json.dumps(parsed | {"serial": parsed["serial"] + 1, "resources": [*parsed["resources"], intruder]}).encode()


def count_moments(tfwave: str, kind: type[Store]) -> int:
    """Count the moments of an apply in which nothing goes wrong."""
    with kind(ROOT) as store:
        tools = Tools(tfwave, store)
        tools.plan()
        saboteur = Saboteur(tools, None, lambda _: False)
        output, status = saboteur.apply()
        require(status == 0, f"{kind.name}: {output}")
        return saboteur.moments


def survive(tfwave: str, kind: type[Store], fault: Fault, moment: int) -> str:
    """Check that a fault loses nothing that was reported, and that the advice leads to a state that can be applied."""
    with kind(ROOT) as store:
        store.environment["TFWAVE_HTTP_TIMEOUT"] = "2" if fault is Fault.STALLED else "60"
        tools = Tools(tfwave, store)
        tools.plan()
        saboteur = Saboteur(tools, fault, moment.__eq__)
        output, status = saboteur.apply()
        if fault in PASSING or (fault is Fault.EXPIRED and store.signs_in):
            require(status == 0, f"the apply failed: {output}")
        if fault is Fault.CANCELLED or status == 0:
            require(not store.lock_id(), f"the lock was left: {output}")
        steps = tools.recover(output)
        stored = addresses(store.read())
        if fault is Fault.OVERTAKEN and saboteur.has_struck:
            require(INTRUDER in stored, f"the other's write was lost: {output}")
            stored |= rescued(store, output)
        require(reported(output) <= stored, f"the state lacks {reported(output) - stored}: {output}")
        if status:
            tools.plan()
            tools.run(*tools.apply_command())
        require(addresses(store.read()) >= OBJECTS, f"the state is not complete: {output}")
    return f"{fault.value}: " + (f"mended by {' and '.join(steps)}" if steps else "nothing to mend")


def rescued(store: Store, output: str) -> set[str]:
    """List the objects in the rescue file, if the output names one."""
    return addresses((store.root / RESCUE_FILE).read_bytes()) if RESCUE_FILE in output else set()


def race(tfwave: str, kind: type[Store]) -> str:
    """Check that of two applies of one plan, one succeeds."""
    with kind(ROOT) as store:
        tools = Tools(tfwave, store)
        tools.plan()
        both = Barrier(2, timeout=1)

        def in_step(request: Request) -> tuple[bytes, bool]:
            # Each request waits for one of the other apply's, until that has ended.
            with suppress(BrokenBarrierError):
                both.wait()
            return store.respond_well(request)

        store.respond = in_step
        processes = [tools.start_apply(), tools.start_apply()]
        outputs = [process.communicate(timeout=PATIENCE)[0] for process in processes]
        statuses = [process.returncode for process in processes]
        require(sorted(statuses) == [0, 1], f"they ended with {statuses}: {outputs}")
        require(addresses(store.read()) == OBJECTS and not store.lock_id(), f"the winner did not finish: {outputs}")
        lost = outputs[statuses.index(1)]
        require(reported(lost) <= rescued(store, lost) and "state push /" not in lost, f"the loser went on: {lost}")
    return "two applies race: one wins"


def wait_for_lock(tfwave: str, kind: type[Store]) -> str:
    """Check that `--lock-timeout` waits for a lock, for no longer than it says, and can be interrupted."""
    with kind(ROOT) as store, (store.root / STATE).open("a") as local_state:
        tools = Tools(tfwave, store)
        tools.plan()
        if kind is Local:
            fcntl.lockf(local_state, fcntl.LOCK_EX)
        else:
            Saboteur(tools, Fault.KILLED, lambda _: bool(store.lock_id())).apply()
        store.environment["TF_CLI_ARGS_apply"] = "-lock-timeout=10m"
        require("--lock-timeout" in tools.run(*tools.apply_command("--lock-timeout=50ms"), status=1), "it did not wait")
        for is_released in (False, True):
            with tools.start_apply() as process:
                require(any("waiting" in line for line in process.stdout or []), "it did not say that it waits")
                if is_released:
                    fcntl.lockf(local_state, fcntl.LOCK_UN)
                    with store.one_at_a_time:
                        store.unlock()
                else:
                    process.terminate()
                output = process.communicate(timeout=PATIENCE)[0]
            require(process.returncode == int(not is_released), output)
    return "--lock-timeout waits"
