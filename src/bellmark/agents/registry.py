"""The agents by name. A new agent is a file in this package, and a line in `AGENTS`."""

import re
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from bellmark._util.user_code import calls, check_settings
from bellmark.errors import BellmarkError, suggestion

if TYPE_CHECKING:
    from bellmark._util.settings import Settings
    from bellmark.agents.base import Agent
    from bellmark.training.engine import Engine

AGENTS = {
    "q-learning": "q_learning:QLearning",
    "sarsa": "sarsa:Sarsa",
    "expected-sarsa": "expected_sarsa:ExpectedSarsa",
    "double-q-learning": "double_q_learning:DoubleQLearning",
    "q-lambda": "q_learning:QLambda",
    "sarsa-lambda": "sarsa:SarsaLambda",
    "monte-carlo": "monte_carlo:MonteCarlo",
    "dyna-q": "dyna_q:DynaQ",
    "model-based": "model_based:ModelBased",
    "linear-q": "linear:LinearQ",
    "linear-sarsa": "linear:LinearSarsa",
    "dqn": "dqn:DQN",
    "td": "td_prediction:TD",
    "td-lambda": "td_prediction:TDLambda",
    "monte-carlo-prediction": "monte_carlo:MonteCarloPrediction",
    "sarsa-prediction": "sarsa_prediction:SarsaPrediction",
}


def agent_class(name: str) -> type[Agent]:
    """By its name, however that is spelled: `q-learning`, `q_learning` or `QLearning`."""
    key = next((known for known in AGENTS if known.replace("-", "") == re.sub(r"[\s_-]", "", name.lower())), None)
    if key is None:
        remedy = "Give one name at a time." if "," in name else suggestion(name, AGENTS)
        raise BellmarkError(f"There is no agent {name!r}. {remedy}")
    return resolve_name(f"bellmark.agents.{AGENTS[key]}")  # type: ignore[no-any-return]


def engine_class(agent: Agent) -> type[Engine]:
    """Imported only now, as the libraries of deep learning are slow to load and may not be installed."""
    try:
        return resolve_name(agent.engine_path)  # type: ignore[no-any-return]
    except ModuleNotFoundError as error:
        raise BellmarkError(
            f"{agent.name} needs {error.name}, from the extra bellmark[deep]. "
            "In Bellmark's folder, run: pip install '.[deep]'"
        ) from None


def as_agent(agent: Any) -> Agent:
    """An agent, its class or its name. None is Q-learning."""
    from bellmark.agents.base import Agent

    kind = agent_class("q-learning" if agent is None else agent) if isinstance(agent, str | None) else agent
    agent = kind() if isinstance(kind, type) and issubclass(kind, Agent) else kind
    if not isinstance(agent, Agent):
        raise BellmarkError(f"The agent is {agent!r:.60}. Give one such as bm.QLearning(), or its name.")
    # Of an agent, only `target` is the user's to replace, and only where its rule has one.
    if calls(type(agent), "rule", "compiled_target"):
        check_settings(agent, ["target"], "Bellmark calls only target(self, step). Use it from there, or remove it.")
    else:
        name = getattr(agent, "name", "This agent")
        check_settings(agent, [], f"Remove it: {name} has no use for a target or other code. bm.QLearning has one.")
    _check_parts(agent)
    return agent


def _check_parts(settings: Settings) -> None:
    from bellmark._util.settings import Settings

    for name, part in settings:
        if isinstance(part, Settings):
            remedy = f"Only the settings of {name} are read. Remove it, and give those, or a built-in schedule."
            check_settings(part, [], remedy)
            _check_parts(part)
