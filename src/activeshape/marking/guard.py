"""Lets only the user's own page reach the server."""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, RedirectResponse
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

    A cookie would not do for the token: browsers send it to every port of a host. Nor may the token be given to
    the browser as it starts, since other users can read a command line. It gets a `ticket`, which leads there once.
    """

    def __init__(self, app: ASGIApp, token: str, ticket: str) -> None:
        self.app, self.token, self.ticket, self.ticket_used = app, token, ticket, False

    def answerer(self, scope: Scope) -> ASGIApp:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not LOOPBACK.fullmatch(host):
            return _refusal(f"expected the Host 127.0.0.1 or localhost, found {host!r:.80}")
        if (origin := headers.get("origin", f"http://{host}")) != f"http://{host}":
            return _refusal(f"expected a request from the marking page, found one from {origin!r:.80}")
        offered = scope["path"].removeprefix("/").partition("/")[0].encode(errors="replace")
        if secrets.compare_digest(offered, self.token.encode()):
            return self.app
        if not self.ticket_used and secrets.compare_digest(offered, self.ticket.encode()):
            self.ticket_used = True
            return RedirectResponse(f"/{self.token}/", 303)
        return _refusal("expected the full address that activeshape mark printed, found a missing or wrong token")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(RESPONSE_HEADERS)
            await send(message)

        await self.answerer(scope)(scope, receive, send_guarded)


def _refusal(message: str) -> JSONResponse:
    return JSONResponse({"error": message}, 403)
