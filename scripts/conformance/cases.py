"""The two case formats, which corpora/conformance/README.md describes."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from conformance.exact_json import Object, loads

Files = dict[str, str]

BEFORE = "before/"
EXPECTED = "expected.json"
STATE = "terraform.tfstate"
PRELUDE = (Path(__file__).resolve().parents[2] / "corpora/conformance/exprs/prelude.tf").read_text(encoding="utf-8")


@dataclass
class Archive:
    """A .txtar file: a header, then named sections."""

    header: str
    sections: Files

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read the archive at `path`, keeping its line endings."""
        archive, name = cls("", {}), None
        for line in path.read_bytes().decode().removesuffix("\n").split("\n"):
            if line.startswith("-- ") and line.endswith(" --"):
                name = line[3:-3]
                archive.sections[name] = ""
            elif name is None:
                archive.header += line + "\n"
            else:
                archive.sections[name] += line + "\n"
        return archive

    def write(self, path: Path) -> None:
        """Write the archive to `path`."""
        sections = "".join(f"-- {name} --\n{text}" for name, text in self.sections.items())
        path.write_bytes((self.header + sections).encode())

    def options(self, key: str) -> list[list[str]]:
        """Split each header line that starts with `key:` into words."""
        lines = self.header.splitlines()
        return [shlex.split(line.removeprefix(f"{key}:")) for line in lines if line.startswith(f"{key}:")]

    def option(self, key: str) -> list[str]:
        """Split the first header line that starts with `key:` into words."""
        return next(iter(self.options(key)), [])

    def root(self) -> Files:
        """Pick the files of the root that is planned."""
        return {name: text for name, text in self.sections.items() if name != EXPECTED and not name.startswith(BEFORE)}

    def before(self) -> Files:
        """Pick the files of the configuration that made the state."""
        return {name.removeprefix(BEFORE): text for name, text in self.sections.items() if name.startswith(BEFORE)}


@dataclass
class Case:
    """A root, its flags, and what Terraform said."""

    name: str
    files: Files
    args: tuple[str, ...]
    expected: Object
    applied: str | None = None
    """The state that Terraform's apply left, where that is known."""


def plan_case(path: Path) -> Case:
    """Read a .txtar file."""
    archive = Archive.read(path)
    name = f"{path.parent.name}/{path.stem}"
    return Case(name, archive.root(), tuple(archive.option("args")), loads(archive.sections[EXPECTED]))


def prelude_for(path: Path) -> Files:
    """Make the file that the expressions in `path` are planned beside. Its ending decides the dialect."""
    return {"prelude.tofu" if path.stem.startswith("opentofu") else "prelude.tf": PRELUDE}


def lines_of(path: Path) -> list[str]:
    """Read the lines that are not blank. Only a newline ends one, whatever else a string holds."""
    return [line for line in path.read_text(encoding="utf-8").split("\n") if line.strip()]


def expr_file(name: str, expr: str) -> str:
    """Make a configuration that plans `expr` as a resource's input and as an output."""
    return (
        f"locals {{\n  {name} = {expr}\n}}\n"
        f'resource "terraform_data" "{name}" {{ input = local.{name} }}\n'
        f'output "{name}" {{\n  value     = local.{name}\n  sensitive = true\n}}\n'
    )


def write_tree(folder: Path, files: Files) -> None:
    """Write `files` under `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
