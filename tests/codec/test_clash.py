import pytest

from tfrbrowse.codec import clash


@pytest.mark.parametrize(
    ("module", "numpy", "advice"),
    [
        ("pyarrow", "1.26.4", "does not work with NumPy 1.26.4"),
        ("pyarrow", "2.1.0", "A library does not load (in any words)"),
        ("duckdb", "1.26.4", "A library does not load (in any words)"),
    ],
)
def test_an_old_numpy_is_blamed_only_for_pyarrow(monkeypatch, module, numpy, advice):
    monkeypatch.setattr(clash, "version", {"numpy": numpy, "pyarrow": "26.0.0"}.get)
    with pytest.raises(ImportError) as caught:
        exec("raise ImportError('in any words')", {"__name__": module})
    assert advice in str(clash.explained(caught.value))
