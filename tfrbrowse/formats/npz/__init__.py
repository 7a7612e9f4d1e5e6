"""NumPy's .npz."""

from tfrbrowse.formats.format import Format

FORMAT = Format(
    "npz",
    "NumPy arrays",
    (".npz",),
    writer="npz.writer:Writer",
    textual=False,
    outline="npz.writer:outline",
)
