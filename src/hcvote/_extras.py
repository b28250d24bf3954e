"""Optional dependencies."""

from importlib import import_module
from types import ModuleType


def need(module: str, extra: str | None = None) -> ModuleType:
    """Import an optional module, or say in one line how to install it."""
    package = module.partition(".")[0]
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] != package:
            raise
        how = f'pip install ".[{extra}]" in the hcvote clone' if extra else f"pip install {package}"
        raise ModuleNotFoundError(f"this needs {package}: run {how}", name=package) from None
