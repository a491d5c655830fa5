"""An agent's settings as flags. They are read off its class, so a new agent or setting needs nothing here."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from bellmark.agents.registry import AGENTS, agent_class
from bellmark.cli.commands import Flag
from bellmark.cli.messages import flag_of
from bellmark.errors import BellmarkError
from bellmark.files.resolve import literal, open_policy, open_run

if TYPE_CHECKING:
    from bellmark.agents.base import Agent

NAMES = ", ".join(AGENTS)
_OBJECTS = ("exploration", "network")  # which only Python can give


def _takers() -> dict[str, list[type[Agent]]]:
    """The agents that have each setting."""
    takers: dict[str, list[type[Agent]]] = {name: [] for name in ("learning_rate", "epsilon", "temperature", "bonus")}
    for kind in map(agent_class, AGENTS):
        for parameter in kind.parameters():
            takers.setdefault(parameter.name, []).append(kind)
    return takers


def agent_flags() -> dict[str, Flag]:
    return {setting: _flag(setting, kinds) for setting, kinds in _takers().items() if setting not in _OBJECTS}


def _flag(setting: str, kinds: Sequence[type[Agent]]) -> Flag:
    from bellmark._util.settings import setting_text

    fields = [kind.model_fields[setting] for kind in kinds if setting in kind.model_fields]
    text = kinds[0].description(setting)
    defaults = {setting_text(field.default) for field in fields}
    if len(fields) == len(kinds) and len(defaults) == 1 and fields[0].default is not None:
        text += f" Default {defaults.pop()}."
    if 1 < len(kinds) <= len(AGENTS) // 2 + 1:
        text += f" For {', '.join(kind.name for kind in kinds)}."
    heading = f"Settings of {kinds[0].name if len(kinds) == 1 else 'agents'}"
    if fields and all(field.annotation in (bool, bool | None) for field in fields):
        return Flag(Annotated[bool | None, Option(help=text)], None, heading)
    metavar = "POLICY" if setting.endswith("policy") else "VALUE"
    return Flag(Annotated[str | None, Option(metavar=metavar, help=text)], None, heading)


def input_files(flags: Mapping[str, Any]) -> list[str]:
    """The values that may name a policy or a saved run."""
    return [value for value in flags.values() if isinstance(value, str)]


def read_settings(flags: Mapping[str, Any], kinds: Sequence[type[Agent]]) -> list[dict[str, Any]]:
    """For each kind of agent, those of the flags that it has a setting for. Every flag must find one."""
    taken = [{parameter.name for parameter in kind.parameters()} for kind in kinds]
    for name in flags:
        if not any(name in names for names in taken):
            asked, others = (", ".join(kind.name for kind in each) for each in (kinds, _takers()[name]))
            raise BellmarkError(f"{flag_of(name)} is not a setting of {asked}. It is for {others}.")
    settings = {name: _setting(name, value) if isinstance(value, str) else value for name, value in flags.items()}
    return [{name: value for name, value in settings.items() if name in names} for names in taken]


def _setting(name: str, text: str) -> Any:
    if name.endswith("policy"):
        return open_policy(text)
    return open_run(text) if text.lower().endswith(".npz") else literal(text)


def make_agents(names: Sequence[str], flags: Mapping[str, Any]) -> list[Agent]:
    kinds = [agent_class(name) for name in names]
    return [kind(**settings) for kind, settings in zip(kinds, read_settings(flags, kinds), strict=True)]
