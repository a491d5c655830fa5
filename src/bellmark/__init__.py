"""Solve a decision process exactly, learn it by trial and error, and see how far the learner is from the optimum.

Start from `world`, `read_model` or `MDP`, and go on to `solve`, `learn`, `evaluate`, `compare` or `estimate`.
The examples in this help assume `import bellmark as bm` and `import numpy as np`.
"""

from types import FunctionType

import lazy_loader

__version__ = "0.4.0"

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name):
    from bellmark._util.calls import checked_call
    from bellmark.errors import suggestion

    if name not in __all__:
        raise AttributeError(f"module 'bellmark' has no attribute {name!r}. {suggestion(name, __all__)}")
    if isinstance(found := _load(name), FunctionType):
        found = checked_call(found)
        found.__module__ = __name__  # where pickle has to look for it
    globals()[name] = found
    return found
