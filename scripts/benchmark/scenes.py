"""Each kind of workload, with what must stand around it while it is measured."""

import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path
from random import Random
from urllib.parse import urlsplit

from benchmark import servers
from benchmark.timing import BenchmarkError, Settings, Timing, measure
from benchmark.workloads import CLOUD_SHAPES, SHAPES, states

# Each is a sweep for drift of a shape that has been applied.
DRIFT_SHAPES = {f"{shape}_drift": shape for shape in sorted(CLOUD_SHAPES)}
# Each is a plan, with no changes, of a shape that has been applied.
APPLIED_SHAPES = {f"{shape}_applied": shape for shape in SHAPES if shape not in {*CLOUD_SHAPES, states.__name__}}

SECONDS_ADDED_TO_A_CALL = 0.05
SECONDS_FOR_A_STATE = 0.1


def require_isolation(shape: str) -> None:
    """Refuse a generated workload with a cloud provider, unless all that it can reach is a mock on loopback."""
    if shape not in CLOUD_SHAPES and shape not in DRIFT_SHAPES:
        return
    is_mocked = os.environ.get("AWS_ENDPOINT_URL", "").startswith("http://127.0.0.1:")
    if not is_mocked or [name for _, name in socket.if_nameindex()] != ["lo"]:
        message = f"{shape} starts a cloud provider, so run it under scripts/peers/with-moto"
        raise BenchmarkError(message)


def measure_repository(original: Path, folder: Path, seed: str | None, settings: Settings) -> list[Timing]:
    """Copy a repository to `folder`, run the shell command `seed` there, and measure it."""
    shutil.copytree(original, folder, symlinks=True, ignore=shutil.ignore_patterns(".git"))
    if seed:
        _run(["/bin/sh", "-c", seed], folder)
    return measure(original.resolve().name, folder, settings)


def measure_shape(workload: str, rng: Random, folder: Path, rate_limit: int | None, settings: Settings) -> list[Timing]:
    """Generate the `workload`, which is SHAPE:SIZE, in `folder`, and measure it."""
    shape, _, size = workload.partition(":")
    name = f"{shape} {size}"
    written = (DRIFT_SHAPES | APPLIED_SHAPES).get(shape, shape)
    SHAPES[written](folder, int(size), rng)
    if shape in APPLIED_SHAPES:
        _apply(name, folder, settings)
    if written in CLOUD_SHAPES:
        _empty_moto()
    if shape == states.__name__:
        with servers.slow_states(SECONDS_FOR_A_STATE) as endpoint, _environment(AWS_ENDPOINT_URL_S3=endpoint):
            return measure(name, folder, settings)
    if shape in DRIFT_SHAPES:
        return _measure_drift(name, folder, servers.RateLimit(rate_limit) if rate_limit else None, settings)
    return measure(name, folder, settings)


def _apply(name: str, folder: Path, settings: Settings) -> None:
    print(f"{name}: applying", file=sys.stderr)
    saved = str(folder.with_name("saved-plan"))
    _run([*settings.tfwave, "plan", "--out", saved], folder)
    _run([*settings.tfwave, "apply", saved, "--auto-approve"], folder)


def _measure_drift(name: str, folder: Path, limit: servers.RateLimit | None, settings: Settings) -> list[Timing]:
    _apply(name, folder, settings)
    cloud = servers.distant_cloud(os.environ["AWS_ENDPOINT_URL"], SECONDS_ADDED_TO_A_CALL, limit)
    # The provider's own default, which with-moto lowers.
    with cloud as endpoint, _environment(AWS_ENDPOINT_URL=endpoint, AWS_MAX_ATTEMPTS="25"):
        timings = measure(name, folder, settings, "drift")
    if limit:
        print(f"{name}: {limit.calls['refused']} of {limit.calls.total()} calls were refused", file=sys.stderr)
    return timings


def _empty_moto() -> None:
    """Leave nothing in the mock but a bucket for states."""
    for method, path in [("POST", "/moto-api/reset"), ("PUT", "/tfstate")]:
        with closing(HTTPConnection(urlsplit(os.environ["AWS_ENDPOINT_URL"]).netloc)) as connection:
            connection.request(method, path)
            if (status := connection.getresponse().status) != HTTPStatus.OK:
                message = f"moto answered {method} {path} with status {status}"
                raise BenchmarkError(message)


def _run(words: list[str], folder: Path) -> None:
    run = subprocess.run(words, cwd=folder, capture_output=True, encoding="utf-8", check=False)
    if run.returncode:
        message = f"`{' '.join(words)}` failed: {(run.stdout + run.stderr)[-1500:]}"
        raise BenchmarkError(message)


@contextmanager
def _environment(**variables: str) -> Iterator[None]:
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
