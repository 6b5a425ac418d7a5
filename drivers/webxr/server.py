"""Serves the page and its assets, and keeps other pages from its socket."""

import asyncio
import logging
import socket
import ssl
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from importlib.resources import files
from pathlib import PurePath

from websockets.asyncio.server import ServerConnection, serve
from websockets.datastructures import Headers
from websockets.http11 import Request, Response

from .assets import PREFIX, Assets

MAX_MESSAGE = 16384
"""Bytes. The longest sample, which lacks every stimulus that can be shown, is under 6,000."""
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_LOCALHOST = ("localhost", "127.0.0.1", "[::1]")
_POLICY = (
    "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_QUIET = logging.Logger(__name__, logging.CRITICAL)
"""A browser opens connections that it never uses, and breaks off others at an unknown certificate."""


class PageServer:
    def __init__(
        self,
        listener: socket.socket,
        tls: ssl.SSLContext | None,
        assets: Assets,
        converse: Callable[[ServerConnection], Awaitable[None]],
        refuse: Callable[[str], None],
    ) -> None:
        self._listener, self._tls, self._assets = listener, tls, assets
        self._converse, self._refuse = converse, refuse
        folder = (files(__package__) / "page").iterdir()
        self._files = {f"/{e.name}": e.read_bytes() for e in folder if PurePath(e.name).suffix in _TYPES}
        self._converting = asyncio.Lock()

    async def serve(self, until: Awaitable[object]) -> None:
        server = await serve(
            self._handle,
            sock=self._listener,
            ssl=self._tls,
            process_request=self._answer,
            compression=None,
            server_header=None,
            ping_interval=None,
            open_timeout=120,  # It also limits the conversion and the download of an asset.
            close_timeout=0.5,
            max_size=MAX_MESSAGE,
            logger=_QUIET,
        )
        await until
        server.close()
        # A connection that was never used would keep `wait_closed` waiting.
        await asyncio.wait([asyncio.ensure_future(server.wait_closed())], timeout=0.6)

    async def _handle(self, connection: ServerConnection) -> None:
        try:
            await self._converse(connection)
        except Exception:  # The library would tell only its own logger of a fault of ours.
            logging.getLogger(__name__).exception("The connection to the page failed.")

    async def _answer(self, connection: ServerConnection, request: Request) -> Response | None:
        path = request.path.partition("?")[0]
        if path == "/socket":
            if cause := self._refusal(request.headers):
                self._refuse(cause)
                return connection.respond(HTTPStatus.FORBIDDEN, "Only xrapp's own page may connect.\n")
            return None
        if path.startswith(PREFIX):
            async with self._converting:
                content = await asyncio.to_thread(self._assets.content, path)
            if content is not None:
                return _response(content, "application/octet-stream")
        elif (name := path if "." in path else "/index.html") in self._files:
            return _response(self._files[name], f"{_TYPES[PurePath(name).suffix]}; charset=utf-8")
        return connection.respond(HTTPStatus.NOT_FOUND, "There is no such file.\n")

    def _refusal(self, headers: Headers) -> str | None:
        host = "".join(headers.get_all("Host"))
        if headers.get_all("Origin") != [f"{'https' if self._tls else 'http'}://{host}"]:
            return "other_origin"
        # Without a certificate, any site could also point a name of its own at this computer.
        is_local = host in _LOCALHOST or host.rpartition(":")[0] in _LOCALHOST
        return None if self._tls or is_local else "insecure"


def _response(content: bytes, kind: str) -> Response:
    headers = {
        "Content-Type": kind,
        "Content-Length": str(len(content)),
        "Content-Security-Policy": _POLICY,
        "Cache-Control": "no-store",
        "Connection": "close",
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
    }
    return Response(HTTPStatus.OK, "OK", Headers(headers), content)
