"""A virtual environment for each peer, since their requirements conflict."""

import os
import subprocess
import sys
from pathlib import Path

REQUIREMENTS = {
    "cleanlab": ["cleanlab", "mlxtend"],
    "cleanvision": ["cleanvision"],
    "datatrove": ["datatrove[io,processing]", "spacy"],
    "grain": ["grain", "tfrecord"],
    "readers": ["tfr-reader", "tfrecord", "numpy"],
    "tfdv": ["tensorflow-data-validation", "dill==0.3.1.1", "setuptools<80"],
}
_BUILD_CONSTRAINTS = "cython<3.1\n"


def interpreter(name: str, folder: Path) -> Path:
    """Installs the peers on first use. TensorFlow itself runs in our own environment."""
    if name == "tensorflow":
        return Path(sys.executable)
    home = folder / "peers" / name
    python, ready = home / "bin" / "python", home / "ready"
    if not ready.exists():
        uv = [sys.executable, "-m", "uv", "--quiet"]
        subprocess.run([*uv, "venv", "--clear", "--python", sys.executable, home], check=True)
        constraints = home / "build-constraints.txt"
        constraints.write_text(_BUILD_CONSTRAINTS)
        subprocess.run(
            [*uv, "pip", "install", "--compile-bytecode", "--python", python, *REQUIREMENTS[name]],
            env={**os.environ, "UV_BUILD_CONSTRAINT": str(constraints)},
            check=True,
        )
        ready.touch()
    return python
