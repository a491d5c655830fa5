"""The routes."""

from collections.abc import Callable
from functools import partial
from threading import Event
from typing import Any

from fastapi import FastAPI, Request, Response
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from bellmark.errors import BellmarkError
from bellmark.lab.assets import TYPES, page_files, replay_template
from bellmark.lab.forms import agent_forms, param_forms
from bellmark.lab.guards import guarded
from bellmark.lab.jobs import finished
from bellmark.lab.lab_problem import StartupProblem, opening
from bellmark.lab.limits import MAX_REQUEST_BYTES, MAX_SIDE
from bellmark.lab.packing import pack
from bellmark.lab.presets import PRESETS
from bellmark.lab.requests import BandsRequest, LabRequest, LearnRequest, PlanRequest
from bellmark.lab.tabs import Tab, Tabs
from bellmark.worlds.registry import WORLDS

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


def _json(answer: Any, status: int = 200) -> Response:
    return Response(pack(answer), status, _HEADERS, "application/json")


def make_app(startup: StartupProblem | None, warm: Event) -> ASGIApp:
    app, tabs = FastAPI(openapi_url=None), Tabs(startup)
    catalog = {
        "opening": opening(startup),
        "given": startup and startup.title,
        "worlds": {name: world.description for name, world in WORLDS.items()},
        "dials": param_forms(),
        "agents": agent_forms(),
        "presets": PRESETS,
        "limits": {"side": MAX_SIDE, "bytes": MAX_REQUEST_BYTES},
    }

    def post[AnyRequest: LabRequest](
        path: str, kind: type[AnyRequest], answer: Callable[[Tab, AnyRequest], Any]
    ) -> None:
        def work(body: bytes) -> Response:
            request = kind.read(body)
            with tabs.open(request.tab) as tab:
                return _json(answer(tab, request))

        @app.post(path)
        async def respond(http: Request) -> Response:
            try:
                return await finished(partial(work, await http.body()), http)
            except (BellmarkError, ClientDisconnect) as error:
                return _json({"error": str(error)}, 422)

    post("/api/plan", PlanRequest, Tab.plan)
    post("/api/learn", LearnRequest, Tab.learn)
    post("/api/bands", BandsRequest, Tab.compare)

    @app.get("/api/catalog")
    async def read_catalog() -> Response:
        return _json(catalog)

    @app.get("/api/status")
    async def read_status() -> Response:
        return _json({"warm": warm.is_set()})

    @app.get("/api/player")
    async def read_player() -> Response:
        return _json({"html": replay_template()})

    @app.get("/")
    @app.get("/{name}")
    async def read_file(name: str = "index.html") -> Response:
        if name not in page_files():
            return _json({"error": "The lab has no such page."}, 404)
        return Response(page_files()[name], headers=_HEADERS, media_type=TYPES[name.rpartition(".")[2]])

    return guarded(app)
