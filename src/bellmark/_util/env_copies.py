"""Copying an environment as it stands, here or into another process, and without its window.

Pickle does the work. Left alone, it would make an `EzPickle` environment anew and lose all that was set on it since.
"""

import io
import pickle
import sys
import weakref
from collections.abc import Collection, Iterable
from contextlib import suppress
from copy import deepcopy
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

import numpy as np

from bellmark._util.calls import signature_of
from bellmark.errors import BellmarkError


def copied(env: Any, share: Iterable[Any] = (), without: Collection[type] = ()) -> Any:
    """The things in `share` are not copied, and wrappers of the kinds in `without` are left out."""
    copier = _Copier(stream := io.BytesIO(), share, without)

    class Loader(pickle.Unpickler):
        def persistent_load(self, key: int) -> Any:
            return copier.kept[key]

    try:
        copier.dump(env)
        stream.seek(0)
        return Loader(stream).load()
    except BellmarkError:
        raise
    except Exception as error:  # whatever it holds may refuse in its own way
        raise _refusal(env.unwrapped, f"{error!s:.100}") from error


def reduced(thing: Any, *known: Any) -> Any:
    """For a pickler's `reducer_override`: how to make `thing` again, or NotImplemented for the usual way."""
    if (gymnasium := sys.modules.get("gymnasium")) is None:
        return NotImplemented
    if isinstance(thing, gymnasium.Wrapper):
        shows = isinstance(thing, gymnasium.wrappers.HumanRendering | gymnasium.wrappers.RecordVideo)
        return (_same, (thing.env,)) if shows else NotImplemented
    if not isinstance(thing, gymnasium.Env | gymnasium.vector.VectorEnv | gymnasium.utils.EzPickle):
        return NotImplemented
    is_ez = "_ezpickle_args" in vars(thing) and type(thing).__setstate__ is gymnasium.utils.EzPickle.__setstate__
    if not (is_ez or _opens_window(vars(thing).get("render_mode"))):
        return NotImplemented
    if not is_ez and hasattr(thing, "__setstate__"):  # its author has said how
        return *thing.__reduce_ex__(5)[:3], None, None, _restore_headless
    failed = uncopyable(thing, *known)
    state = {name: value for name, value in vars(thing).items() if name not in failed}
    if _opens_window(state.get("render_mode")):
        state["render_mode"] = None
    engines = {name: value for name, value in failed.items() if not _draws(value)}  # a window is made when it is needed
    if is_ez and failed:
        settings = {name: _settings(value, thing) for name, value in engines.items()}
        return object.__new__, (type(thing),), (state, settings), None, None, _rebuild
    if is_ez and (view := next((name for name, value in state.items() if _is_borrowed(value)), None)):
        raise BellmarkError(
            f"{type(thing).__name__}.{view} is a view of another object's memory, which a copy would not follow. "
            "Make it a property, or keep a copy of the array."
        )
    return object.__new__, (type(thing),), dict.fromkeys(failed) | state | engines, None, None, _fill


def uncopyable(holder: Any, *known: Any) -> dict[str, Any]:
    """The attributes that pickle refuses, such as a window or a physics engine. `known` things are not looked into."""
    found = {}
    for name, value in vars(holder).items():
        try:
            if not any(value is it for it in known) and _draws(value):
                pickle.dumps(value)  # a surface copies itself, but cannot be sent to another process
            _Copier(io.BytesIO(), [holder, *known], ()).dump(value)
        except Exception:
            found[name] = value
    return found


class _Copier(pickle.Pickler):
    """Within one process, code need not be copied, and an object with `__deepcopy__` copies itself."""

    def __init__(self, stream: io.BytesIO, share: Iterable[Any], without: Collection[type]) -> None:
        super().__init__(stream, protocol=5)
        self._shared, self._without, self._alive = list(share), without, list[Any]()
        self.kept = {id(thing): thing for thing in self._shared}

    def persistent_id(self, thing: Any) -> int | None:
        if id(thing) not in self.kept:
            if isinstance(thing, type | FunctionType | BuiltinFunctionType | ModuleType | weakref.ref):
                self.kept[id(thing)] = thing
            elif hasattr(type(thing), "__deepcopy__") and not isinstance(thing, np.ndarray | np.generic):
                self.kept[id(thing)] = deepcopy(thing)
                self._alive.append(thing)  # or its id could come again
            else:
                return None
        return id(thing)

    def reducer_override(self, thing: Any) -> Any:
        return (_same, (thing.env,)) if type(thing) in self._without else reduced(thing, *self._shared)


def _same(thing: Any) -> Any:
    return thing


def _fill(env: Any, state: dict[str, Any]) -> None:
    vars(env).update(state)


def _restore_headless(env: Any, state: Any) -> None:
    env.__setstate__(state)
    if _opens_window(env.render_mode):
        env.render_mode = None


def _is_borrowed(value: Any) -> bool:
    """Whether it is an array into the memory of compiled code, as MuJoCo's are."""
    base = value.base if isinstance(value, np.ndarray) else None
    return _is_borrowed(base) if isinstance(base, np.ndarray) else type(base).__name__ == "PyCapsule"


def _opens_window(mode: Any) -> bool:
    return isinstance(mode, str) and mode == "human"


def _draws(value: Any) -> bool:
    if isinstance(value, list | tuple | dict):
        return any(map(_draws, value.values() if isinstance(value, dict) else value))
    return type(value).__module__.startswith(("pygame", "tkinter", "matplotlib"))


def _settings(engine: Any, *holders: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """What can be copied of something that cannot: its attributes, and the same for those that cannot in turn."""
    if not isinstance(getattr(engine, "__dict__", None), dict):
        return {}, {}
    failed = uncopyable(engine, *holders)
    inner = {name: _settings(value, engine, *holders) for name, value in failed.items() if len(holders) < 3}
    return {name: value for name, value in vars(engine).items() if name not in failed}, inner


def _rebuild(env: Any, settings: tuple[dict[str, Any], dict[str, Any]]) -> None:
    """Its constructor makes the parts that cannot be copied, and all the rest is then set as it was."""
    state, engines = settings
    call = signature_of(env.__init__).bind(*state["_ezpickle_args"], **state["_ezpickle_kwargs"])
    for arguments in (call.arguments, *(part for part in call.arguments.values() if type(part) is dict)):
        if _opens_window(arguments.get("render_mode")):
            arguments["render_mode"] = None
    env.__init__(*call.args, **call.kwargs)
    if any(getattr(env, name, None) is None for name in engines):  # Box2D makes its bodies in reset
        env.reset(seed=0)
    _overlay(env, settings)
    if lost := [name for name in engines if getattr(env, name, None) is None]:
        raise _refusal(env, f"neither pickle nor its constructor can make its {lost[0]!r}")


def _overlay(holder: Any, settings: tuple[dict[str, Any], dict[str, Any]]) -> None:
    state, engines = settings
    for name, value in state.items():
        own: Any = vars(holder).get(name)
        if type(own) is type(value) is np.ndarray and (own.shape, own.dtype) == (value.shape, value.dtype):
            with suppress(ValueError):  # in place, as the engine may share its memory
                own[...] = value
                continue
        vars(holder)[name] = value
    for name, inner in engines.items():
        if hasattr(part := getattr(holder, name, None), "__dict__"):
            _overlay(part, inner)


def _refusal(env: Any, cause: str) -> BellmarkError:
    return BellmarkError(
        f"{type(env).__name__} cannot be copied ({cause}), and each run needs its own. "
        "Make that part in its constructor and subclass gymnasium.utils.EzPickle, or make it in reset."
    )
