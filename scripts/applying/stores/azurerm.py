"""Azure Blob Storage, in Azurite, with stand-ins for Microsoft Entra and for the API that gives an account's key."""

import hmac
import json
import os
import time
from base64 import b64decode, b64encode, urlsafe_b64encode
from http import HTTPStatus
from urllib.parse import urlencode

from applying.front import Reply, Request, relay
from applying.stores.base import Store, backend

CLOUD = "https://azure.test"
MADE_UP_ID = "00000000-0000-0000-0000-000000000001"


class Azure(Store):
    """A container of its own, and an application that looks up the account's key."""

    name = "azurerm"
    signs_in = True

    def __init__(self, resources: str) -> None:
        """Make the container."""
        self.account, self.account_key = os.environ["TFWAVE_TEST_AZURE_ACCOUNT"].split(":")
        super().__init__(resources)
        self.ask("PUT", "?restype=container&")

    def settings(self) -> str:
        """Name a cloud that the front serves."""
        return backend(
            "azurerm",
            storage_account_name=self.account,
            container_name=self.key,
            key="state",
            metadata_host="azure.test",
            resource_group_name="group",
            use_cli=False,
            snapshot=True,
            **dict.fromkeys(["subscription_id", "tenant_id", "client_id", "client_secret"], MADE_UP_ID),
        )

    def sign_in(self, request: Request) -> Reply | None:
        """Describe the cloud and the account, and give a token and the key."""
        if request.headers["host"] != "azure.test":
            return None
        if request.path == "/metadata/endpoints":
            login = {"loginEndpoint": CLOUD, "audiences": [CLOUD], "tenant": "common", "identityProvider": "AAD"}
            apis = dict.fromkeys(["resourceManager", "microsoftGraphResourceId"], CLOUD)
            return Reply.of_json(
                {"name": "test", "authentication": login, "suffixes": {"storage": "azure.test"}} | apis
            )
        if request.path.endswith("/token"):
            claims = urlsafe_b64encode(json.dumps({"iat": int(time.time())}).encode()).decode().rstrip("=")
            return Reply.of_json({"access_token": f"e30.{claims}.e30", "token_type": "Bearer", "expires_in": 3600})
        if request.path.endswith("/listKeys"):
            return Reply.of_json({"keys": [{"keyName": "key1", "value": self.account_key, "permissions": "Full"}]})
        endpoints = {"blob": f"https://{self.account}.blob.azure.test/"}
        return Reply.of_json({"id": request.path, "kind": "StorageV2", "properties": {"primaryEndpoints": endpoints}})

    def answer(self, request: Request) -> Reply:
        """Ask Azurite, which checks the signature."""
        return relay(os.environ["TFWAVE_TEST_AZURE"], request)

    def read(self) -> bytes:
        """Download the blob."""
        reply = self.ask("GET", "/state?")
        return reply.body if reply.status == HTTPStatus.OK else b""

    def write(self, state: bytes) -> None:
        """Upload the blob."""
        self.ask("PUT", "/state?", {"x-ms-blob-type": "BlockBlob"}, state)

    def lock_id(self) -> str | None:
        """Find the lease's ID where Terraform looks for it."""
        headers = self.ask("HEAD", "/state?").headers
        if headers.get("x-ms-lease-status") != "locked":
            return None
        info = headers.get("x-ms-meta-terraformlockid")
        return str(json.loads(b64decode(info))["ID"]) if info else "a lease that force-unlock cannot find"

    def unlock(self) -> None:
        """Release the lease."""
        if lease := self.lock_id():
            self.ask("PUT", "/state?comp=lease&", {"x-ms-lease-action": "release", "x-ms-lease-id": lease})

    def ask(self, method: str, target: str, headers: dict[str, str] | None = None, body: bytes = b"") -> Reply:
        """Send a request under the container, whose `target` is ready for more parameters."""
        fields = {"sp": "rwlc", "ss": "b", "srt": "co", "se": "2999-01-01", "sv": "2019-12-12"}
        signed = "{}\n{sp}\n{ss}\n{srt}\n\n{se}\n\n\n{sv}\n".format(self.account, **fields)
        signature = b64encode(hmac.digest(b64decode(self.account_key), signed.encode(), "sha256"))
        target = f"/{self.account}/{self.key}{target}{urlencode(fields | {'sig': signature.decode()})}"
        return self.answer(Request(method, target, headers or {}, body))
