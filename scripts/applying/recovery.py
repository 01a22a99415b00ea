"""Following the advice that an apply gives when it is cut short, and checking that nothing is lost."""

import json
import re
from pathlib import Path
from subprocess import Popen

from applying.stores import Store
from applying.tools import require, run, start
from conformance.cases import STATE

RESCUE_FILE = "errored.tfstate"


class Tools:
    """Runs tfwave on a store's root, and does to the store what Terraform's commands would."""

    def __init__(self, tfwave: str, store: Store) -> None:
        """Work on `store`."""
        self.tfwave = tfwave
        self.store = store

    def run(self, *command: str, status: int | None = 0) -> str:
        """Run a command in the root."""
        return run(self.store.root, *command, status=status, environment=self.store.environment)

    def plan(self, *flags: str) -> None:
        """Save a plan beside the root."""
        self.run(self.tfwave, "plan", "--out", "../plan", *flags)

    def apply_command(self, *flags: str) -> list[str]:
        """Give the command that applies that plan."""
        return [self.tfwave, "apply", "--auto-approve", "--json", "../plan", *flags]

    def start_apply(self) -> Popen[str]:
        """Start applying that plan."""
        return start(self.store.root, *self.apply_command(), environment=self.store.environment)

    def force_unlock(self, lock_id: str) -> None:
        """Release the lock if it has this ID."""
        if self.store.lock_id() == lock_id:
            self.store.unlock()

    def restore(self, commands: list[str]) -> None:
        """Store the state that the last of `commands` names, with the checks that `terraform state push` makes."""
        path = Path(commands[-1].split()[-1])
        require(not self.store.lock_id(), "the state cannot be pushed, since it is locked")
        new = json.loads(path.read_bytes())
        old = json.loads(self.store.read() or "{}")
        require(not old or (old["lineage"] == new["lineage"] and old["serial"] < new["serial"]), "the push is refused")
        self.store.write(path.read_bytes())

    def pull(self) -> bytes:
        """Get the state."""
        return self.store.read()

    def recover(self, output: str) -> list[str]:
        """Take the steps that `output` and docs/apply.md advise, and name those that were needed."""
        steps = []
        if (copy := self.store.root / f"{STATE}.next").exists():
            copy.replace(self.store.root / STATE)
            steps.append("its whole copy")
        if self.store.lock_id():
            # A process that was killed gave no advice, but the next apply does.
            advised = advised_lock_id(output) or advised_lock_id(self.run(*self.apply_command(), status=1))
            require(advised, f"nothing says how to release the lock: {output}")
            self.force_unlock(advised)
            require(not self.store.lock_id(), f"force-unlock {advised} left the lock")
            steps.append("force-unlock")
        # They stand in a JSON string.
        if commands := re.search(r"\\n(terraform init.*?state push [\w/.-]+)", output):
            self.restore(commands[1].split("\\n"))
            steps.append("state push")
        return steps


class WithTerraform(Tools):
    """Runs Terraform's own commands."""

    def force_unlock(self, lock_id: str) -> None:
        """Run `force-unlock`. In s3 it fails if only one of the two kinds of lock is held, but removes that one."""
        self.run("terraform", "force-unlock", "-force", lock_id, status=None)

    def restore(self, commands: list[str]) -> None:
        """Run them as they are."""
        self.run("sh", "-ec", "\n".join(commands))

    def pull(self) -> bytes:
        """Run `state pull`."""
        return self.run("terraform", "state", "pull", "-no-color").encode()


def advised_lock_id(output: str) -> str:
    """Find the ID that a message says to give to `force-unlock`."""
    found = re.search(r'force-unlock ([\w/-]+)`|The lock\'s ID is \\"([\w-]+)', output)
    return (found[1] or found[2]) if found else ""


def reported(output: str) -> set[str]:
    """List the objects that an apply said it had created."""
    return set(re.findall(r"^\.: (\S+): created$", output, re.MULTILINE))


def addresses(state: bytes) -> set[str]:
    """List the objects in a state."""
    require(not state or state.startswith(b"{"), f"the state is not one: {state[:100]!r}")
    return {
        f"{resource['type']}.{resource['name']}" + (f"[{instance['index_key']}]" if "index_key" in instance else "")
        for resource in json.loads(state or "{}").get("resources", [])
        for instance in resource["instances"]
    }
