"""Lets only the user's own page reach the server."""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, so that the page also works through an SSH tunnel.
LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
RESPONSE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    """Checks the Host, the Origin and the token, which is the first part of every path.

    A cookie would not do for the token: browsers send it to every port of a host.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self.app, self.token = app, token

    def objection(self, scope: Scope) -> str:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not LOOPBACK.fullmatch(host):
            return f"expected the Host 127.0.0.1 or localhost, found {host!r:.80}"
        if (origin := headers.get("origin", f"http://{host}")) != f"http://{host}":
            return f"expected a request from the marking page, found one from {origin!r:.80}"
        offered = scope["path"].removeprefix("/").partition("/")[0]
        if not secrets.compare_digest(offered.encode(errors="replace"), self.token.encode()):
            return "expected the full address that activeshape mark printed, found a missing or wrong token"
        return ""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(RESPONSE_HEADERS)
            await send(message)

        objection = self.objection(scope)
        app = JSONResponse({"error": objection}, 403) if objection else self.app
        await app(scope, receive, send_guarded)
