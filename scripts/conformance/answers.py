"""The parts of a plan, or of a refusal, that are compared."""

import os
import re

from conformance.exact_json import Object, dumps

RESOURCE_KEYS = (
    "previous_address",
    "module_address",
    "mode",
    "type",
    "name",
    "index",
    "provider_name",
    "action_reason",
)
CHANGE_KEYS = (
    "actions",
    "before",
    "after",
    "after_unknown",
    "before_sensitive",
    "after_sensitive",
    "replace_paths",
    "importing",
)


def plan_answer(plan: Object) -> Object:
    """Keep the changes, the drift and the statuses of the checks."""
    return {
        "outcome": "planned",
        "resource_changes": _by_address(plan.get("resource_changes", [])),
        "resource_drift": _by_address(plan.get("resource_drift", [])),
        "output_changes": {name: _pick(change, CHANGE_KEYS) for name, change in plan.get("output_changes", {}).items()},
        "checks": {check["address"]["to_display"]: check["status"] for check in plan.get("checks", [])},
    }


def document_answer(plan: Object) -> Object:
    """Keep everything but the time, and sort the lists whose order Terraform leaves to chance."""
    document = {key: value for key, value in plan.items() if key != "timestamp"}
    for name in ("relevant_attributes", "action_invocations"):
        document.get(name, []).sort(key=dumps)
    modules = list(document["planned_values"]["root_module"].get("child_modules", []))
    while modules:
        children = modules.pop().get("child_modules", [])
        children.sort(key=lambda child: child["address"])
        modules += children
    return {"outcome": "planned", "document": document}


def expr_answer(plan: Object, name: str) -> Object:
    """Keep the value of the expression `name`, its type, and those of its masks that mark anything."""
    change = next(entry["change"] for entry in plan["resource_changes"] if entry["name"] == name)
    known = {"value": change["after"].get("input"), "type": plan["planned_values"]["outputs"].get(name, {}).get("type")}
    masks = {"unknown": change["after_unknown"].get("input"), "sensitive": change["after_sensitive"].get("input")}
    return {"outcome": "planned"} | _pick(known, tuple(known)) | {key: it for key, it in masks.items() if _any_true(it)}


def error_answer(errors: list[Object]) -> Object:
    """Keep the place and the summary of each error."""
    return {
        "outcome": "deferred" if all(map(_is_unknown_expansion, errors)) else "error",
        "errors": dict(sorted((place(error), re.sub(r"^Cycle:.*", "Cycle", error["summary"])) for error in errors)),
    }


def place(diagnostic: Object) -> str:
    """Name the file and line of a diagnostic, if it has any."""
    at = diagnostic.get("range")
    return f"{os.path.normpath(at['filename'])}:{at['start']['line']}" if at and at["filename"] else ""


def _by_address(changes: list[Object]) -> Object:
    found: Object = {}
    for change in changes:
        key = change["address"] + (f" deposed {change['deposed']}" if change.get("deposed") else "")
        while key in found:
            key += " again"
        found[key] = _pick(change, RESOURCE_KEYS) | _pick(change["change"], CHANGE_KEYS)
    return found


def _pick(source: Object, keys: tuple[str, ...]) -> Object:
    return {key: source[key] for key in keys if source.get(key) is not None}


def _any_true(mask: object) -> bool:
    if isinstance(mask, dict):
        return any(map(_any_true, mask.values()))
    return any(map(_any_true, mask)) if isinstance(mask, list) else mask is True


def _is_unknown_expansion(error: Object) -> bool:
    is_expansion = error["summary"] in {f"Invalid {name} argument" for name in ("count", "for_each", "enabled")}
    return is_expansion and re.search("until (the )?apply", error["detail"]) is not None
