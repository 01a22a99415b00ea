"""Servers on loopback that stand for a cloud which is far away."""

import hashlib
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from http import HTTPStatus
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

STATE = b'{"version":4,"terraform_version":"1.5.0","serial":1,"lineage":"bench","outputs":{},"resources":[]}'
NO_OBJECTS = b"<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>"
XML_REFUSAL = "<Error><Code>{}</Code><Message>Rate exceeded</Message></Error>"


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_: object) -> None:
        pass

    def reply(self, status: int, headers: dict[str, str], body: bytes) -> None:
        self.send_response_only(status)
        for name, value in ({"content-length": str(len(body))} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)


@contextmanager
def _serving(handler: type[_Handler]) -> Iterator[str]:
    with _Server(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def slow_states(delay: float) -> Iterator[str]:
    """Serve an S3 bucket that has an empty state under every key, `delay` seconds late. Give its endpoint."""

    class Handler(_Handler):
        def do_GET(self) -> None:
            time.sleep(delay)
            body = NO_OBJECTS if "list-type" in self.path else STATE
            self.reply(HTTPStatus.OK, {"etag": f'"{hashlib.sha256(body).hexdigest()[:32]}"'}, body)

        def do_HEAD(self) -> None:
            self.do_GET()

    with _serving(Handler) as endpoint:
        yield endpoint


@dataclass
class RateLimit:
    """A bucket of tokens, which holds a second's worth. It counts the calls that were `served` and `refused`."""

    per_second: int
    calls: Counter[str] = field(default_factory=Counter)
    _tokens: float = 0
    _filled_at: float = 0
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def admits(self) -> bool:
        """Take a token, if there is one."""
        with self._lock:
            now = time.monotonic()
            self._tokens = min(self.per_second, self._tokens + (now - self._filled_at) * self.per_second)
            self._filled_at = now
            is_served = self._tokens >= 1
            self._tokens -= is_served
            self.calls["served" if is_served else "refused"] += 1
            return is_served


@contextmanager
def distant_cloud(upstream: str, delay: float, limit: RateLimit | None) -> Iterator[str]:
    """Pass AWS calls on to the mock at `upstream`, `delay` seconds late. Give the endpoint to use in its place."""

    class Handler(_Handler):
        def forward(self) -> None:
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            time.sleep(delay)
            signature = self.headers.get("authorization", "")
            # The states are in S3, whose limits are far higher than those of the other services.
            if limit and "/s3/" not in signature and not limit.admits():
                self.refuse(is_for_ec2="/ec2/" in signature)
                return
            with closing(HTTPConnection(urlsplit(upstream).netloc)) as connection:
                connection.request(self.command, self.path, body, dict(self.headers))
                response = connection.getresponse()
                headers = {name.lower(): value for name, value in response.getheaders()}
                for hop_only in ("connection", "transfer-encoding"):
                    headers.pop(hop_only, None)
                self.reply(response.status, headers, response.read())

        def refuse(self, *, is_for_ec2: bool) -> None:
            if "x-amz-target" in self.headers:
                self.reply(HTTPStatus.BAD_REQUEST, {}, b'{"__type":"ThrottlingException","message":"Rate exceeded"}')
            elif is_for_ec2:
                body = f"<Response><Errors>{XML_REFUSAL.format('RequestLimitExceeded')}</Errors></Response>"
                self.reply(HTTPStatus.SERVICE_UNAVAILABLE, {}, body.encode())
            else:
                body = f"<ErrorResponse>{XML_REFUSAL.format('Throttling')}</ErrorResponse>"
                self.reply(HTTPStatus.BAD_REQUEST, {}, body.encode())

    for method in ("GET", "HEAD", "POST", "PUT", "DELETE"):
        setattr(Handler, f"do_{method}", Handler.forward)
    with _serving(Handler) as endpoint:
        yield endpoint
