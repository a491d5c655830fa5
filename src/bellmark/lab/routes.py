"""The routes."""

from collections.abc import Callable
from threading import Event
from typing import Any, TypeVar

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

AnyRequest = TypeVar("Asked", bound=LabRequest)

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

    async def answer(http: Request, kind: type[AnyRequest], method: Callable[[Tab, AnyRequest], Any]) -> Response:
        def work() -> Response:
            request = kind.read(body)
            with tabs.open(request.tab) as tab:
                return _json(method(tab, request))

        try:
            body = await http.body()
            return await finished(work, http)
        except (BellmarkError, ClientDisconnect) as error:
            return _json({"error": str(error)}, 422)

    @app.get("/api/catalog")
    async def read_catalog() -> Response:
        return _json(catalog)

    @app.get("/api/status")
    async def read_status() -> Response:
        return _json({"warm": warm.is_set()})

    @app.get("/api/player")
    async def read_player() -> Response:
        return _json({"html": replay_template()})

    @app.post("/api/plan")
    async def plan(http: Request) -> Response:
        return await answer(http, PlanRequest, Tab.plan)

    @app.post("/api/learn")
    async def learn(http: Request) -> Response:
        return await answer(http, LearnRequest, Tab.learn)

    @app.post("/api/bands")
    async def compare(http: Request) -> Response:
        return await answer(http, BandsRequest, Tab.compare)

    @app.get("/")
    @app.get("/{name}")
    async def read_file(name: str = "index.html") -> Response:
        if name not in page_files():
            return _json({"error": "The lab has no such page."}, 404)
        return Response(page_files()[name], headers=_HEADERS, media_type=TYPES[name.rpartition(".")[2]])

    return guarded(app)
