"""Checks on the arguments of public functions. A parameter's name means the same in every function."""

import os
import re
from annotationlib import Format
from collections.abc import Callable, Mapping
from functools import lru_cache, wraps
from inspect import Signature, signature
from typing import Any, cast

from bellmark.errors import BellmarkError, CallError, suggestion, whole_number

_AGENT_SETTINGS = ("learning_rate", "exploration", "epsilon", "temperature", "bonus", "initial_q", "trace_decay")


def signature_of(function: Callable[..., Any]) -> Signature:
    """Unlike `inspect.signature`, it allows annotations that name what is imported only for type checkers."""
    return signature(function, annotation_format=Format.FORWARDREF)


def checked_call[Function: Callable[..., Any]](function: Function) -> Function:
    """`function`, with its own signature, but giving a remedy for arguments that are misnamed or unfit."""
    shape, title = signature_of(function), function.__qualname__.removesuffix(".__init__")
    placed = [name for name, each in shape.parameters.items() if each.kind < each.VAR_POSITIONAL]

    @lru_cache(64)  # binding takes longer than some of the functions do
    def check_fit(count: int, *names: str) -> None:
        try:
            shape.bind(*range(count), **dict.fromkeys(names))
        except TypeError as error:
            misfit = f"The arguments do not fit: {error}. See help(bm.{title})."
            raise CallError(_unknown_keyword(title, shape, names) or misfit) from None

    @wraps(function)
    def call(*values: Any, **named: Any) -> Any:
        check_fit(len(values), *named)
        named |= {name: _read(name, value) for name, value in named.items() if name in shape.parameters}
        return function(*map(_read, placed, values, strict=False), **named)

    return cast("Function", call)


def _read(name: str, value: Any) -> Any:
    return _READERS[name](name, value) if name in _READERS else value


def is_problem(value: object) -> bool:
    """Whether it is a model, a simulator or an environment."""
    return any(hasattr(value, sign) for sign in ("dynamics", "compiled_rules", "action_space"))


def has_version(name: str) -> bool:
    """Whether it ends as a Gymnasium id does."""
    return bool(re.search(r"-v\d+$", name))


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _unknown_keyword(title: str, shape: Signature, given: tuple[str, ...]) -> str | None:
    names = [name for name in shape.parameters if name not in ("self", "cls")]
    unknown = next((name for name in given if name not in names), None)
    if unknown is None or any(each.kind == each.VAR_KEYWORD for each in shape.parameters.values()):
        return None
    remedy = suggestion(unknown, names)
    if unknown in _AGENT_SETTINGS and {"agent", "agents"} & set(names):
        remedy = f"Give it to the agent, as in bm.QLearning({unknown}=…)."
    elif unknown in ("gamma", "start") and "mdp" in names:
        remedy = f"Give it to the model, as in mdp.replace({unknown}=…)."
    return f"{title} has no argument {unknown!r}. {remedy}"


def _opening(text: str) -> str:
    """The call that makes a problem of its name."""
    if has_version(text):
        return f"bm.MDP.from_gymnasium({text!r}) if it has a table, or else gymnasium.make({text!r})"
    return f"bm.read_model({text!r}, gamma=…)" if re.search(r"[./\\]", text) else f"bm.world({text!r})"


def _problem(name: str, value: Any) -> Any:
    if _is_path(value):
        raise BellmarkError(f"The problem is only a name. Give {_opening(str(value))}.")
    if hasattr(value, "iloc") and "probability" in value and "episode" not in value:
        raise BellmarkError("The problem is a table of outcomes. Give bm.MDP.from_frame(frame, gamma=…).")
    if name == "mdp" and hasattr(value, "action_space"):
        raise BellmarkError("An environment is not a model. Give bm.MDP.from_gymnasium(env), or step it with bm.learn.")
    if name == "mdp" and not is_problem(value):
        remedy = "Make one with bm.read_model, bm.world or an MDP.from_… builder."
        raise BellmarkError(f"An MDP is needed, not this {type(value).__name__}. {remedy}")
    return value


def _problems(name: str, value: Any) -> Any:
    """A study knows worlds and Gymnasium's ids by name, but no files."""
    for each in value.values() if isinstance(value, Mapping) else value if isinstance(value, list) else [value]:
        if _is_path(each) and str(each).endswith(".toml"):
            raise BellmarkError(f"For a study file, call bm.compare(**bm.read_study({str(each)!r})).")
        if _is_path(each) and _opening(str(each)).startswith("bm.read_model"):
            _problem(name, each)
    return value


def _policy(_: str, value: Any) -> Any:
    if hasattr(value, "model_dump"):
        raise BellmarkError("An agent is only settings, and has no policy. Give the run that bm.learn returns.")
    if _is_path(value) and "." in (text := str(value)):
        reader = "load" if text.lower().endswith(".npz") else "read_policy"
        raise BellmarkError(f"The policy is only a file's name. Give bm.{reader}({text!r}).")
    return value


def _switch(name: str, value: Any) -> bool:
    if value is not None and (hasattr(value, "__len__") or value not in (False, True)):
        raise BellmarkError(f"{name} is {value!r:.60}. Give True or False.")
    return bool(value)


def _progress(name: str, value: Any) -> Any:
    if value and not callable(value):
        raise BellmarkError(f"{name} is {value!r:.60}. Give a function, such as print, or leave it out.")
    return value or None


def _folder(name: str, value: Any) -> Any:
    if value is not None and not _is_path(value):
        raise BellmarkError(f"{name} is {value!r:.60}. Give the name of a folder.")
    return value


_READERS: dict[str, Callable[[str, Any], Any]] = {
    "problem": _problem,
    "mdp": _problem,
    "problems": _problems,
    "policy": _policy,
    "average": _switch,
    "record": _switch,
    "progress": _progress,
    "folder": _folder,
    "rng": lambda name, value: whole_number(name, value) if isinstance(value, float) else value,
}
