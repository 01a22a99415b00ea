"""Whether the plan that a peer made while it was timed is the one that tfwave makes."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from conformance import terraform
from conformance.checking import answer_of, ask_judge
from conformance.exact_json import Object, difference, loads

# What a peer's messages call the changes that do something to an object, by the actions in a JSON plan.
ACTIONS = {
    ("create",): "create",
    ("read",): "read",
    ("update",): "update",
    ("delete",): "delete",
    ("delete", "create"): "replace",
    ("create", "delete"): "replace",
}


@dataclass(frozen=True)
class PeerPlan:
    """Where one root's `plan -json` leaves its messages and its saved plan."""

    peer: str
    root: str
    folder: Path
    scratch: Path

    @property
    def messages(self) -> Path:
        """The file of what it prints."""
        return self.scratch / "messages"

    @property
    def saved(self) -> Path:
        """The file for `-out`."""
        return self.scratch / "plan"

    def disagreement(self, line: Object | None, *, with_values: bool) -> str | None:
        """Say how tfwave's result `line` differs. Values take a `show`, which costs about half as much as the plan."""
        printed = self.messages.read_text(encoding="utf-8")
        messages = [loads(text) for text in printed.split("\n") if text.startswith("{")]
        diagnostics = [message["diagnostic"] for message in messages if message["type"] == "diagnostic"]
        if errors := [diagnostic for diagnostic in diagnostics if diagnostic["severity"] == "error"]:
            why = self._judge(terraform.Reply(errors=errors), line)
            return why and f"{why}; its first error is {errors[0]['summary']!r}"
        if not self.saved.exists():
            return "it made no plan, and gave no error"
        if line is None or "plan" not in line:
            return "only it made a plan"
        # OpenTofu's documents differ in details, so only its actions count.
        if not with_values or Path(self.peer).name == "tofu":
            return difference(_announced_actions(messages), _planned_actions(line["plan"]))
        command = [self.peer, "show", "-json", str(self.saved)]
        shown = subprocess.run(command, cwd=self.folder, capture_output=True, encoding="utf-8", check=False)
        if shown.returncode:
            return f"its plan cannot be shown: {shown.stderr}"
        return self._judge(terraform.Reply(plan=loads(shown.stdout)), line)

    def _judge(self, reply: terraform.Reply, line: Object | None) -> str | None:
        return ask_judge(answer_of(reply, whole=False), line)


def _announced_actions(messages: list[Object]) -> Object:
    changes = [message["change"] for message in messages if message["type"] == "planned_change"]
    return {change["resource"]["addr"]: change["action"] for change in changes if change["action"] in ACTIONS.values()}


def _planned_actions(plan: Object) -> Object:
    actions = {change["address"]: tuple(change["change"]["actions"]) for change in plan.get("resource_changes", [])}
    return {address: ACTIONS[each] for address, each in actions.items() if each in ACTIONS}
