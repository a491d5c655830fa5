"""Hints for kernels that wait for memory, or whose branches cannot be guessed."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, overload

Number = TypeVar("Number")
_INLINED = {"forceinline": True, "_nrt": False}


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.gep(data, [context.cast(builder, arguments[1], index, numba.intp)])
        word, pointer = ir.IntType(32), cgutils.voidptr_t
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(function, [builder.bitcast(address, pointer), word(0), word(3), word(1)])

    return numba.void(array, index), generate


prefetch: Callable[[Any, Any], None] = intrinsic(_prefetch)
"""In a kernel: start loading the element at a flat index into the cache. Harmless past the end of the array."""


def select(condition: Any, if_true: Number, if_false: Number) -> Number:
    """`if_true if condition else if_false`, without the branch that the compiler would otherwise bet on."""
    return if_true if condition else if_false


def _select_intrinsic(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        chosen = builder.select(*arguments)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    kind = numba.types.unliteral(if_false)
    return kind(numba.boolean, kind, kind), generate


_selected = intrinsic(_select_intrinsic)
overload(select, jit_options=_INLINED, strict=False)(
    lambda condition, if_true, if_false: lambda condition, if_true, if_false: _selected(condition, if_true, if_false)
)


def opt_barrier(number: int) -> int:
    """The same whole number, pinned: the compiler can neither put off its load nor flatten the branch it is in."""
    return number


def _pin(_: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = arguments[0].type
        nothing = ir.InlineAsm(ir.FunctionType(kind, [kind]), "", "=r,0", side_effect=True)
        return builder.call(nothing, arguments, attrs=("nounwind", "readnone"))

    return number(number), generate


_pinned = intrinsic(_pin)
overload(opt_barrier, jit_options=_INLINED, strict=False)(lambda number: lambda number: _pinned(number))


def no_unroll() -> None:
    """In the body of a loop that runs only a few times: unrolling or vectorising it would cost more than it saves."""


def _barrier(_: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        nothing = ir.InlineAsm(ir.FunctionType(ir.VoidType(), []), "", "", side_effect=True)
        builder.call(nothing, [], attrs=("convergent", "nounwind", "readnone"))

    return numba.void(), generate


_unrolls_never = intrinsic(_barrier)
overload(no_unroll, jit_options=_INLINED)(lambda: lambda: _unrolls_never())


def _stretch(_: Any, array: Any, first: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view = context.make_array(array)(context, builder, arguments[0])
        view.data, view.nitems = builder.gep(view.data, [arguments[1]]), arguments[2]
        view.shape = cgutils.pack_array(builder, [arguments[2]])
        return view._getvalue()

    return array(array, numba.intp, numba.intp), generate


unchecked_slice: Callable[[Any, int, int], Any] = intrinsic(_stretch)
"""In a kernel: `array[first : first + count]` of a contiguous vector, without the clamping that a slice pays for."""
