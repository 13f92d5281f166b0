"""The HTTP side: routes, errors as JSON, and a server on loopback."""

import inspect
import secrets
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp

from .._core.errors import ActiveShapeError, printable
from .._core.limits import MAX_REQUEST_BYTES
from ..geometry import to_matrix
from .address import listening, token_for
from .api import Api
from .folder import inside
from .footage import Footage, Run
from .guard import Guard
from .learner import Learner
from .marks import Coordinate, Plain
from .pixels import pixels_response, scene_of, tile_response
from .store import Conflict, NotFound, StorageError, Store

PAGE = Path(__file__).with_name("page")
# Named here, because some Windows registries call a script plain text, and browsers then refuse to run it.
MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
STATUSES: dict[type, int] = {Conflict: 409, NotFound: 404, StorageError: 507}
Side = Annotated[int, msgspec.Meta(ge=1, le=2048)]


class Tile(Plain, frozen=True):
    """A part of an image. `pose` is the a and b, in x and y, of the `a * z + b` that takes the image to the tile."""

    image: int
    size: tuple[Side, Side]
    pose: tuple[Coordinate, Coordinate, Coordinate, Coordinate] | None = None
    stretch: bool = False

    def __post_init__(self) -> None:
        if self.pose and abs(complex(*self.pose[:2])) < 1e-9:
            raise ValueError("Expected a pose with a size")


class Server:
    """Listens from the moment that it is made, so `address` can be opened at once. `run` serves until stopped."""

    def __init__(self, store: Store, present: set[str], port: int = 0) -> None:
        self._socket = listening(store, port)
        token, ticket = token_for(store), secrets.token_urlsafe(24)
        root = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        self.address, self.single_use_address = f"{root}/{token}/", f"{root}/{ticket}/"
        self.learner = Learner(store)
        app = application(Api(store, present, self.learner), token, ticket)
        options: dict[str, Any] = {"lifespan": "off", "ws": "none", "proxy_headers": False, "access_log": False}
        self._uvicorn = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=2, **options))

    def run(self) -> None:
        self.learner.start()
        try:
            self._uvicorn.run([self._socket])
        finally:
            self.learner.stop()

    def stop(self) -> None:
        self._uvicorn.should_exit = True


def application(api: Api, token: str, ticket: str) -> ASGIApp:
    files = {file.name: file for file in PAGE.iterdir() if file.suffix in MEDIA_TYPES}

    async def page_file(request: Request) -> Response:
        if not (file := files.get(request.path_params["name"])):
            raise HTTPException(404)
        return FileResponse(file, media_type=MEDIA_TYPES[file.suffix])

    def pixels(request: Request) -> Response:
        file = api.store.file(request.path_params["image"])
        response = pixels_response(file)
        response.background = BackgroundTask(_read_ahead, file)
        return response

    def tile(wanted: Tile) -> Response:
        matrix = wanted.pose and to_matrix(complex(*wanted.pose[:2]), complex(*wanted.pose[2:]))
        return tile_response(api.store.file(wanted.image), wanted.size, matrix, wanted.stretch)

    player, view = Footage(), api.store.view()
    if view.proofreading and (about := api.store.tracks().get(view.tracks or 0)):
        threading.Thread(target=player.prepare, args=[inside(api.store.folder, about.video)]).start()

    def footage(run: Run) -> Response:
        if run.video not in api.store.videos():
            raise NotFound(f"{run.video!r:.80}: there is no such video in this project")
        return player.response(api.store.video(run.video), run)

    def rows(request: Request) -> Response:
        packed = api.store.packed_tracks(request.path_params["tracks"], "array")
        return Response(packed, media_type="application/octet-stream")

    queries: dict[str, Callable] = {
        "project": api.project,
        "landmarks": api.landmarks,
        "learner": api.learner.report,
        "scores": api.scores,
        "images/{image:int}/marks": api.marks,
        "tracks/{tracks:int}/changes": api.changes,
        "tracks/{tracks:int}/corrected": api.corrected,
    }
    actions: list[Callable] = [api.save, api.view, api.start, api.open, api.sheets, api.review, tile]
    actions += [api.find, api.find_at, api.predict, api.mirror, api.cautions, api.export]
    actions += [api.more_frames, api.frame, footage]
    routes = [
        Route("/", lambda _: FileResponse(PAGE / "index.html", media_type="text/html")),
        Route("/page/{name}", page_file),
        Route("/api/images/{image:int}/pixels", pixels),
        Route("/api/tracks/{tracks:int}/rows", rows),
        *(Route(f"/api/{path}", _query(function)) for path, function in queries.items()),
        *(Route(f"/api/{action.__name__}", _action(action), methods=["POST"]) for action in actions),
    ]
    handlers = dict.fromkeys((ActiveShapeError, HTTPException, ClientDisconnect), _refusal)
    return Guard(Starlette(routes=[Mount(f"/{token}", routes=routes)], exception_handlers=handlers), token, ticket)


def _read_ahead(file: Path) -> None:
    with suppress(ActiveShapeError):  # the prediction that needs the image will report it
        scene_of(file)


def _json(content: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")


def _query(function: Callable[..., object]) -> Callable[[Request], Response]:
    return lambda request: _json(function(**request.path_params))


def _action(function: Callable[[Any], object]) -> Callable[[Request], Awaitable[Response]]:
    """The body is checked against the type of the function's one argument."""
    [parameter] = inspect.signature(function).parameters.values()

    def answer(content: bytearray) -> Response:
        try:
            argument = msgspec.json.decode(content, type=parameter.annotation)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise ActiveShapeError(f"{function.__name__}: {error}") from error
        return result if isinstance(result := function(argument), Response) else _json(result)

    async def endpoint(request: Request) -> Response:
        content = bytearray()
        async for chunk in request.stream():
            content += chunk
            if len(content) > MAX_REQUEST_BYTES:
                raise HTTPException(413, f"expected a request of at most {MAX_REQUEST_BYTES:,} bytes, found more")
        return await run_in_threadpool(answer, content)

    return endpoint


async def _refusal(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _json({"error": error.detail}, error.status_code)
    return _json({"error": printable(str(error))}, STATUSES.get(type(error), 400))
