"""Who may use the app: a page of its own, on this machine or through a tunnel, that has the key."""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port will do, as a tunnel has its own.
HOSTS = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")
MOST_BYTES = 2_000_000
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Refuses every other request. The key is the first part of each address, so no cookie carries it elsewhere."""

    def __init__(self, app: ASGIApp, key: str) -> None:
        self._app, self._key = app, key.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        refusal = self._refusal(scope)
        await (PlainTextResponse(*refusal) if refusal else self._app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> tuple[str, int] | None:
        headers = Headers(scope=scope)
        if not HOSTS.fullmatch(host := headers.get("host", "")):
            return "tagloom answers only at 127.0.0.1 or localhost.", 403
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return "tagloom does not answer other sites.", 403
        if not secrets.compare_digest(scope["path"][1:].partition("/")[0].encode(), self._key):
            return "Use the whole address that `tagloom open` printed. It is new at every start.", 403
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MOST_BYTES:
            return f"A request must give its length, of at most {MOST_BYTES:,} bytes.", 413
        return None
