#!/usr/bin/env python3
"""Record Terraform's answers to the conformance cases, and check tfwave against them.

A PATH is a case file or a folder of them. corpora/conformance/README.md describes both formats.
`record` and `compare` need `terraform`, which scripts/peers/setup.sh installs.
"""

import argparse
import sys
from pathlib import Path

from conformance.cases import cases_in
from conformance.checking import find_program, plan_cases, plan_roots, report
from conformance.recording import record


def parse_arguments() -> argparse.Namespace:
    """Read the command line."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    verbs = parser.add_subparsers(dest="verb", required=True)
    recording = verbs.add_parser("record", help="write Terraform's answers into the cases")
    recording.add_argument("paths", metavar="PATH", nargs="+", type=Path)
    check = verbs.add_parser("check", help="judge tfwave by the recorded answers")
    compare = verbs.add_parser("compare", help="plan existing roots with both tools, and compare")
    for verb, metavar in ((check, "PATH"), (compare, "ROOT")):
        verb.add_argument("tfwave", type=find_program)
        verb.add_argument("paths", metavar=metavar, nargs="+", type=Path)
        verb.add_argument("--show", type=int, default=40, help="how many failures to print")
    check.add_argument("--each", action="store_true", help="one process a case, not one for all")
    compare.add_argument("--whole", action="store_true", help="compare the whole JSON document")
    return parser.parse_args()


def case_files(paths: list[Path]) -> list[Path]:
    """Find the case files at or under `paths`."""
    found = [file for path in paths for file in (sorted(path.rglob("*")) if path.is_dir() else [path])]
    return [file for file in found if file.suffix in {".txtar", ".jsonl"}]


def main() -> bool:
    """Run the chosen verb, and say whether all went well."""
    args = parse_arguments()
    if args.verb == "record":
        return record(case_files(args.paths))
    if args.verb == "compare":
        return report(plan_roots(args.tfwave, args.paths, whole=args.whole), args.show)
    cases = [case for file in case_files(args.paths) for case in cases_in(file)]
    return report(plan_cases(args.tfwave, cases, each=args.each), args.show)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
