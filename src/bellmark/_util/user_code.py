"""Refusing what a user wrote into a class for Bellmark to use, where nothing would ever use it."""

import re
import types
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from inspect import getattr_static, isclass
from types import CodeType, FunctionType
from typing import Any

from bellmark.errors import BellmarkError, nearest

_LAZY_IMPORT: Any = getattr(types, "LazyImportType", ())  # new in Python 3.15

_FOR_PEOPLE = re.compile(r"_*(render|show|draw|plot|print|display|describe|format|summary|repr)(_.*)?")


def _is_users(kind: Any) -> bool:
    return str(kind.__module__).partition(".")[0] not in ("bellmark", "pydantic", "builtins", "typing", "abc")


def check_settings(settings: Any, hooks: Collection[str], remedy: str) -> None:
    """Refuse a member of a user's subclass that replaces nothing of ours, and that none of the user's code leads to."""
    if not _is_users(kind := type(settings)):
        return
    ours = [base for base in kind.__mro__ if not _is_users(base)]
    fields = {name for base in ours for name in getattr(base, "__pydantic_fields__", ())}
    for name in fields & kind.model_fields.keys():
        # Pydantic takes a method that has a setting's name for its default, which it does not check.
        code = getattr(default := kind.model_fields[name].default, "__code__", None)
        if isinstance(default, property) or (code and code.co_varnames[:1] == ("self",)):
            raise BellmarkError(f"{kind.__name__}.{name} would never run, as {name} is a setting. Give it as {name}=.")
    marked = kind.__pydantic_decorators__
    validators = {name for group in marked.__dataclass_fields__ for name in getattr(marked, group)}
    replaceable = {name for base in ours for name in vars(base) if name != "target"}
    members = _members(kind) | dict.fromkeys([*kind.model_fields, *kind.__private_attributes__])
    _refuse_unused(kind, members, {*hooks, *fields, *validators, *replaceable}, [*hooks, *fields], remedy)


def check_rules(rules: Any, hooks: Collection[str], remedy: str) -> None:
    """Refuse a method of a named tuple that none of the `hooks` leads to, unless it is private or takes nothing."""
    members = _members(type(rules))
    private = {name for name in members if name.startswith("_") and not nearest(name, hooks)}
    bare = {name for name in members if all(each.__code__.co_argcount <= 1 for each in _functions(members[name]))}
    _refuse_unused(type(rules), members, {*hooks, *private, *bare}, hooks, remedy)


def used_by(settings: Any, hook: str) -> tuple[dict[str, Any], dict[str, float]]:
    """The user's methods that `hook` leads to, itself included, and the numbers that they can read from `self`."""
    kind = type(settings)
    names, members = sorted(_reached(kind, [hook])), _members(kind)
    methods = {name: getattr(members.get(name), "py_func", members.get(name)) for name in names}
    values = dict(settings) | {name: getattr(settings, name) for name in names if name in members and name[0] != "_"}
    numbers = {name: value for name, value in values.items() if isinstance(value, int | float)}
    return {name: method for name, method in methods.items() if isinstance(method, FunctionType)}, numbers


def calls(kind: type, method: str, name: str) -> bool:
    return any(name in code_names(function.__code__) for function in _methods(kind, method))


def _reached(kind: type, roots: Iterable[str]) -> set[str]:
    """`roots`, and every name in the user's code that they lead to: through methods, `super()` and functions."""
    names, seen = set(roots), set[FunctionType]()
    waiting = [function for name in names for function in _methods(kind, name)]
    while waiting:
        if (function := waiting.pop()) not in seen and _is_users(function):
            seen.add(function)
            found = set(code_names(function.__code__))
            found |= {text for text in function.__code__.co_consts if isinstance(text, str)}  # for getattr
            waiting += [method for name in found - names for method in _methods(kind, name)]
            names |= found
            outside = [*map(loaded_globals(function).get, found)]
            outside += [_content(cell) for cell in function.__closure__ or ()]
            waiting += [other for thing in outside for other in _functions(thing)]
    return names


def loaded_globals(function: FunctionType) -> dict[str, Any]:
    """Its globals, with the lazy imports that it names carried out, as they would be if it ran."""
    space = function.__globals__
    for name in code_names(function.__code__):
        if isinstance(value := space.get(name), _LAZY_IMPORT):
            with suppress(ImportError):  # the line that names it may never run
                space[name] = value.resolve()
    return space


def code_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from code_names(constant)


def _refuse_unused(kind: type, members: dict[str, Any], used: set[str], known: Iterable[str], remedy: str) -> None:
    known = list(known)
    for name, member in members.items():
        is_special = re.fullmatch(r"__\w+__|_abc_\w+|_repr_\w+_", name) and name != "__call__"
        # These are for the user's own calls, unless they look like something of ours.
        is_own = isinstance(member, property | cached_property | classmethod) or isclass(member)
        if is_special or ((is_own or _FOR_PEOPLE.fullmatch(name)) and name != "target" and not nearest(name, known)):
            used.add(name)
    if unused := sorted(members.keys() - _reached(kind, used), key=list(members).index):
        # One that another of them calls is only a helper.
        name = next((it for it in unused if it not in _reached(kind, set(unused) - {it})), unused[0])
        fate = "run" if any(_functions(members[name])) else "be read"
        guess = f" Did you mean {close!r}?" if (close := nearest(name, known)) else ""
        raise BellmarkError(f"{kind.__name__}.{name} would never {fate}.{guess} {remedy}")


def _members(kind: type) -> dict[str, Any]:
    return {name: member for base in reversed(kind.__mro__) if _is_users(base) for name, member in vars(base).items()}


def _methods(kind: type, name: str) -> Iterator[FunctionType]:
    """What a call of `name` runs: the first class's, and the next one's if that names it again, as with `super()`."""
    for base in kind.__mro__:
        if name in vars(base):
            yield from (functions := list(_functions(vars(base)[name])))
            if not any(name in code_names(function.__code__) for function in functions):
                return


def _functions(member: Any) -> Iterator[FunctionType]:
    """The Python functions within a method, a property or a decorated or compiled function."""
    if isinstance(member, FunctionType):
        yield member
    for part in ("__wrapped__", "__func__", "fget", "func", "py_func"):
        if not isclass(member) and getattr_static(member, part, None) is not None:
            yield from _functions(getattr(member, part))


def _content(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # a variable that is set later
        return None
