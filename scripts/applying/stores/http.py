"""A stand-in for a server of the `http` backend."""

import json
from http import HTTPStatus

from applying.front import Reply, Request
from applying.stores.base import Store, backend


class Http(Store):
    """It refuses a write that does not name the lock that is held."""

    name = "http"
    state = b""
    lock = b""

    def settings(self) -> str:
        """Use one address for everything."""
        return backend("http", **dict.fromkeys(["address", "lock_address", "unlock_address"], self.front.url))

    def answer(self, request: Request) -> Reply:
        """Carry out a request. `terraform force-unlock` may send no ID."""
        if request.method == "GET":
            return Reply(HTTPStatus.OK if self.state else HTTPStatus.NOT_FOUND, self.state)
        if request.method == "POST" and request.query.get("ID") == self.lock_id():
            self.state = request.body
        elif request.method == "LOCK" and not self.lock:
            self.lock = request.body
        elif request.method == "UNLOCK" and (not request.body or json.loads(request.body)["ID"] == self.lock_id()):
            self.unlock()
        else:
            return Reply(HTTPStatus.LOCKED if self.lock else HTTPStatus.CONFLICT, self.lock)
        return Reply(HTTPStatus.OK)

    def read(self) -> bytes:
        """Give the state."""
        return self.state

    def write(self, state: bytes) -> None:
        """Keep the state."""
        self.state = state

    def lock_id(self) -> str | None:
        """Give the holder's ID."""
        return str(json.loads(self.lock)["ID"]) if self.lock else None

    def unlock(self) -> None:
        """Forget the holder."""
        self.lock = b""
