"""--rename. All the renames happen at once, so two keys can change places.

No value is decoded: the kernel copies each feature under its new name.
"""

import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.survey import survey_of
from tfrbrowse.dataset.sampling import Sample
from tfrbrowse.description.model import Description
from tfrbrowse.errors import RowError, UsageError
from tfrbrowse.pipeline.stages.editing import UNREAD
from tfrbrowse.pipeline.stages.key_search import KnownKeys
from tfrbrowse.pipeline.stages.stage import Stage, Tally


@dataclass(frozen=True)
class Rename(Stage):
    #: New names by old. A key's own rule comes before any with a `*`, and among those the first.
    rules: dict[str, str]

    releases_gil = True

    @classmethod
    def plan(cls, texts: Collection[str], known: KnownKeys) -> "Rename":
        names, rules = known.names, dict[str, str]()
        for text in texts:
            old, new = _rule(text, names)
            if rules.setdefault(old, new) != new:
                raise UsageError(
                    f"--rename: {old} cannot be both {rules[old]} and {new}. Copy it with --put."
                )
            if old not in names and not any(map(_pattern(old).fullmatch, names)):
                known.require(old, "--rename")
        stage = cls(rules)
        stage._refuse_sampled_clashes(known)
        schema = replace(known.schema, context={}, sequence={})
        for key, feature in known.schema.items():
            schema.add_key(key.section, stage.new_name(key.name), feature)
        known.schema = schema
        for name in names - known.names:
            known.gone[name] = f"--rename makes it {stage.new_name(name)}"
        return stage

    @property
    def label(self) -> str:
        rules = (shlex.quote(f"{old}={new}") for old, new in self.rules.items())
        return " ".join(f"--rename {rule}" for rule in rules)

    def describe(self, description: Description) -> Description:
        return description.renamed({key.name: self.new_name(key.name) for key in description})

    def new_name(self, name: str) -> str:
        if name not in self._new_names:
            self._new_names[name] = self._by_patterns(name)
        return self._new_names[name]

    def __call__(self, chunk: Chunk, tally: Tally) -> Chunk:
        survey = survey_of(chunk.stored)
        names = [key.name for key in survey.keys]
        self._refuse_clashes(chunk, self._rivals(names))
        rows = survey.having(survey.mask(lambda name: self.new_name(name) != name))
        tally[self.label, UNREAD] += len(survey.other)
        tally[self.label, "changed"] += rows.count(1)
        if 1 not in rows:
            return chunk
        return replace(chunk, content=survey.renamed([*map(self.new_name, names)], rows))

    @cached_property
    def _new_names(self) -> dict[str, str]:
        return dict(self.rules)

    @cached_property
    def _patterns(self) -> list[tuple[re.Pattern[str], str]]:
        return [(_pattern(old), new) for old, new in self.rules.items() if "*" in old]

    def _by_patterns(self, name: str) -> str:
        for pattern, new in self._patterns:
            if match := pattern.fullmatch(name):
                *heads, tail = new.split("*")
                new_name = "".join(map(str.__add__, heads, match.groups())) + tail
                if name and not new_name:
                    raise UsageError(f"--rename would leave {name} with no name. Give it one.")
                return new_name
        return name

    def _rivals(self, names: Iterable[str]) -> set[str]:
        """The keys that take the same name as another."""
        old_names = defaultdict(set)
        for name in names:
            old_names[self.new_name(name)].add(name)
        return {name for sharing in old_names.values() if len(sharing) > 1 for name in sharing}

    def _refuse_sampled_clashes(self, known: KnownKeys) -> None:
        if rivals := self._rivals(known.names):
            try:
                for chunk in Sample(known.dataset).chunks():
                    self._refuse_clashes(chunk, rivals)
            except RowError as error:
                raise UsageError(error.cause) from None

    def _refuse_clashes(self, chunk: Chunk, rivals: set[str]) -> None:
        """Two keys may take one name only if no record has both."""
        if not rivals:
            return
        #: For each new name, the old name in each record that has it.
        taken: dict[str, dict[int, str]] = defaultdict(dict)
        for key, column in chunk.decode(rivals.__contains__).columns():
            new = self.new_name(key.name)
            for row in column.rows.tolist():
                if (other := taken[new].setdefault(row, key.name)) != key.name:
                    raise RowError(
                        row,
                        f"--rename: {other} and {key.name} would both be named {new}. "
                        "Rename the other too, or overwrite it with --put and --drop.",
                    )


def _rule(text: str, names: Collection[str]) -> tuple[str, str]:
    """OLD=NEW. A name may hold `=` or spaces, so the split that gives a real key is taken."""
    first, _, rest = text.partition("=")
    splits = [(text[:place], text[place + 1 :]) for place, sign in enumerate(text) if sign == "="]
    trimmed = first.strip(), rest.strip()
    old, new = next((split for split in splits if split[0] in names), trimmed)
    if not new or not (old or old in names):
        raise UsageError(f"--rename: cannot read '{text}'. Write OLD=NEW, as in 'image/*=img/*'.")
    if re.search(",.*=", new):
        raise UsageError(f"--rename: '{text}' has several renames. Give each its own --rename.")
    if old not in names and new.count("*") > old.count("*"):
        raise UsageError(f"--rename: {new} has more * than {old} has. Each takes what one matched.")
    if re.search("[\ud800-\udfff]", new):
        raise UsageError("--rename: the new name is not UTF-8 text. Give another.")
    return old, new


@cache
def _pattern(glob: str) -> re.Pattern[str]:
    return re.compile("(.*)".join(map(re.escape, glob.split("*"))), re.DOTALL)
