"""Networks with a stated false discovery rate, by the Noisy Stochastic Block Model.

The public names are listed in ``__init__.pyi``. They are imported on first use, so that
``nsbm --help`` imports no numerical library.
"""

import lazy_loader as _lazy_loader

from nsbm._version import __version__ as __version__

__getattr__, _, _lazy_names = _lazy_loader.attach_stub(__name__, __file__)

# `from nsbm import *` and `help(nsbm)` must work without scikit-learn.
__all__ = [name for name in _lazy_names if name != "estimators"]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
