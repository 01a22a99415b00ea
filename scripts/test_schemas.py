#!/usr/bin/env python3
"""Hold the JSON Schemas to a tfwave binary: to each line that it prints, and to each tfwave.toml that it takes."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from pathlib import Path

from jsonschema import Draft202012Validator

TOP = Path(__file__).resolve().parent.parent
COMMANDS = {
    "demo": ["roots", "init", "expand", "plan", "drift", "plan --affected HEAD", "plan --var missing=1"],
    "edited": ["diff HEAD", "plan --changed HEAD"],
    "deferred": ["expand", "plan"],
    "chain": ["roots", "plan --cascade"],
    "terragrunt": ["roots", "expand"],
    "demo/live/staging": ["explain . module.network.subnet_ids", "plan --out saved", "apply --auto-approve saved"],
    "policy": ["plan --policy policies/suffixes.rego"],
    "sweeps": ["show sweep-v1-first", "show sweep-v1-second"],
}
WRONG_CONFIGS = [
    "excludes = []",
    "[[roots]]\nvars = {}",
    "[[roots]]\nmatch = '*'\nworkspaces = []",
    "[[roots]]\nmatch = '*'\nenv = { A = 1 }",
    "[[drift.ignore]]\npaths = []",
    "[limits]\ninstance = 1",
    "[limits]\nnesting = 2001",
    "[limits]\nmemory = 'lots'",
]


def _closed(schema: dict[str, object]) -> dict[str, object]:
    """Forbid the fields that a schema does not list, which the published one leaves room for."""
    return {"additionalProperties": False, **schema} if "properties" in schema else schema


def _validator(name: str) -> Draft202012Validator:
    schema = json.loads((TOP / f"schemas/{name}.schema.json").read_text(encoding="utf-8"), object_hook=_closed)
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def _run(folder: Path, *command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", check=False)


def _line_problems(tfwave: Path, scratch: Path) -> Iterator[str]:
    for corpus in ("demo", "deferred", "chain", "terragrunt", "policy"):
        shutil.copytree(TOP / "corpora" / corpus, scratch / corpus, symlinks=True)
    shutil.copytree(TOP / "cli/tests/samples", scratch / "sweeps")
    for step in ("init", "-c user.name=tfwave -c user.email=tfwave@example.com commit --allow-empty -m none"):
        _run(scratch / "demo", "git", *step.split()).check_returncode()
    shutil.copytree(TOP / "corpora/demo", scratch / "edited")
    for step in ("init", "add .", "-c user.name=tfwave -c user.email=tfwave@example.com commit -m all"):
        _run(scratch / "edited", "git", *step.split()).check_returncode()
    (scratch / "edited/live/staging/new.tf").write_text('resource "terraform_data" "new" { input = 1 }', "utf-8")
    validator, fields = _validator("result"), set()
    for folder, commands in COMMANDS.items():
        for command in commands:
            run = _run(scratch / folder, tfwave, *command.split(), "--json", "--offline")
            if not run.stdout:
                yield f"{command} in {folder} prints nothing: {run.stderr}"
            for line in map(json.loads, run.stdout.splitlines()):
                fields.update(line)
                yield from (f"{command}: {it.json_path}: {it.message:.200}" for it in validator.iter_errors(line))
    listed = json.loads((TOP / "schemas/result.schema.json").read_text(encoding="utf-8"))["properties"]
    yield from (f"no command prints {field}" for field in listed.keys() - fields)


def _row_problems(tfwave: Path) -> Iterator[str]:
    validator = _validator("inventory")
    for corpus in ("demo", "deferred", "terragrunt"):
        for subject in ("resources", "modules", "providers"):
            run = _run(TOP / "corpora" / corpus, tfwave, "inventory", "--of", subject, "--json", "--offline")
            for row in map(json.loads, run.stdout.splitlines()):
                yield from (f"{subject}: {it.json_path}: {it.message:.200}" for it in validator.iter_errors(row))


def _config_problems(tfwave: Path, scratch: Path) -> Iterator[str]:
    pages = "".join(page.read_text(encoding="utf-8") for page in TOP.glob("docs/*.md"))
    right = re.findall(r"^```toml\n(.*?)^```", pages, re.DOTALL | re.MULTILINE)
    right += (path.read_text(encoding="utf-8") for path in TOP.glob("corpora/**/tfwave.toml"))
    validator = _validator("tfwave.toml")
    for text in right + WRONG_CONFIGS:
        (scratch / "tfwave.toml").write_text(text, encoding="utf-8")
        is_taken = "Invalid tfwave.toml" not in _run(scratch, tfwave, "roots").stderr
        is_valid = validator.is_valid(tomllib.loads(text))
        if not is_taken == is_valid == (text in right):
            yield f"tfwave takes it: {is_taken}; the schema takes it: {is_valid}\n{text}"


def main() -> None:
    """Test the binary that the one argument names."""
    tfwave = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as lines, tempfile.TemporaryDirectory() as configs:
        problems = [
            *_line_problems(tfwave, Path(lines)),
            *_row_problems(tfwave),
            *_config_problems(tfwave, Path(configs)),
        ]
    sys.exit("\n".join(dict.fromkeys(problems)) or None)


if __name__ == "__main__":
    main()
