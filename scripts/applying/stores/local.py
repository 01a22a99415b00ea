"""A file."""

from http import HTTPStatus

from applying.front import Reply, Request
from applying.stores.base import Store
from conformance.cases import STATE


class Local(Store):
    """Its lock ends with the process that holds it."""

    name = "local"

    def settings(self) -> str:
        """Leave the backend out."""
        return ""

    def answer(self, request: Request) -> Reply:  # noqa: ARG002
        """Serve nothing."""
        return Reply(HTTPStatus.NOT_FOUND)

    def read(self) -> bytes:
        """Read the file."""
        return (self.root / STATE).read_bytes() if (self.root / STATE).exists() else b""

    def write(self, state: bytes) -> None:
        """Write the file."""
        (self.root / STATE).write_bytes(state)

    def lock_id(self) -> None:
        """Find none."""

    def unlock(self) -> None:
        """Do nothing."""
