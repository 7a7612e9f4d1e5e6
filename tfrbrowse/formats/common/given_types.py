"""The --types option, which overrules the dtypes that a reader would infer."""

from collections.abc import Iterable
from dataclasses import dataclass

from tfrbrowse.errors import UsageError
from tfrbrowse.records.keys import KeyFilter, advice_on_key
from tfrbrowse.records.record import Dtype

_SPELLINGS: dict[str, Dtype] = {
    **dict.fromkeys(["int64", "int"], "int64"),
    **dict.fromkeys(["float", "float32"], "float"),
    **dict.fromkeys(["bytes", "string", "str", "text"], "bytes"),
}


@dataclass(frozen=True)
class Types:
    rules: tuple[tuple[KeyFilter, Dtype], ...] = ()

    @classmethod
    def parse(cls, text: str | None) -> "Types":
        rules = []
        for rule in KeyFilter.parse(text or "").patterns:
            pattern, equals, spelling = rule.rpartition("=")
            dtype = _SPELLINGS.get(spelling.strip().lower())
            if not equals or not dtype:
                raise UsageError(
                    f"--types: cannot read '{rule}'. Give KEY=int64, KEY=float or KEY=bytes."
                )
            rules.append((KeyFilter((pattern.strip(),)), dtype))
        return cls(tuple(rules))

    def of(self, *names: str) -> Dtype | None:
        """The last rule that matches one of the names wins."""
        for keys, dtype in reversed(self.rules):
            if any(map(keys, names)):
                return dtype
        return None

    def check(self, names: Iterable[str]) -> None:
        names = set(names)
        for keys, _ in self.rules:
            check_matches("--types", keys, names)


def check_matches(option: str, keys: KeyFilter, names: Iterable[str]) -> None:
    for pattern in keys.unmatched(names):
        advice = advice_on_key(pattern, names)
        raise UsageError(f"{option}: no column matches '{pattern}'. {advice}")
