"""The agents by name."""

import re
from importlib import import_module
from typing import TYPE_CHECKING, Any

from bellmark._util.user_code import calls, check_settings
from bellmark.errors import BellmarkError, suggestion

if TYPE_CHECKING:
    from bellmark._util.settings import Settings
    from bellmark.agents.base import Agent
    from bellmark.runs.run import Run

AGENTS = {
    "q-learning": "learning.agents.tabular.QLearning",
    "sarsa": "learning.agents.tabular.Sarsa",
    "expected-sarsa": "learning.agents.tabular.ExpectedSarsa",
    "double-q-learning": "learning.agents.tabular.DoubleQLearning",
    "q-lambda": "learning.agents.tabular.QLambda",
    "sarsa-lambda": "learning.agents.tabular.SarsaLambda",
    "monte-carlo": "learning.agents.tabular.MonteCarlo",
    "dyna-q": "learning.agents.tabular.DynaQ",
    "model-based": "learning.agents.tabular.ModelBased",
    "linear-q": "learning.agents.linear.LinearQ",
    "linear-sarsa": "learning.agents.linear.LinearSarsa",
    "dqn": "learning.dqn.DQN",
    "td": "learning.agents.predictors.TD",
    "td-lambda": "learning.agents.predictors.TDLambda",
    "monte-carlo-prediction": "learning.agents.predictors.MonteCarloPrediction",
    "sarsa-prediction": "learning.agents.predictors.SarsaPrediction",
}


def agent_class(name: str) -> type["Agent"]:
    """By its name, however that is spelled: `q-learning`, `q_learning` or `QLearning`."""
    key = next((known for known in AGENTS if known.replace("-", "") == re.sub(r"[\s_-]", "", name.lower())), None)
    if key is None:
        remedy = "Give one name at a time." if "," in name else suggestion(name, AGENTS)
        raise BellmarkError(f"There is no agent {name!r}. {remedy}")
    module, _, kind = AGENTS[key].rpartition(".")
    return getattr(import_module(f"bellmark.{module}"), kind)  # type: ignore[no-any-return]


def run_class(agent: "Agent") -> type["Run"]:
    from bellmark.runs.table_run import TableRun

    if hasattr(agent, "features"):
        from bellmark.runs.linear_run import LinearRun

        return LinearRun
    return deep().DeepRun if agent.name == "dqn" else TableRun


def deep() -> Any:
    """The package `bellmark.deep`, whose libraries are slow to import and may not be installed."""
    try:
        import bellmark.deep
    except ModuleNotFoundError as error:
        raise BellmarkError(
            f"dqn needs {error.name}, from the extra bellmark[deep]. In Bellmark's folder, run: pip install '.[deep]'"
        ) from None
    return bellmark.deep


def as_agent(agent: Any) -> "Agent":
    """An agent, its class or its name. None is Q-learning."""
    from bellmark.agents.base import Agent

    kind = agent_class("q-learning" if agent is None else agent) if isinstance(agent, str | None) else agent
    agent = kind() if isinstance(kind, type) and issubclass(kind, Agent) else kind
    if not isinstance(agent, Agent):
        raise BellmarkError(f"The agent is {agent!r:.60}. Give one such as bm.QLearning(), or its name.")
    _check_own_code(agent)
    return agent


def _check_own_code(agent: "Agent") -> None:
    """Of an agent, only `target` is the user's to replace, and only where its rule has one."""
    if calls(type(agent), "rule", "compiled_target"):
        check_settings(agent, ["target"], "Bellmark calls only target(self, step). Use it from there, or remove it.")
    else:
        name = getattr(agent, "name", "This agent")
        check_settings(agent, [], f"Remove it: {name} has no use for a target or other code. bm.QLearning has one.")
    _check_parts(agent)


def _check_parts(settings: "Settings") -> None:
    from bellmark._util.settings import Settings

    for name, part in settings:
        if isinstance(part, Settings):
            remedy = f"Only the settings of {name} are read. Remove it, and give those, or a built-in schedule."
            check_settings(part, [], remedy)
            _check_parts(part)
