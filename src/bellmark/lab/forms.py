"""Forms made from settings, so that the page knows no agent and no world by name."""

import re
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from bellmark._util.settings import Settings
from bellmark.agents.exploration import Exploration
from bellmark.agents.registry import AGENTS, agent_class
from bellmark.agents.schedules import Schedule
from bellmark.lab.requests import WorldParams

LAB_AGENTS = [name for name in AGENTS if agent_class(name).is_compiled]
"""Those that the compiled loop runs: with a table, or with linear weights."""


def agent_forms() -> dict[str, Any]:
    return {name: _form(agent_class(name)()) for name in LAB_AGENTS}


def param_forms() -> dict[str, Any]:
    return {name: _field(name, field, None, field.description) for name, field in WorldParams.model_fields.items()}


def _form(settings: Settings) -> dict[str, Any]:
    kind, defaults = type(settings), settings.model_dump()
    fields = [_field(name, kind.model_fields[name], it, kind.description(name)) for name, it in defaults.items()]
    return {"title": kind.__name__, "about": (kind.__doc__ or "").split("\n")[0].replace("`", ""), "fields": fields}


def _field(name: str, field: FieldInfo, default: Any, about: str | None) -> dict[str, Any]:
    kinds = _alternatives(field.annotation)
    literal = next((kind for kind in kinds if get_origin(kind) is Literal), None)
    limits = {side: getattr(rule, side) for rule in field.metadata for side in ("ge", "le") if hasattr(rule, side)}
    title = re.sub(r"\b[qv]\b", lambda letter: letter[0].upper(), name.replace("_", " ").capitalize())
    return limits | {
        "name": name,
        "title": field.title or title,
        "about": about,
        "default": default,
        "whole": int in kinds,
        "scheduled": Schedule in kinds,
        "choices": literal and get_args(literal),
        "ways": [_form(way()) for way in kinds if way in get_args(Exploration)] or None,
    }


def _alternatives(annotation: Any) -> list[Any]:
    if get_origin(annotation) is Annotated:
        return _alternatives(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [kind for member in get_args(annotation) for kind in _alternatives(member)]
    return [annotation]
