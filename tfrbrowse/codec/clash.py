"""Installers do not know that a new pyarrow refuses the old NumPy that a TensorFlow may hold."""

from importlib.metadata import PackageNotFoundError, version
from traceback import walk_tb

from tfrbrowse.errors import UsageError


def explained(error: ImportError) -> UsageError:
    modules = {frame.f_globals.get("__name__") for frame, _ in walk_tb(error.__traceback__)}
    if "pyarrow" in modules and _is_numpy_old():
        return UsageError(
            f"pyarrow {version('pyarrow')} does not work with NumPy {version('numpy')}. "
            "Run `pip install 'pyarrow<21'`, or give tfrbrowse an environment of its own with pipx."
        )
    return UsageError(f"A library does not load ({error}). Install tfrbrowse again.")


def _is_numpy_old() -> bool:
    try:
        return version("numpy").startswith("1.")
    except PackageNotFoundError:
        return False
