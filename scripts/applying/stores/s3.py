"""Amazon S3 and DynamoDB, in moto."""

import json
import os
from hashlib import md5
from typing import ClassVar

from applying.front import Reply, Request, relay
from applying.stores.base import Store, backend
from applying.tools import ask_aws, make_state_store
from conformance.exact_json import Object


class S3(Store):
    """With both kinds of lock, and a role to assume."""

    name = "s3"
    signs_in = True
    locks: ClassVar[Object] = {"use_lockfile": True, "dynamodb_table": "locks"}

    def settings(self) -> str:
        """Send every service through the front."""
        make_state_store()
        return backend(
            "s3",
            bucket="tfstate",
            key=self.key,
            region="eu-west-1",
            use_path_style=True,
            **dict.fromkeys(["access_key", "secret_key"], "made-up"),
            assume_role={"role_arn": "arn:aws:iam::123456789012:role/state"},
            endpoints=dict.fromkeys(["s3", "dynamodb", "sts", "iam"], self.front.url),
            **self.locks,
        )

    def sign_in(self, request: Request) -> Reply | None:
        """Let a role be assumed."""
        return self.answer(request) if b"Action=AssumeRole" in request.body else None

    def answer(self, request: Request) -> Reply:
        """Ask moto."""
        return relay(os.environ["AWS_ENDPOINT_URL"], request)

    def read(self) -> bytes:
        """Get the object, which Terraform refuses unless it matches any digest in the table."""
        state = self.download("")
        digest = self.ask_table("GetItem", "Key", "-md5").get("Item", {}).get("Digest", {}).get("S")
        return state if digest in {None, md5(state, usedforsecurity=False).hexdigest()} else b"the digest is wrong"

    def write(self, state: bytes) -> None:
        """Put the object, and then its digest."""
        ask_aws("s3", f"PUT /tfstate/{self.key}", state.decode())
        if "dynamodb_table" in self.locks:
            self.ask_table("PutItem", "Item", "-md5", Digest={"S": md5(state, usedforsecurity=False).hexdigest()})

    def lock_id(self) -> str | None:
        """Look at the lock file, and then in the table."""
        info = self.download(".tflock") or self.ask_table("GetItem", "Key", "").get("Item", {}).get("Info", {}).get("S")
        return str(json.loads(info)["ID"]) if info else None

    def unlock(self) -> None:
        """Delete both locks."""
        ask_aws("s3", f"DELETE /tfstate/{self.key}.tflock")
        self.ask_table("DeleteItem", "Key", "")

    def download(self, suffix: str) -> bytes:
        """Get the object whose name is the state's followed by `suffix`, if there is one."""
        body = ask_aws("s3", f"GET /tfstate/{self.key}{suffix}")
        return b"" if "<Code>NoSuchKey</Code>" in body else body.encode()

    def ask_table(self, action: str, field: str, suffix: str, **attributes: object) -> Object:
        """Act on the item whose ID is the state's followed by `suffix`."""
        query = {"TableName": "locks", field: {"LockID": {"S": f"tfstate/{self.key}{suffix}"}, **attributes}}
        return dict(json.loads(ask_aws("dynamodb", "POST /", json.dumps(query), target=f"DynamoDB_20120810.{action}")))


class S3WithLockFile(S3):
    """With no table."""

    name = "s3 with a lock file"
    locks: ClassVar[Object] = {"use_lockfile": True}


class S3WithTable(S3):
    """With no lock file."""

    name = "s3 with a table"
    locks: ClassVar[Object] = {"dynamodb_table": "locks"}


class S3WithoutLock(S3):
    """Only the condition on each write keeps two applies apart."""

    name = "s3 with no lock"
    locks: ClassVar[Object] = {}
