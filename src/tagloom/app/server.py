"""The app's addresses. A page is a function of its query, and an action one of its JSON body."""

import mimetypes
import socket
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import uvicorn
from anyio import CapacityLimiter, to_thread
from pydantic import ValidationError, validate_call
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from threadpoolctl import threadpool_limits

from tagloom.app.actions import Actions
from tagloom.app.browsing import Browsing
from tagloom.app.drawings import Drawings
from tagloom.app.folder import Folder
from tagloom.app.guard import Guard
from tagloom.app.keywords import Keywords
from tagloom.app.lessons import Lessons
from tagloom.app.pages import STATIC, NotReadyError, Pages
from tagloom.app.rule_book import RuleBook
from tagloom.errors import TagloomError

DECODING = 2  # photos at a time


def application(folder: Folder, key: str) -> Guard:
    """Put the app together."""
    pages, browsing, lessons = Pages(folder), Browsing(folder), Lessons(folder)
    actions, keywords, decoding = Actions(folder), Keywords(folder), CapacityLimiter(DECODING)
    rules, drawings = RuleBook(folder), Drawings(folder)

    def get(path: str, function: Callable[..., Any], limiter: CapacityLimiter | None = None) -> Route:
        return Route(path, _endpoint(function, pages, limiter))

    def post(path: str, function: Callable[..., Any]) -> Route:
        return Route(path, _endpoint(function, pages, None), methods=["POST"])

    for kind, suffix in (("text/javascript", ".js"), ("text/css", ".css"), ("image/svg+xml", ".svg")):
        mimetypes.add_type(
            kind, suffix
        )  # Windows's registry may say otherwise, and a browser would refuse them
    routes = [
        get("/", browsing.labels),
        get("/label", browsing.label),
        get("/photos", browsing.photos),
        get("/photo", browsing.photo),
        get("/search", browsing.search),
        get("/suspects", browsing.suspects),
        get("/cover", browsing.cover, decoding),
        get("/picture", browsing.picture, decoding),
        get("/where", drawings.where, decoding),
        get("/region", drawings.region, decoding),
        get("/rules", rules.page),
        get("/teach", lessons.teach),
        get("/check", lessons.check),
        get("/keywords", keywords.page),
        get("/status", pages.status),
        post("/answers", actions.answer),
        post("/labels", actions.begin),
        post("/forget", actions.forget),
        post("/strike", rules.strike),
        post("/restore", rules.restore),
        post("/rename", rules.rename),
        post("/update", actions.update),
        post("/prepare", actions.prepare),
        post("/preview", keywords.preview),
        post("/apply", keywords.apply),
        Mount("/static", StaticFiles(directory=STATIC)),
    ]
    return Guard(Starlette(routes=[Mount(f"/{key}", routes=routes)]), key)


def serve(folder: Folder, listener: socket.socket, key: str) -> None:
    """Answer requests until Ctrl-C. Nothing is logged, as addresses hold the key."""
    options: dict[str, Any] = {"log_level": "error", "ws": "none", "lifespan": "off", "proxy_headers": False}
    config = uvicorn.Config(application(folder, key), timeout_graceful_shutdown=3, **options)
    sys.setswitchinterval(
        0.0005
    )  # an answer takes many turns, and must not wait long for each while results load
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a reply's body waits 40 ms for an ACK
    # Several threads would wait for each other whenever the learner or a run has a core.
    with suppress(KeyboardInterrupt), threadpool_limits(1):
        uvicorn.Server(config).run([listener])


def _endpoint(
    function: Callable[..., Any], pages: Pages, limiter: CapacityLimiter | None
) -> Callable[[Request], Awaitable[Response]]:
    """Check a request's values against a function's annotations, and call it in a thread."""
    checked = validate_call(function)

    def respond(values: Any, is_page: bool) -> Response:
        try:
            result = checked(**values)
            return result if isinstance(result, Response) else JSONResponse(result)
        except NotReadyError:
            if is_page:
                return pages.render("waiting.html", home=False, word=values.get("name"))
            problem, code = "No photos have been read yet. Try again in a moment.", 409
        except ValidationError as errors:
            error = errors.errors()[0]
            problem, code = f"{'.'.join(map(str, error['loc']))}: {error['msg']}.", 400
        except HTTPException as error:
            problem, code = error.detail, error.status_code
        except (TagloomError, OSError) as error:
            problem, code = str(error), 400
        response = (
            pages.render("error.html", problem=problem) if is_page else JSONResponse({"error": problem})
        )
        response.status_code = code
        return response

    async def endpoint(request: Request) -> Response:
        values: Any = dict(request.query_params)
        if request.method == "POST":
            values = None
            with suppress(ValueError, RecursionError):
                values = await request.json()
            if not isinstance(values, dict):
                return JSONResponse({"error": "The request is not a JSON object."}, 400)
        return await to_thread.run_sync(respond, values, request.method != "POST", limiter=limiter)

    return endpoint
