"""What the checks need of a state store."""

import json
import os
import tempfile
from abc import ABC, abstractmethod
from pathlib import Path
from threading import RLock
from typing import ClassVar, Self
from uuid import uuid4

from applying.front import Front, Reply, Request, Responder
from conformance.cases import write_tree


class Store(ABC):
    """One state, in a store of its own, and a root that uses it."""

    name: ClassVar[str]
    # Whether its credentials are of a kind that a tool can get anew.
    signs_in: ClassVar[bool] = False

    def __init__(self, resources: str) -> None:
        """Write a root with `resources`."""
        self.key = uuid4().hex
        self.one_at_a_time = RLock()
        # A check replaces this to make requests go wrong.
        self.respond: Responder = self.respond_well
        self.front = Front(lambda request: self.respond(request))  # noqa: PLW0108
        self.scratch = tempfile.TemporaryDirectory()
        self.root = Path(self.scratch.name, "root")
        write_tree(self.root, {"main.tf": f"terraform {{\n{self.settings()}\n}}\n{resources}"})
        kept = {name: os.environ[name] for name in KEPT_VARIABLES if name in os.environ}
        self.environment = kept | self.front.environment | {"HOME": self.scratch.name, "CHECKPOINT_DISABLE": "1"}

    def __enter__(self) -> Self:
        """Give the store."""
        return self

    def __exit__(self, *_: object) -> None:
        """Remove the root, and stop serving."""
        self.front.close()
        self.scratch.cleanup()

    def respond_well(self, request: Request) -> tuple[bytes, bool]:
        """Carry out a request, and give all of its reply."""
        with self.one_at_a_time:
            return (self.sign_in(request) or self.answer(request)).encode(), True

    def sign_in(self, request: Request) -> Reply | None:  # noqa: ARG002
        """Answer a request that needs no credentials, if this is one."""
        return None

    @abstractmethod
    def settings(self) -> str:
        """Write what goes in the root's `terraform` block."""

    @abstractmethod
    def answer(self, request: Request) -> Reply:
        """Carry out a request."""

    @abstractmethod
    def read(self) -> bytes:
        """Get the state, which is empty if there is none."""

    @abstractmethod
    def write(self, state: bytes) -> None:
        """Store a state as Terraform does, with no condition."""

    @abstractmethod
    def lock_id(self) -> str | None:
        """Get the ID that `terraform force-unlock` needs, if the state is locked."""

    @abstractmethod
    def unlock(self) -> None:
        """Release the lock, whoever holds it."""


KEPT_VARIABLES = ["PATH", "TF_CLI_CONFIG_FILE", "TFWAVE_CACHE_DIR", "AWS_EC2_METADATA_DISABLED"]


def backend(kind: str, **arguments: object) -> str:
    """Write a backend block."""
    lines = "".join(f"  {name} = {json.dumps(value)}\n" for name, value in arguments.items())
    return f'backend "{kind}" {{\n{lines}}}'
