"""The agents of a study: grids of settings spelled out, and a name for each."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any, NamedTuple

from bellmark._util.settings import setting_text
from bellmark.agents.base import Agent
from bellmark.agents.exploration import SHORTHANDS, Softmax
from bellmark.agents.registry import as_agent
from bellmark.errors import BellmarkError, suggestion

_MOST = 2_000  # configurations in a study
SettingsGrid = Mapping[str, Iterable[Any]]


class AgentConfig(NamedTuple):
    """An agent at one point of its grid."""

    name: str
    agent: Agent
    point: dict[str, Any]
    """The grid's settings, as numbers or text."""

    @property
    def label(self) -> str:
        return _named(self.name, self.point)


def _takes(kind: type[Agent], setting: str) -> bool:
    return any(parameter.name == setting for parameter in kind.parameters())


def _check_taken(settings: Iterable[str], kinds: list[type[Agent]]) -> None:
    """A setting for all goes to the agents that have it, so a slip would otherwise pass in silence."""
    for setting in settings:
        if not any(_takes(kind, setting) for kind in kinds):
            known = dict.fromkeys([*(name for kind in kinds for name in kind.model_fields), *SHORTHANDS])
            known.pop(setting, None)
            raise BellmarkError(f"No agent of this study has the setting {setting!r}. {suggestion(setting, known)}")


def read_agent_configs(agents: Any, grid: SettingsGrid | None) -> list[AgentConfig]:
    """`agents` is one, a list, or a mapping from names. An agent may come as a pair with a grid of its own."""
    several = isinstance(agents, Iterable) and not isinstance(agents, str | Agent)
    given = list(agents.values() if isinstance(agents, Mapping) else agents) if several else [agents]
    if not given:
        raise BellmarkError("There are no agents to compare. Give some, such as [bm.QLearning(), bm.Sarsa()].")
    pairs = [each if isinstance(each, tuple) and len(each) == 2 else (each, None) for each in given]
    bases, shared = [as_agent(agent) for agent, _ in pairs], _axes(grid)
    _check_taken(shared, list(map(type, bases)))
    grids = [
        {setting: values for setting, values in shared.items() if _suits(base, setting)} | _axes(own)
        for base, (_, own) in zip(bases, pairs, strict=True)
    ]
    if unused := [setting for setting in shared if not any(setting in axes for axes in grids)]:
        fault = f"The grid has {unused[0]}, but each agent was given another way to explore."
        raise BellmarkError(f"{fault} Leave one out.")
    if (count := sum(math.prod(map(len, axes.values())) for axes in grids)) > _MOST:
        raise BellmarkError(f"The agents and grids make {count:,} entries, and {_MOST:,} is the limit. Use fewer.")
    names = list(map(str, agents)) if isinstance(agents, Mapping) else _names(bases)
    configs = [
        _config(name, base, dict(zip(axes, values, strict=True)))
        for name, base, axes in zip(names, bases, grids, strict=True)
        for values in product(*axes.values())
    ]
    label, repeats = Counter(config.label for config in configs).most_common(1)[0]
    if repeats > 1:
        raise BellmarkError(f"{label!r} is in the study {repeats} times. Give each value of a grid once, or name them.")
    return configs


def _suits(agent: Agent, setting: str) -> bool:
    """A grid of ε must not turn an agent that was given softmax into an ε-greedy one, nor the other way round."""
    way = dict(agent)["exploration"] if setting in SHORTHANDS and "exploration" in agent.model_fields_set else None
    return _takes(type(agent), setting) and (way is None or isinstance(way, Softmax) == (setting == "temperature"))


def _axes(grid: Any) -> dict[str, list[Any]]:
    if not isinstance(grid, Mapping | None):
        raise BellmarkError(f"The grid is {grid!r:.60}. Give lists by name, such as {{'learning_rate': [0.1, 0.5]}}.")
    axes = {}
    for setting, values in (grid or {}).items():
        listed = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
        # One more than can fit is enough to refuse, however long a range is.
        axes[setting] = [value for _, value in zip(range(_MOST + 1), values, strict=False)] if listed else []
        if not axes[setting]:
            raise BellmarkError(f"The grid of {setting} is {values!r:.60}. Give a list of values, such as [0.1, 0.5].")
    return axes


def _config(name: str, base: Agent, changes: dict[str, Any]) -> AgentConfig:
    agent = base.replace(**changes)
    shown = agent.model_dump(mode="json") | agent.settings()
    return AgentConfig(name, agent, {setting: _plain(shown.get(setting, value)) for setting, value in changes.items()})


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return _assignments(value)
    if isinstance(value, list | tuple):
        return ",".join(map(setting_text, value))
    return value if isinstance(value, str | int | float) else getattr(value, "__name__", str(value))


def _names(agents: list[Agent]) -> list[str]:
    """Each agent's own name. Namesakes add the given settings in which they differ, and equal ones a number."""
    kinds = [agent.name if type(agent).__module__.startswith("bellmark.") else type(agent).__name__ for agent in agents]
    settings = [agent.settings() for agent in agents]
    names, seen = [], Counter[str]()
    for agent, kind, own in zip(agents, kinds, settings, strict=True):
        others = [other for namesake, other in zip(kinds, settings, strict=True) if namesake == kind]
        chosen = {*agent.model_fields_set, *(SHORTHANDS if "exploration" in agent.model_fields_set else ())}
        differing = (key for key, value in own.items() if key in chosen and any(it.get(key) != value for it in others))
        name = _named(kind, {key: own[key] for key in differing})
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return names


def _named(name: str, settings: Mapping[str, Any]) -> str:
    return f"{name} ({_assignments(settings)})" if settings else name


def _assignments(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{setting}={setting_text(_plain(value))}" for setting, value in settings.items())
