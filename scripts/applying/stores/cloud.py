"""A stand-in for HCP Terraform, with one workspace whose execution mode is local."""

import json
from base64 import b64decode
from hashlib import md5
from http import HTTPStatus

from applying.front import Reply, Request
from applying.stores.base import Store
from conformance.exact_json import Object

SETTINGS = 'hostname = "cloud.test"\norganization = "acme"\ntoken = "made-up"\nworkspaces { name = "app" }'
API = "/api/v2/"
WORKSPACE = "workspaces/ws-1"


class Cloud(Store):
    """As the API's reference says, a new version needs the lock, and must have a serial that follows the last."""

    name = "cloud"

    def __init__(self, resources: str) -> None:
        """Start with no state and no lock."""
        super().__init__(resources)
        self.versions: list[bytes] = []
        self.lock_reason: str | None = None

    def settings(self) -> str:
        """Write a cloud block."""
        return f"cloud {{\n{SETTINGS}\n}}"

    def sign_in(self, request: Request) -> Reply | None:
        """Say where the API is."""
        services = dict.fromkeys(["state.v2", "tfe.v2", "tfe.v2.1", "tfe.v2.2"], API)
        return Reply.of_json(services) if request.path == "/.well-known/terraform.json" else None

    def answer(self, request: Request) -> Reply:
        """Carry out a request."""
        path = request.path.removeprefix(API).replace("organizations/acme/workspaces/app", WORKSPACE)
        if path == "ping":
            return Reply(HTTPStatus.NO_CONTENT, headers={"tfp-api-version": "2.6"})
        if path == "organizations/acme/entitlement-set":
            return document("entitlement-sets", "org-1", {"operations": True, "state-storage": True})
        if path.startswith("/download/"):
            return Reply(HTTPStatus.OK, self.versions[int(path.removeprefix("/download/")) - 1])
        if path == f"{WORKSPACE}/state-versions":
            return self.add_version(json.loads(request.body)["data"]["attributes"])
        if path.startswith(f"{WORKSPACE}/actions/"):
            return self.act(path.rpartition("/")[2], request.body)
        found = {WORKSPACE: self.workspace, f"{WORKSPACE}/current-state-version": self.current_version}.get(path)
        return found() if found else error(HTTPStatus.NOT_FOUND)

    def workspace(self) -> Reply:
        """Describe the workspace."""
        attributes = {"name": "app", "execution-mode": "local", "operations": False, "terraform-version": "latest"}
        lock = {"locked": self.lock_reason is not None, "locked-reason": self.lock_reason}
        return document("workspaces", "ws-1", attributes | lock)

    def current_version(self, status: int = HTTPStatus.OK) -> Reply:
        """Describe the newest version of the state."""
        if not self.versions:
            return error(HTTPStatus.NOT_FOUND)
        attributes = {"hosted-state-download-url": f"https://cloud.test/download/{len(self.versions)}"}
        return document("state-versions", f"sv-{len(self.versions)}", attributes, status)

    def act(self, action: str, body: bytes) -> Reply:
        """Lock or unlock."""
        if (action == "lock") != (self.lock_reason is None):
            return error(HTTPStatus.CONFLICT)
        self.lock_reason = json.loads(body).get("reason", "") if action == "lock" else None
        return self.workspace()

    def add_version(self, attributes: Object) -> Reply:
        """Take a state that comes in the request. Terraform sends one so when it gets this error."""
        if "state" not in attributes:
            return error(HTTPStatus.UNPROCESSABLE_ENTITY, "param is missing or the value is empty: state")
        state = b64decode(attributes["state"])
        new = json.loads(state)
        described = {"md5": md5(state, usedforsecurity=False).hexdigest(), "serial": new["serial"]}
        if not described.items() <= attributes.items():
            return error(HTTPStatus.UNPROCESSABLE_ENTITY)
        old = json.loads(self.read() or "{}")
        follows = not old or (old["lineage"] == attributes["lineage"] and old["serial"] < new["serial"])
        if self.lock_reason is None or not follows:
            return error(HTTPStatus.CONFLICT)
        self.write(state)
        return self.current_version(HTTPStatus.CREATED)

    def read(self) -> bytes:
        """Give the newest version."""
        return self.versions[-1] if self.versions else b""

    def write(self, state: bytes) -> None:
        """Add a version."""
        self.versions.append(state)

    def lock_id(self) -> str | None:
        """Give the workspace's full name."""
        return None if self.lock_reason is None else "acme/app"

    def unlock(self) -> None:
        """Forget the lock."""
        self.lock_reason = None


class Remote(Cloud):
    """The same workspace, through the `remote` backend."""

    name = "remote"

    def settings(self) -> str:
        """Write a backend block."""
        return f'backend "remote" {{\n{SETTINGS}\n}}'


def document(kind: str, identity: str, attributes: Object, status: int = HTTPStatus.OK) -> Reply:
    """Describe one thing as JSON:API does."""
    return Reply.of_json({"data": {"type": kind, "id": identity, "attributes": attributes}}, status)


def error(status: HTTPStatus, detail: str = "") -> Reply:
    """Describe an error as JSON:API does."""
    return Reply.of_json({"errors": [{"status": str(status), "title": status.phrase, "detail": detail}]}, status)
