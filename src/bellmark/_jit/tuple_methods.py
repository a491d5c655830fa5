"""Methods on named tuples that work in Python and in kernels alike, so that a kernel can be put together from parts."""

from collections.abc import Callable
from functools import cache
from inspect import Parameter, Signature, isfunction
from typing import Any, cast

import numba
import numpy as np
from numba.core.errors import NumbaError
from numba.extending import infer_getattr, overload, overload_method

from bellmark._jit.compile import INLINED, inline, uncached
from bellmark._jit.internals import HOOKS, find, refcounts
from bellmark._util.user_code import loaded_globals
from bellmark.errors import BellmarkError

_FOREIGN = {"boundscheck": True, "error_model": "numpy", **refcounts(True)}


def with_methods[Class: type](cls: Class) -> Class:
    """Let kernels call the public methods of a named tuple. The call is resolved while compiling, and inlined."""
    is_foreign = hasattr(cls, "_is_foreign")
    for name, member in vars(cls).items():
        if isfunction(member) and not name.startswith("__" if is_foreign else "_"):
            if "method_templates" in HOOKS:
                _register(name, member.__code__.co_argcount, is_foreign)
            else:
                _register_forwarder(name)
    return cls


@cache
def _register_forwarder(name: str) -> None:
    """By Numba's public means, which compile a second function for each method."""

    def resolve(self: Any, *arguments: Any) -> Any:
        cls = getattr(self, "instance_class", None)
        if not isfunction(method := getattr(cls, name, None)):
            return None
        compiled = _compiled_method(method, hasattr(cls, "_is_foreign"))
        return lambda self, *arguments: compiled(self, *arguments)

    # On the base of all tuples, so that a named tuple's field of the same name is found first.
    overload_method(numba.types.BaseTuple, name, jit_options=INLINED, strict=False)(resolve)


@cache
def _compiled_method(method: Any, is_foreign: bool) -> Any:
    return jit_user(method) if is_foreign else inline(method)


@cache
def _register(name: str, arity: int, is_foreign: bool) -> None:
    """As Numba's `overload_method`, but only for classes that have the method: a field of that name stays a field."""

    def resolve(self: Any, *_: Any) -> Any:
        return getattr(self.instance_class, name)

    parameters = [Parameter(f"argument{index}", Parameter.POSITIONAL_OR_KEYWORD) for index in range(arity)]
    resolve.__signature__ = Signature(parameters)  # type: ignore[attr-defined]

    def resolve_if_method(template: Any, kind: Any, attribute: str) -> Any:
        member = getattr(kind.instance_class, name, None)
        is_method = attribute == name and isfunction(member) and member.__code__.co_argcount == arity
        fits = is_method and hasattr(kind.instance_class, "_is_foreign") == is_foreign
        return general._resolve(template, kind, key) if fits else None

    key = f"{name}/{arity}/{is_foreign}"  # Numba keeps one implementation per key, and names recur
    options = {"jit_options": _FOREIGN if is_foreign else INLINED, "strict": False}
    make_template = find("numba.core.typing.templates:make_overload_method_template")
    general = make_template(numba.types.BaseNamedTuple, key, resolve, inline="never")
    infer_getattr(type(general.__name__, (general,), {"_resolve": resolve_if_method}))
    overload(resolve, **options)(resolve)


def jit_user[Function: Callable[..., Any]](function: Function) -> Function:
    """A user's function, compiled for kernels to call. Unlike ours it may allocate, and its indices are checked."""
    if isfunction(plain := getattr(function, "py_func", function)):
        loaded_globals(plain)  # Numba cannot type a lazy import
    compiled: Function = numba.njit(**_FOREIGN)(plain)
    return compiled


def with_user_methods(cls: type, methods: dict[str, Any]) -> Any:
    """A subclass of a named tuple with a user's methods, which kernels call as they do `jit_user` functions."""
    return with_methods(type(cls.__name__, (cls,), methods | {"_is_foreign": True, "__module__": "user"}))


def bind[Function: Callable[..., Any]](kernel: Function, *arguments: Any) -> Function:
    """The kernel compiled for arguments of just these kinds, to be called with no further look at their types.

    That saves microseconds a call. It also tells apart two classes of the same name, which Numba's own look does not.
    """
    kinds = tuple(map(_kind, arguments))
    if (bound := _bound.get((kernel, kinds))) is None:
        dispatcher: Any = kernel if all(map(_is_ours, kinds)) else uncached(kernel)
        try:
            bound = _bound[kernel, kinds] = dispatcher.compile(tuple(map(numba.typeof, arguments)))
        except NumbaError as error:
            if dispatcher is kernel:
                raise
            raise BellmarkError(
                "Your function could not be compiled. Keep to numbers, loops and NumPy arrays; the error above this "
                "one shows the line."
            ) from error
    return cast("Function", bound)


def call_bound[Result](kernel: Callable[..., Result], *arguments: Any) -> Result:
    """`bind` and call, for a kernel that is not called in a loop."""
    return bind(kernel, *arguments)(*arguments)


_bound: dict[Any, Any] = {}


def _kind(value: Any) -> Any:
    if isinstance(value, tuple):
        return (type(value), *map(_kind, value))
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.writeable, value.flags.c_contiguous
    return value.dtype if isinstance(value, np.void) else type(value)


@cache
def _is_ours(kind: Any) -> bool:
    if isinstance(kind, tuple):
        return all(map(_is_ours, kind))
    return not (isinstance(kind, type) and issubclass(kind, tuple)) or kind.__module__.startswith("bellmark.")
