#!/usr/bin/env python3
"""Write a benchmark workload that both Terraform and tfwave can plan.

The shapes `aws` and `aws_tags` use the AWS provider, and keep state in an S3 bucket named tfstate, which must exist
(`curl -X PUT $AWS_ENDPOINT_URL/tfstate` under scripts/peers/with-moto). The others need no plugin.
"""

import argparse
from pathlib import Path
from random import Random

from benchmark.workloads import SHAPES


def main() -> None:
    """Write the workload that the command line names."""
    shapes = "\n".join(f"{name:10}{shape.__doc__}" for name, shape in SHAPES.items())
    parser = argparse.ArgumentParser(description=__doc__, epilog=shapes, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("size", type=int)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    SHAPES[args.shape](args.out, args.size, Random(args.seed))


if __name__ == "__main__":
    main()
