"""Hints for kernels that wait for memory, or whose branches cannot be guessed.

The body of each is its meaning, which runs in Python and wherever the hook for its machine code is missing.
"""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.extending import lower_builtin, overload, register_jitable, type_callable

from bellmark._jit.compile import INLINED, inline, signed
from bellmark._jit.internals import HOOKS, find, refcounts

cgutils = find("numba.core:cgutils")


def _hint[Function: Callable[..., Any]](
    generate: Any, typer: Any, fallback: Any = inline
) -> Callable[[Function], Function]:
    """In kernels, replace a function by the code from `generate`. `typer` gives its signature."""

    def register(plain: Function) -> Function:
        if plain.__name__ in HOOKS:
            type_callable(plain)(lambda _: typer)
            lower_builtin(plain, numba.types.VarArg(numba.types.Any))(generate)
        else:
            fallback(plain)
        return plain

    return register


def _prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    word, pointer = ir.IntType(32), cgutils.voidptr_t
    kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
    function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
    builder.call(function, [builder.bitcast(builder.gep(data, [arguments[1]]), pointer), word(0), word(3), word(1)])


@_hint(_prefetch, lambda array, index: numba.void(array, numba.intp))
def prefetch(array: Any, index: Any) -> None:
    """Start loading the element at a flat index into the cache. Harmless past the end of the array."""


def select[Value](condition: Any, if_true: Value, if_false: Value) -> Value:
    """As a conditional, but both values are computed first, so no branch is needed. It has the type of `if_false`."""
    return if_true if condition else if_false


@overload(select, jit_options=INLINED, strict=False)  # type: ignore[untyped-decorator]
def _compiled_select(condition: Any, if_true: Any, if_false: Any) -> Any:
    if not isinstance(kind := numba.types.unliteral(if_false), numba.types.Number):
        return select
    # Left to itself, Numba makes a float of a signed and an unsigned number.
    return lambda condition, if_true, if_false: kind(if_true) if condition else if_false


def _opt_barrier(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = arguments[0].type
    nothing = ir.InlineAsm(ir.FunctionType(kind, [kind]), "", "=r,0", side_effect=True)
    return builder.call(nothing, arguments, attrs=("nounwind", "readnone"))


@_hint(_opt_barrier, lambda number: number(number))
def opt_barrier(number: int) -> int:
    """The same whole number, pinned: the compiler can neither put off its load nor flatten the branch it is in."""
    return number


def _no_unroll(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    nothing = ir.InlineAsm(ir.FunctionType(ir.VoidType(), []), "", "", side_effect=True)
    builder.call(nothing, [], attrs=("convergent", "nounwind", "readnone"))


@_hint(_no_unroll, lambda: numba.void())
def no_unroll() -> None:
    """In the body of a loop that runs only a few times: unrolling or vectorising it would cost more than it saves."""


def _unchecked_slice(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    view = context.make_array(signature.args[0])(context, builder, arguments[0])
    view.data, view.nitems = builder.gep(view.data, [arguments[1]]), arguments[2]
    view.shape = cgutils.pack_array(builder, [arguments[2]])
    return view._getvalue()


# Without reference counting no function may return a new view, so the fallback is pasted into its caller.
@_hint(
    _unchecked_slice,
    lambda array, first, count: array(array, numba.intp, numba.intp),
    register_jitable(inline="always", **refcounts(True)),
)
def unchecked_slice(array: Any, first: int, count: int) -> Any:
    """Part of a contiguous vector, without the clamping that a slice pays for."""
    return array[signed(first) : signed(first) + signed(count)]
