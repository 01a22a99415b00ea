#!/usr/bin/env python3
"""Fill fuzz/corpus with starting inputs for each fuzz target, from the conformance cases."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

TOP = Path(__file__).resolve().parent.parent
CASES = TOP / "corpora/conformance"
ARGUMENT = r'"(?:[^"\\]|\\[nrt"\\]|\\u[0-9a-f]{4})*"|-?[\d.]+'
LITERAL_CALL = re.compile(rf"(\w+)\(((?:{ARGUMENT})(?:, (?:{ARGUMENT}))*)\)")


def _expressions() -> Iterator[str]:
    for path in sorted(CASES.glob("exprs/*.jsonl")):
        yield from (json.loads(line)["expr"] for line in path.read_text(encoding="utf-8").split("\n") if line)


def _files(pattern: str) -> Iterator[str]:
    return (path.read_text(encoding="utf-8", errors="replace") for path in sorted(CASES.glob(f"plans/**/{pattern}")))


def _roots() -> Iterator[str]:
    prelude = (CASES / "exprs/prelude.tf").read_text(encoding="utf-8")
    for expression in _expressions():
        yield f'output "x" {{\n  value = {expression}\n}}\n' + (prelude if "local." in expression else "")
    for main in sorted(CASES.glob("plans/**/main.tf")):
        texts = [main, *sorted(main.parent.glob("*/**/main.tf"))[:1]]
        yield "\f".join(path.read_text(encoding="utf-8", errors="replace") for path in texts)


def _calls() -> Iterator[str]:
    target = (TOP / "fuzz/fuzz_targets/functions.rs").read_text(encoding="utf-8")
    names = re.findall(r'"(\w+)"', target[target.index("const FUNCTIONS") : target.index("];")])
    for name, arguments in LITERAL_CALL.findall("\n".join(_expressions())):
        if name in names:
            texts = (
                json.loads(text, strict=False) if text[0] == '"' else text for text in re.findall(ARGUMENT, arguments)
            )
            yield chr(names.index(name)) + "\0".join(texts)


def main() -> None:
    """Write the seeds."""
    seeds = {
        "syntax": [*_files("*.tf"), *_files("*.tf.json"), *_files("*.tfvars"), *_expressions()],
        "functions": list(_calls()),
        "state": [*_files("*.tfstate"), *map(Path.read_text, TOP.glob("backends/tests/it/samples/*.json"))],
        "evaluation": list(_roots()),
    }
    for target, texts in seeds.items():
        folder = TOP / "fuzz/corpus" / target
        folder.mkdir(parents=True, exist_ok=True)
        for number, text in enumerate(texts):
            (folder / f"seed-{number}").write_text(text, encoding="utf-8", errors="replace")


if __name__ == "__main__":
    main()
