"""Serves the page, and answers its questions. Nothing is computed while nobody looks."""

import ipaddress
import json
import socket
import socketserver
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ...core.errors import SettingError
from ..station import Glance
from .content import content

_PAGE = Path(__file__).parent / "page"
_FILES = {
    "/": ("index.html", "text/html"),
    "/style.css": ("style.css", "text/css"),
    **{f"/{name}.js": (f"{name}.js", "text/javascript") for name in ("main", "cards", "camera", "drawing")},
}
_HEADERS = {
    "Cache-Control": "no-store",
    # The page loads only its own files, and no other site may frame or embed any of them.
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _Handler(BaseHTTPRequestHandler):
    server: "BrowserView"
    timeout = 10

    def handle(self) -> None:
        with suppress(ConnectionError):  # The tab was closed.
            super().handle()

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if not self.server.is_named(self.headers.get("Host", "")):
            explanation = "Open the view by its address, or give this name as --view-host"
            self.send_error(HTTPStatus.FORBIDDEN, explain=explanation)
        elif path == "/state":
            self._send(json.dumps(content(self.server.look())).encode(), "application/json")
        elif path in _FILES:
            name, kind = _FILES[path]
            self._send((_PAGE / name).read_bytes(), kind)
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def _send(self, body: bytes, kind: str) -> None:
        self.send_response(HTTPStatus.OK)
        described = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        for name, value in (described | _HEADERS).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        """Requests come many times a second, and are not logged."""


class BrowserView(socketserver.ThreadingTCPServer):
    """Serves from threads of its own until `close`.

    Args:
        host: The address or name to listen on.
        port: The TCP port.
        look: Gives the stations as they are now. It is called from those threads.
    """

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 32

    def __init__(self, host: str, port: int, look: Callable[[], Sequence[Glance]]) -> None:
        self.look = look
        host = host.strip("[]")
        try:
            choices = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
            self.address_family, *_, address = min(choices)  # IPv4, where a name has both
            super().__init__(address, _Handler)  # type: ignore[arg-type]
        except (OSError, UnicodeError) as error:
            raise SettingError(
                f"The view cannot be served at '{host}', port {port} ({error}). Give a free port as "
                "--view, and one of this machine's addresses as --view-host."
            ) from error
        machine = socket.gethostname().lower()
        self._names = {"localhost", host.lower(), machine, f"{machine}.local"}
        shown = machine if ipaddress.ip_address(address[0]).is_unspecified else host
        self.url = f"http://{f'[{shown}]' if ':' in shown else shown}:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()
        print(f"Watch at {self.url}", flush=True)

    def is_named(self, host_header: str) -> bool:
        """Whether a request is meant for this machine.

        Any site can point a name of its own at this address, and the browser would then let it read.
        """
        try:
            name = urlsplit(f"//{host_header}").hostname or ""
            return name in self._names or ipaddress.ip_address(name) is not None
        except ValueError:
            return False

    def close(self) -> None:
        """Stop serving."""
        self.shutdown()
        self.server_close()
