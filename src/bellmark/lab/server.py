"""Starting the lab: the socket, the warm-up and the web server."""

import gc
import socket
from collections.abc import Callable
from threading import Event, Thread
from typing import Any

import uvicorn

from bellmark.errors import BellmarkError
from bellmark.lab.forms import LAB_AGENTS
from bellmark.lab.lab_problem import StartupProblem
from bellmark.lab.plan_panel import METHODS
from bellmark.lab.presets import PRESETS
from bellmark.lab.requests import AgentSetup, LearnRequest, PlanRequest
from bellmark.lab.routes import make_app
from bellmark.lab.tabs import Tab

HOST = "127.0.0.1"
USUAL_PORT = 8765


def listen(port: int | None) -> socket.socket:
    """The usual port is tried first, as saved links name it."""
    try:
        return socket.create_server((HOST, USUAL_PORT if port is None else port))
    except (OSError, OverflowError) as error:
        if port is None:
            return listen(0)
        raise BellmarkError(f"Port {port} cannot be used: {error}. Give another --port, or 0 for any.") from None


def serve(startup: StartupProblem | None, port: int | None, announce: Callable[[str], None]) -> None:
    """Serve until interrupted. `announce` gets the address once requests to it will be answered."""
    warm = Event()
    app = make_app(startup, warm)
    with listen(port) as listener:
        # Accepted sockets inherit this. Without it, a small answer waits 40 ms for the browser to acknowledge its head.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        Thread(target=_warm_up, args=(warm,), daemon=True).start()
        announce(f"http://{HOST}:{listener.getsockname()[1]}/")
        config = uvicorn.Config(app, log_level="error", lifespan="off", ws="none", timeout_graceful_shutdown=1)
        uvicorn.Server(config).run([listener])


def _warm_up(warm: Event) -> None:
    """Compile, or load from disk, what will be wanted soonest: the presets, a larger world, and every other agent."""
    maze: dict[str, Any] = {"world": {"name": "maze", "dials": {"size": 41, "slip": 0.2}}}
    others: list[dict[str, Any]] = [{"world": {}, "agents": [{"name": name}]} for name in LAB_AGENTS]
    try:
        for setup in (*(preset["setup"] for preset in PRESETS.values()), maze, *others):
            tab, request = Tab(None), dict[str, Any](tab="warming up", world=setup["world"])
            for method in METHODS:
                tab.plan(PlanRequest(**request, method=method, step=2))
            agents = setup.get("agents", [AgentSetup(name="q-learning")])
            tab.learn(LearnRequest(**request, agents=agents, command="steps", steps=50))
    finally:
        # The command line puts off collecting garbage, which a server that runs for hours cannot afford.
        gc.freeze()
        gc.set_threshold(10_000)
        warm.set()
