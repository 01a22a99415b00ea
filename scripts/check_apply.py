#!/usr/bin/env python3
"""Check `tfwave apply` on emulators, and against Terraform. docs/apply.md describes each check, and how to run it."""

import argparse
import os
import sys
from pathlib import Path

from applying import cases, contract, cuts, turns
from conformance.cases import plan_case
from conformance.checking import find_program


def parse_arguments() -> argparse.Namespace:
    """Read the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tfwave", type=find_program)
    verbs = parser.add_subparsers(dest="verb", required=True)
    recorded = verbs.add_parser("cases", help="apply recorded cases with both tools, and converge the deferred ones")
    recorded.add_argument("paths", metavar="PATH", nargs="+", type=Path)
    verbs.add_parser("turns", help="take turns with Terraform on AWS roots").add_argument("roots", type=int)
    verbs.add_parser("locks", help="take turns with Terraform on each backend, and hold its lock with each tool")
    promises = verbs.add_parser("contract", help="make each request to each backend go wrong in turn")
    promises.add_argument("--full", action="store_true", help="try every fault at every request")
    cut = verbs.add_parser("cuts", help="cut applies short at random")
    cut.add_argument("runs", type=int)
    cut.add_argument("--seed", type=int, default=1)
    return parser.parse_args()


def main() -> bool:
    """Run the chosen check, and say whether it passed."""
    args = parse_arguments()
    if args.verb in {"contract", "locks", "cuts"}:
        if "TFWAVE_TEST_AWS" not in os.environ:
            sys.exit("error: this needs emulators, so run it under scripts/with-emulators")
        os.environ["AWS_ENDPOINT_URL"] = os.environ["TFWAVE_TEST_AWS"]
    if not os.environ.get("AWS_ENDPOINT_URL", "").startswith("http://127.0.0.1:"):
        sys.exit("error: this makes real changes, so run it under scripts/peers/with-moto")
    if args.verb == "cases":
        files = [file for path in args.paths for file in (sorted(path.rglob("*.txtar")) if path.is_dir() else [path])]
        return cases.check(args.tfwave, [plan_case(file) for file in files])
    if args.verb == "contract":
        return contract.check(args.tfwave, is_full=args.full)
    if args.verb == "cuts":
        return cuts.check(args.tfwave, range(args.seed, args.seed + args.runs))
    return turns.check_locks(args.tfwave) if args.verb == "locks" else turns.check_aws(args.tfwave, args.roots)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
