#!/usr/bin/env python3
"""Record Terraform's answers: to the conformance cases, or for existing roots, to compare with tfwave's at once.

A PATH is a case file or a folder of them. corpora/conformance/README.md describes both formats.
Both verbs need `terraform`, which scripts/peers/setup.sh installs.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from conformance import terraform
from conformance.checking import answer_of, ask_judge, find_program
from conformance.exact_json import loads
from conformance.recording import record


def parse_arguments() -> argparse.Namespace:
    """Read the command line."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    verbs = parser.add_subparsers(dest="verb", required=True)
    recording = verbs.add_parser("record", help="write Terraform's answers into the cases")
    recording.add_argument("paths", metavar="PATH", nargs="+", type=Path)
    comparing = verbs.add_parser("compare", help="plan existing roots with both tools, and ask the judge")
    comparing.add_argument("tfwave", type=find_program)
    comparing.add_argument("paths", metavar="ROOT", nargs="+", type=os.path.relpath)
    comparing.add_argument("--whole", action="store_true", help="compare the whole JSON document")
    return parser.parse_args()


def case_files(paths: list[Path]) -> list[Path]:
    """Find the case files at or under `paths`."""
    found = [file for path in paths for file in (sorted(path.rglob("*")) if path.is_dir() else [path])]
    return [file for file in found if file.suffix in {".txtar", ".jsonl"}]


def compare(tfwave: str, roots: list[str], *, whole: bool) -> bool:
    """Plan `roots` with both tools, and print what the judge says of each."""
    answers = {root: answer_of(terraform.init_and_plan(Path(root), []), whole=whole) for root in roots}
    run = subprocess.run([tfwave, "plan", "--json", *roots], stdout=subprocess.PIPE, encoding="utf-8", check=False)
    lines = {line["root"]: line for line in map(loads, filter(None, run.stdout.split("\n")))}
    differences = {root: why for root, answer in answers.items() if (why := ask_judge(answer, lines.get(root)))}
    for root, why in differences.items():
        print(f"FAIL {root}: {why[:300]}")
    print(f"{len(answers) - len(differences)} passed, {len(differences)} failed")
    return not differences


def main() -> bool:
    """Run the chosen verb, and say whether all went well."""
    args = parse_arguments()
    if args.verb == "record":
        return record(case_files(args.paths))
    return compare(args.tfwave, args.paths, whole=args.whole)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
