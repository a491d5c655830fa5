"""A Numba that lacks one of the private hooks still gives right answers. Each case runs this file as a script."""

import os
import subprocess
import sys
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np
import pytest

# What to remove, and the hooks that must then be given up.
REMOVALS = {
    "nothing": set(),
    "numba.core.cpu:CPUTargetOptions._nrt": {"no_refcounts", "unchecked_slice"},
    "numba.core.caching:IndexDataCacheFile": {"disk_cache"},
    "numba.core.caching:IndexDataCacheFile._load_index": {"disk_cache"},
    "numba.core.compiler_lock:global_compiler_lock": {"compiler_lock"},
    "numba.core.typing.templates:make_overload_method_template": {"method_templates"},
    "numba.core.typing.templates:_OverloadMethodTemplate._resolve": {"method_templates"},
    "numba.core.base:BaseContext.make_array": {"prefetch", "unchecked_slice"},
    "llvmlite.ir:InlineAsm": {"opt_barrier", "no_unroll"},
}


@pytest.mark.parametrize("path", REMOVALS)
def test_a_kernel_is_right_without(path, tmp_path):
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, __file__, path], env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert any(tmp_path.rglob("*.nbc")) == ("disk_cache" not in REMOVALS[path])


def import_without(path):
    """Numba itself needs its hooks, so each is put back once Bellmark has looked for it and defined its hints."""
    module, _, names = path.partition(":")
    *parents, name = names.split(".")
    owner = resolve_name(f"{module}:{'.'.join(parents)}")
    resolve_name("numba.extending")
    owner = next(base for base in getattr(owner, "__mro__", [owner]) if name in vars(base))
    hook = vars(owner)[name]
    # A base class's method of the same name would stand in for one that was only deleted.
    setattr(owner, name, None) if name == "_resolve" else delattr(owner, name)
    resolve_name("bellmark._jit.intrinsics")
    resolve_name("bellmark._jit.tuple_methods")
    setattr(owner, name, hook)


if __name__ == "__main__":
    if sys.argv[1] != "nothing":
        import_without(sys.argv[1])

    from bellmark._jit.compile import kernel, unsigned
    from bellmark._jit.internals import HOOKS, NEEDS
    from bellmark._jit.intrinsics import no_unroll, opt_barrier, prefetch, select, unchecked_slice
    from bellmark._jit.tuple_methods import with_methods, with_user_methods

    assert set(NEEDS) - HOOKS == REMOVALS[sys.argv[1]], HOOKS

    @with_methods
    class Table(NamedTuple):
        values: Any

        def best(self, first, count):
            row, best = unchecked_slice(self.values, unsigned(first), count), -np.inf
            for index in range(len(row)):
                no_unroll()
                prefetch(self.values, index + 1000)
                best = select(row[opt_barrier(index)] > best, row[index], best)
            return best

    class Bonus(NamedTuple):
        best: float  # a field with the name of another class's method

    @kernel
    def score(left, right, bonus):
        table = select(bonus.best > 0, right, left)
        return table.best(1, 3) + bonus.best, select(bonus.best > 0, unsigned(2**53 + 1), 0)

    @kernel
    def doubled(bonus):
        return bonus.twice()

    values = np.array([9.0, 1.0, 4.0, 2.0, 9.0])
    references = sys.getrefcount(values)
    for _ in range(3):
        assert score(Table(-values), Table(values), Bonus(0.5)) == (4.5, 2**53 + 1)
    assert sys.getrefcount(values) == references
    assert doubled(with_user_methods(Bonus, {"twice": lambda self: 2 * self.best})(0.5)) == 1
