"""The one place that imports TensorFlow."""

import os
import sys
from functools import cache
from typing import Any

from tfrbrowse.errors import UsageError

_QUIET = {"TF_CPP_MIN_LOG_LEVEL": "3", "TF_ENABLE_ONEDNN_OPTS": "0"}
#: Each installs the folder `tensorflow`, and pip does not know that they are one.
_BUILDS = (
    *("tensorflow", "tensorflow-cpu", "tensorflow-gpu", "tensorflow-rocm"),
    *("tf-nightly", "tf-nightly-cpu", "intel-tensorflow"),
)


def quiet_environment() -> dict[str, str]:
    """No notices, unless the user asks for them, and never a GPU: it would take all its memory."""
    logging = {name: os.environ.get(name, value) for name, value in _QUIET.items()}
    return {**logging, "CUDA_VISIBLE_DEVICES": "-1", "HIP_VISIBLE_DEVICES": "-1"}


def keep_quiet() -> None:
    """For processes that are ours alone."""
    os.environ.update(quiet_environment())


def clash() -> str | None:
    """What to say if one TensorFlow was installed over another."""
    from importlib.metadata import distributions

    by_folder: dict[str, list[str]] = {}
    for name in _BUILDS:
        for found in distributions(name=name):
            builds = by_folder.setdefault(os.path.realpath(str(found.locate_file(""))), [])
            if name not in builds:
                builds.append(name)
    names = next((builds for builds in by_folder.values() if len(builds) > 1), None)
    if not names:
        return None
    return (
        f"{' and '.join(names)} are installed over each other. Run `pip uninstall "
        f"{' '.join(names)}`, then install the one that you train with."
    )


@cache
def tensorflow() -> Any:
    if sys.modules.get("tensorflow"):
        return sys.modules["tensorflow"]
    import tempfile

    # It prints notices to descriptor 2 from C++, before any log level applies.
    stderr = os.dup(2)
    try:
        with tempfile.TemporaryFile() as notices:
            os.dup2(notices.fileno(), 2)
            import tensorflow as tf
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        remedy = clash() or "Reinstall it; browsing and converting work without it."
        raise UsageError(f"TensorFlow failed to import ({cause}). {remedy}") from error
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
    if os.environ.get("TF_CPP_MIN_LOG_LEVEL") == _QUIET["TF_CPP_MIN_LOG_LEVEL"]:
        tf.get_logger().setLevel("ERROR")
    if _is_dask_worker():
        # The process is the cluster's, so its other libraries keep their GPUs.
        tf.config.set_visible_devices([], "GPU")
    return tf


def _is_dask_worker() -> bool:
    try:
        return bool(sys.modules["distributed"].get_worker())
    except (KeyError, ValueError):
        return False
