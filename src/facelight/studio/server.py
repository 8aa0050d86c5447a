"""A web server that only this machine's own pages can use."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from facelight.errors import SetupError

STATIC = Path(__file__).with_name("static")

_LOOPBACK = "127.0.0.1"
_OWN_NAMES = (_LOOPBACK, "localhost")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class _OwnPagesOnly:
    """Another site can send a browser here, or point its own name at this address."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        headers = Headers(scope=scope)
        host = headers.get("host", "")
        name, _, port = host.lower().partition(":")
        is_own = name in _OWN_NAMES and (port.isdecimal() or not port)
        is_own &= headers.get("origin", f"http://{host}") == f"http://{host}"
        refusal = JSONResponse({"error": "only this machine's own page may ask that"}, 403)
        await (self._app if is_own else refusal)(scope, receive, send_guarded)


def new_app() -> FastAPI:
    """Without FastAPI's own pages, which load scripts from the network, or its telemetry."""
    silent: Any = dict.fromkeys(("tracing", "metrics", "logs", "auto_configure"), False)
    return FastAPI(openapi_url=None, telemetry=silent)


@dataclass(frozen=True)
class Server:
    address: str
    _thread: threading.Thread

    def wait(self) -> None:
        while self._thread.is_alive():
            self._thread.join(0.5)  # in steps, so that Ctrl-C is heard everywhere


@contextmanager
def serving(app: ASGIApp, port: int) -> Iterator[Server]:
    """On loopback, in a thread of its own. Port 0 is any free one."""
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise SetupError(f"cannot use port {port}; it is taken, or reserved") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(
        _OwnPagesOnly(app),
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=2,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    with listener:
        address = f"http://{_LOOPBACK}:{listener.getsockname()[1]}/"
        thread.start()
        try:
            yield Server(address, thread)
        finally:
            server.should_exit = True
            thread.join()
