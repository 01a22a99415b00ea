"""Google Cloud Storage, in gcp-storage-emulator.

The emulator obeys no conditions, so the generations of objects are kept and checked here.
"""

import json
import os
import re
from http import HTTPStatus
from itertools import count
from pathlib import Path

from applying.front import Reply, Request, relay
from applying.stores.base import Store, backend

STATE = "default.tfstate"
LOCK = "default.tflock"
MADE_UP_KEY = Path(__file__).parents[3] / "backends/tests/it/samples/made-up-key.pem"


class Gcs(Store):
    """A bucket of its own, and a service account."""

    name = "gcs"
    signs_in = True

    def __init__(self, resources: str) -> None:
        """Make the bucket."""
        super().__init__(resources)
        self.generations: dict[str, str] = {}
        self.counter = count(1_700_000_000_000_000)
        body = json.dumps({"name": self.key}).encode()
        self.answer(Request("POST", "/storage/v1/b?project=test", {"content-type": "application/json"}, body))

    def settings(self) -> str:
        """Sign in at the front too."""
        login = {
            "type": "service_account",
            "client_email": "made-up@cloud.test",
            "token_uri": "https://cloud.test/token",
        }
        login["private_key"] = MADE_UP_KEY.read_text(encoding="utf-8")
        endpoint = f"{self.front.url}/storage/v1/"
        return backend("gcs", bucket=self.key, storage_custom_endpoint=endpoint, credentials=json.dumps(login))

    def sign_in(self, request: Request) -> Reply | None:
        """Give a token."""
        token = {"access_token": "made-up", "token_type": "Bearer", "expires_in": 3600}
        return Reply.of_json(token) if request.path == "/token" else None

    def answer(self, request: Request) -> Reply:
        """Ask the emulator, if the request's condition holds."""
        is_upload = request.path.startswith("/upload/")
        name = request.query.get("name", "") if is_upload else request.path.rpartition("/")[2]
        if request.query.get("ifGenerationMatch") not in {None, self.generations.get(name, "0")}:
            status = HTTPStatus.PRECONDITION_FAILED if is_upload or name in self.generations else HTTPStatus.NOT_FOUND
            return Reply.of_json({"error": {"code": status, "message": status.phrase}}, status)
        reply = relay(os.environ["TFWAVE_TEST_GCS"], request)
        if reply.status >= HTTPStatus.MULTIPLE_CHOICES or name not in {STATE, LOCK}:
            return reply
        if request.method == "DELETE":
            del self.generations[name]
            return reply
        if is_upload:
            self.generations[name] = str(next(self.counter))
        generation = self.generations[name]
        body = re.sub(rb'"generation": "\d+"', f'"generation": "{generation}"'.encode(), reply.body)
        return Reply(reply.status, body, reply.headers | {"x-goog-generation": generation})

    def read(self) -> bytes:
        """Download the object."""
        reply = self.answer(Request("GET", f"/storage/v1/b/{self.key}/o/{STATE}?alt=media"))
        return reply.body if reply.status == HTTPStatus.OK else b""

    def write(self, state: bytes) -> None:
        """Upload the object."""
        target = f"/upload/storage/v1/b/{self.key}/o?uploadType=media&name={STATE}"
        self.answer(Request("POST", target, {"content-type": "text/plain"}, state))

    def lock_id(self) -> str | None:
        """Give the lock file's generation."""
        return self.generations.get(LOCK)

    def unlock(self) -> None:
        """Delete the lock file."""
        self.answer(Request("DELETE", f"/storage/v1/b/{self.key}/o/{LOCK}"))
