"""What we use of Numba that it does not promise to keep. Each hook has a plain fallback, which is slower but right.

`python -m benchmarks hooks` measures what each earns.
"""

from pkgutil import resolve_name
from typing import Any

_MAKE_ARRAY = "numba.core.base:BaseContext.make_array"
_ASSEMBLY = "llvmlite.ir:InlineAsm"
NEEDS = {
    "no_refcounts": ["numba.core.cpu:CPUTargetOptions._nrt"],
    "disk_cache": [f"numba.core.caching:IndexDataCacheFile.{name}" for name in ("save", "load", "_load_index")],
    "compiler_lock": ["numba.core.compiler_lock:global_compiler_lock"],
    "method_templates": [
        "numba.core.typing.templates:make_overload_method_template",
        "numba.core.typing.templates:_OverloadMethodTemplate._resolve",
    ],
    "prefetch": [_MAKE_ARRAY, "numba.core.cgutils:voidptr_t", "llvmlite.ir:Module.declare_intrinsic"],
    "opt_barrier": [_ASSEMBLY],
    "no_unroll": [_ASSEMBLY],
    "unchecked_slice": [_MAKE_ARRAY, "numba.core.cgutils:pack_array", "numba.core.cgutils:_StructProxy._getvalue"],
}
HOOKS = set(NEEDS)
"""Those in use."""


def find(path: str) -> Any:
    """The object at "module:name", or None if it is gone."""
    try:
        return resolve_name(path)
    except ImportError, AttributeError:
        return None


def switch_off(hook: str) -> None:
    """Take a hook's fallback. Call it before any kernel is defined."""
    HOOKS.discard(hook)
    if hook == "no_refcounts":  # it returns an array that it has not counted, which would be freed too soon
        HOOKS.discard("unchecked_slice")


def refcounts(wanted: bool) -> dict[str, bool]:
    """The option that turns reference counting on or off. Without the hook it is always on."""
    return {"_nrt": wanted} if "no_refcounts" in HOOKS else {}


for _hook, _paths in NEEDS.items():
    if not all(map(find, _paths)):
        switch_off(_hook)
