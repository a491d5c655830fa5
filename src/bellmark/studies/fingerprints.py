"""Digests of all that decides a run's result, so that stored work is used only for the very same question."""

import hashlib
import os
import pickle
import sys
import sysconfig
import warnings
from functools import cache, cached_property
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

from pydantic import BaseModel

import bellmark
from bellmark._util.env_copies import reduced
from bellmark._util.user_code import code_names, loaded_globals
from bellmark.runs.stored_keys import to_stored
from bellmark.studies.stored_names import stored_entry_point, stored_name

_LIBRARIES = ("numpy", "scipy", "numba", "gymnasium", "jax")
_IRRELEVANT = ("past_edge", "has_all_states")  # to learning
_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


@cache
def versions() -> dict[str, str]:
    found = {"bellmark": bellmark.__version__, "python": sys.version.split()[0]}
    for name in _LIBRARIES:
        try:
            found[name] = version(name)
        except PackageNotFoundError:
            continue
    return found


def fingerprint(thing: Any) -> str:
    """Equal only for things that are alike. What cannot be looked into is taken to be new."""
    digest = hashlib.sha256()
    try:
        _Describer(SimpleNamespace(write=digest.update)).dump(thing)
    except Exception as error:  # pickling runs users' code
        warnings.warn(f"Stored runs are not reused, as a change could go unnoticed: {error!s:.200}", stacklevel=2)
        digest.update(os.urandom(16))
    return digest.hexdigest()[:32]


class _Describer(pickle.Pickler):
    """Pickle walks any object. The bytes are only hashed, and users' code counts by its content, not by its name."""

    def __init__(self, sink: Any) -> None:
        super().__init__(sink, protocol=5)
        self.fast = True  # with a memo, the bytes would depend on which equal objects are the same object
        self._described: set[Any] = set()

    def reducer_override(self, thing: Any) -> Any:
        if (way := reduced(thing)) is not NotImplemented:
            if id(thing) in self._described:  # a part of an environment may point back to it
                return tuple, ((),)
            self._described.add(id(thing))
            return way[:3]  # what sets the state is given the object again, which takes a memo
        if type(thing).__name__ == "EnvSpec" and isinstance(thing.entry_point, str):
            return *thing.__reduce_ex__(5)[:2], vars(thing) | {"entry_point": stored_entry_point(thing.entry_point)}
        parts = self._parts(thing)
        return NotImplemented if parts is None else (tuple, (parts,))

    def _parts(self, thing: Any) -> list[Any] | None:
        if isinstance(thing, ModuleType):
            return [thing.__name__, Path(thing.__file__ or "").read_bytes() if _is_users(thing.__name__) else None]
        if isinstance(thing, CodeType):
            constants = [sorted(map(repr, each)) if isinstance(each, frozenset) else each for each in thing.co_consts]
            return [thing.co_code, constants, thing.co_names]
        if isinstance(thing, type | FunctionType):
            return (
                None if thing is tuple else [*stored_name(thing.__module__, thing.__qualname__), *self._content(thing)]
            )
        if isinstance(thing, property | cached_property | staticmethod | classmethod) or hasattr(thing, "py_func"):
            return [getattr(thing, name, None) for name in ("fget", "func", "__func__", "py_func")]
        if isinstance(thing, BaseModel):
            return [type(thing), *thing]
        if type(thing).__module__.startswith("bellmark.") and hasattr(thing, "__dict__"):
            kept = (name for name in vars(thing) if not isinstance(getattr(type(thing), name, None), cached_property))
            items = list(thing) if isinstance(thing, tuple) else []
            return [
                type(thing),
                items,
                *(_attribute(name, vars(thing)[name]) for name in kept if name not in _IRRELEVANT),
            ]
        return None

    def _content(self, code: Any) -> list[Any]:
        if code in self._described or not _is_users(code.__module__):
            return []
        self._described.add(code)
        if isinstance(code, type):
            members = vars(code).items()
            skipped = ("model_", "_abc", *getattr(code, "_fields", ()))
            dunder = [(name, it) for name, it in members if name.startswith("__") and isinstance(it, FunctionType)]
            plain = [(name, it) for name, it in members if not name.startswith(("__", *skipped))]
            return [code.__bases__, dunder, plain]
        space = loaded_globals(code)
        used = [(name, space[name]) for name in code_names(code.__code__) if name in space]
        enclosed = [cell.cell_contents for cell in code.__closure__ or ()]
        return [code.__code__, code.__defaults__, code.__kwdefaults__, enclosed, used]


def _attribute(name: str, value: Any) -> tuple[str, Any]:
    return ("memory", to_stored(value)) if name == "state_dict" else (name, value)


def _is_users(module: str | None) -> bool:
    file = getattr(sys.modules.get(module or ""), "__file__", None)
    if file is None:
        return module == "__main__"
    # pip's --user, and a venv that sees the system's packages, install elsewhere than sysconfig says.
    installed = file.startswith(_INSTALLED) or {"site-packages", "dist-packages"} & set(Path(file).parts)
    return not installed and str(module).partition(".")[0] != "bellmark"
