"""The middleware in front of Streamlit: it keeps the cookies, guards the files, and cuts off old sign-ins."""

import asyncio
import secrets
from contextlib import suppress

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pages.widgets.visitor import holder_of, policy
from rnf_core.base.errors import InputError
from rnf_core.server.passes import PASS_SECONDS, pass_cookie, revoke
from rnf_core.server.policy import Role, SignIn, is_loopback

NEW_PASS_HEADER = "X-RNF-New-Pass"
BROWSER_COOKIE = "rnf_browser"
_FILE_ROUTES = ("/media/", "/_stcore/upload_file/")
_BROWSER_COOKIE_SECONDS = 365 * 24 * 3600
_WATCH_SECONDS = 1


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await self._connect(HTTPConnection(scope), receive, send)
        elif response := _own_response(request := HTTPConnection(scope)):
            await response(scope, receive, send)
        else:
            await self._app(scope, receive, _naming_the_browser(request, send))

    async def _connect(self, request: HTTPConnection, receive: Receive, send: Send) -> None:
        """A socket lasts only as long as its visitor stays the same. Callbacks and fragments run without
        the page around them, so this is the one place that every message from a tab passes."""
        if _is_stranger(request):
            await send({"type": "websocket.close", "code": 1008})
            return
        pass_text = request.cookies.get(pass_cookie(), "")
        visitor = holder_of(pass_text)
        # Streamlit puts these into `st.user` (see config.toml), and resumes a session only if they match.
        headers = MutableHeaders(scope=request.scope)
        headers["X-RNF-Pass"], headers["X-RNF-Role"] = (pass_text, visitor.role) if visitor else ("", "")

        async def receive_while_unchanged() -> Message:
            coming = asyncio.ensure_future(receive())
            try:
                while True:
                    await asyncio.wait([coming], timeout=_WATCH_SECONDS)
                    if coming.done() and coming.result()["type"] != "websocket.receive":
                        return coming.result()
                    if holder_of(pass_text) != visitor:
                        await send({"type": "websocket.close", "code": 1008})
                        return {"type": "websocket.disconnect", "code": 1008}
                    if coming.done():
                        return coming.result()
            finally:
                coming.cancel()

        await self._app(request.scope, receive_while_unchanged, send)


def _own_response(request: HTTPConnection) -> Response | None:
    """Streamlit lets anyone who has the address download or upload. Only owners may."""
    base = f"/{st.get_option('server.baseUrlPath').strip('/')}".rstrip("/")
    if request.scope["path"].removeprefix(base).startswith(_FILE_ROUTES):
        visitor = holder_of(request.cookies.get(pass_cookie()))
        if visitor is None or visitor.role is not Role.OWNER or _is_stranger(request):
            return PlainTextResponse("Sign in as an owner first.", 403)
    elif request.scope["method"] == "POST" and NEW_PASS_HEADER in request.headers:
        return _set_pass(request)
    return None


def _set_pass(request: HTTPConnection) -> Response:
    """A browser has one pass at a time, so that signing out reaches all its tabs. Another site cannot send
    the header, and so cannot sign a browser in."""
    text = request.headers[NEW_PASS_HEADER]
    if (new := holder_of(text)) is None:
        return PlainTextResponse("That pass admits nobody.", 403)
    if (old := holder_of(request.cookies.get(pass_cookie()))) and old.pass_id != new.pass_id:
        revoke(old)
    response, is_secure = Response(status_code=204), request.headers.get("origin", "").startswith("https:")
    response.set_cookie(pass_cookie(), text, PASS_SECONDS, secure=is_secure, httponly=True, samesite="strict")
    return response


def _is_stranger(request: HTTPConnection) -> bool:
    """Whether a server for this machine only was reached by another name: by a proxy, or by DNS rebinding."""
    with suppress(InputError):
        return policy().sign_in is SignIn.LOCAL and not is_loopback(request.url.hostname)
    return False


def _naming_the_browser(request: HTTPConnection, send: Send) -> Send:
    """A random cookie tells one browser's drafts from another's. It admits nobody."""
    if BROWSER_COOKIE in request.cookies or "text/html" not in request.headers.get("accept", ""):
        return send
    cookie = f"{secrets.token_hex(16)}; Max-Age={_BROWSER_COOKIE_SECONDS}; Path=/; HttpOnly; SameSite=lax"

    async def send_with_cookie(message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message).append("Set-Cookie", f"{BROWSER_COOKIE}={cookie}")
        await send(message)

    return send_with_cookie
