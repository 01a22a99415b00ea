"""The server that stands between a tool and its state store, where requests can be made to go wrong.

It takes plain requests, and as an HTTPS proxy it answers for the made-up hosts in `HOSTS` and for no others.
"""

import json
import ssl
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from http import HTTPStatus
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import parse_qsl, unquote, urlsplit

HOSTS = ["cloud.test", "azure.test", "*.blob.azure.test"]


@dataclass
class Request:
    """A request, whose headers have their names in lower case."""

    method: str
    target: str
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""

    @property
    def path(self) -> str:
        """The target without its query, unescaped."""
        return unquote(urlsplit(self.target).path)

    @property
    def query(self) -> dict[str, str]:
        """The target's parameters."""
        return dict(parse_qsl(urlsplit(self.target).query))


@dataclass
class Reply:
    """A reply, whose headers have their names in lower case."""

    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of_json(cls, body: object, status: int = HTTPStatus.OK) -> "Reply":
        """Make one with `body` as JSON."""
        return cls(status, json.dumps(body).encode(), {"content-type": "application/json"})

    def encode(self) -> bytes:
        """Give the bytes that go on the wire."""
        headers = {"content-length": str(len(self.body))} | self.headers
        lines = [f"HTTP/1.1 {self.status} {HTTPStatus(self.status).phrase}", *map(": ".join, headers.items()), "", ""]
        return "\r\n".join(lines).encode() + self.body


# Gives the bytes of a reply, and whether they are whole. If they are not, the connection is closed.
Responder = Callable[[Request], tuple[bytes, bool]]


def relay(url: str, request: Request) -> Reply:
    """Send a request to the emulator at `url`."""
    connection = HTTPConnection(urlsplit(url).netloc)
    connection.request(request.method, request.target, request.body or None, request.headers)
    response = connection.getresponse()
    headers = {name.lower(): value for name, value in response.getheaders()}
    for name in ["connection", "keep-alive", "transfer-encoding"] + ["content-length"] * (request.method != "HEAD"):
        headers.pop(name, None)
    reply = Reply(response.status, response.read(), headers)
    connection.close()
    return reply


class Authority:
    """A certificate for `HOSTS`, and the authority that signed it."""

    def __init__(self) -> None:
        """Make both, in a temporary folder."""
        self.scratch = tempfile.TemporaryDirectory()
        folder = Path(self.scratch.name)
        names = ",".join(f"DNS:{host}" for host in HOSTS)
        make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        signed = f"-CA ca.pem -CAkey ca.key -addext subjectAltName={names} -addext basicConstraints=CA:FALSE"
        for arguments in (
            "-subj /CN=authority -keyout ca.key -out ca.pem",
            f"-subj /CN=front -keyout front.key -out front.pem {signed}",
        ):
            subprocess.run(f"{make} {arguments}".split(), cwd=folder, check=True, capture_output=True)
        self.file = folder / "ca.pem"
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(folder / "front.pem", folder / "front.key")


AUTHORITY = Authority()


class Front(ThreadingHTTPServer):
    """Serves on loopback until it is closed."""

    block_on_close = False

    def __init__(self, respond: Responder) -> None:
        """Start serving."""
        super().__init__(("127.0.0.1", 0), Handler)
        self.respond = respond
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.environment = {"HTTPS_PROXY": self.url, "NO_PROXY": "localhost", "SSL_CERT_FILE": str(AUTHORITY.file)}
        Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def close(self) -> None:
        """Stop serving."""
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    """One connection to a `Front`."""

    server: Front
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        """Serve requests until the client goes, which it may do at any moment."""
        try:
            super().handle()
        except OSError:
            self.close_connection = True
        self.connection.close()

    def do_CONNECT(self) -> None:
        """Go on in TLS, as the host that was asked for."""
        if not self.path.endswith(".test:443"):
            self.send_error(HTTPStatus.FORBIDDEN)
            return
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        self.request = AUTHORITY.context.wrap_socket(self.request, server_side=True)
        self.setup()
        self.close_connection = False

    def answer(self) -> None:
        """Answer one request."""
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.read_chunks() if headers.pop("transfer-encoding", None) else self.read_all()
        reply, is_whole = self.server.respond(Request(self.command, self.path, headers, body))
        self.wfile.write(reply)
        self.close_connection |= not is_whole

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_LOCK = do_UNLOCK = answer  # noqa: N815

    def read_all(self) -> bytes:
        """Read a body of known length, unless its sender is killed first."""
        length = int(self.headers.get("content-length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            raise ConnectionResetError
        return body

    def read_chunks(self) -> bytes:
        """Read a body that comes in chunks."""
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def log_message(self, *_: object) -> None:
        """Keep quiet."""
