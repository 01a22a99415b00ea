"""Running the two tools and moto, and keeping score."""

import json
import os
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

PATIENCE = 600


class MismatchError(Exception):
    """A check has failed."""


def require(holds: object, otherwise: str) -> None:
    """Fail the check unless `holds`."""
    if not holds:
        raise MismatchError(otherwise)


def start(folder: Path, *command: str, environment: dict[str, str] | None = None) -> subprocess.Popen[str]:
    """Start a command, with all of its output in `stdout`."""
    return subprocess.Popen(
        command,
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def run(folder: Path, *command: str, status: int | None = 0, environment: dict[str, str] | None = None) -> str:
    """Run a command that must end with `status`, unless that is `None`, and return what it printed."""
    process = start(folder, *command, environment=environment)
    output = process.communicate(timeout=PATIENCE)[0]
    require(
        status in {None, process.returncode}, f"{' '.join(command)} ended with {process.returncode}: {output[-1500:]}"
    )
    return output


def plan_and_apply(tfwave: str, folder: Path, *flags: str, applying: Iterable[str] = ()) -> str:
    """Save a plan of the roots in `folder` beside it, and apply that."""
    run(folder, tfwave, "plan", "--out", f"{folder}.plan", *flags)
    return run(folder, tfwave, "apply", "--auto-approve", f"{folder}.plan", *applying)


def wait_for(path: Path) -> None:
    """Wait until a file exists."""
    deadline = time.monotonic() + PATIENCE
    while not path.exists():
        require(time.monotonic() < deadline, f"{path} never appeared")
        time.sleep(0.05)


def moto() -> HTTPConnection:
    """Connect to moto."""
    return HTTPConnection(urlsplit(os.environ["AWS_ENDPOINT_URL"]).netloc)


def ask_aws(service: str, request: str, body: str = "", *, region: str = "eu-west-1", target: str = "") -> str:
    """Send `METHOD /path` to moto, which checks no signature but takes the service and the region from it."""
    headers = {"Authorization": f"AWS4-HMAC-SHA256 Credential=a/20260101/{region}/{service}/aws4_request, Signature=0"}
    if target:
        headers |= {"X-Amz-Target": target, "Content-Type": "application/x-amz-json-1.1"}
    connection, (method, path) = moto(), request.split()
    connection.request(method, path, body, headers)
    return connection.getresponse().read().decode()


@cache
def make_state_store() -> None:
    """Make the bucket `tfstate` and the table `locks`."""
    ask_aws("s3", "PUT /tfstate", region="us-east-1")
    table = {
        "TableName": "locks",
        "BillingMode": "PAY_PER_REQUEST",
        "KeySchema": [{"AttributeName": "LockID", "KeyType": "HASH"}],
        "AttributeDefinitions": [{"AttributeName": "LockID", "AttributeType": "S"}],
    }
    ask_aws("dynamodb", "POST /", json.dumps(table), target="DynamoDB_20120810.CreateTable")


def score(checks: Iterable[tuple[str, Callable[[], str]]], at_once: int = 1) -> bool:
    """Run the named checks, each of which says how it passed. Print the failures and the counts."""

    def judge(named: tuple[str, Callable[[], str]]) -> str:
        name, check = named
        try:
            return check()
        except MismatchError as error:
            print(f"FAIL {name}: {error}", flush=True)
            return "FAILED"

    with ThreadPoolExecutor(at_once) as pool:
        counts = Counter(pool.map(judge, checks))
    print("\n".join(f"{count:5} {verdict}" for verdict, count in sorted(counts.items())))
    return bool(counts) and "FAILED" not in counts
