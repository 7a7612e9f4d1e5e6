"""Finds the specs in a dict, a snippet, a script or a TFX schema. None of the code is run.

The interpreter reads the script and notes each `Use` of a parser. At first it takes flags and
parameters as unknown. If a spec turns out to depend on one of those, the script is read again with
that default adopted. So the report can say exactly which defaults a spec rests on.
"""

import ast
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import combinations, product
from typing import Any, NamedTuple

from tfrbrowse.codec.spec import Symbol
from tfrbrowse.specs.reading import tfx
from tfrbrowse.specs.reading.evaluating.branches import Fork
from tfrbrowse.specs.reading.evaluating.objects import Setup
from tfrbrowse.specs.reading.following.interpreter import Interpreter, Use
from tfrbrowse.specs.reading.readers import FileReader
from tfrbrowse.specs.reading.script_spec import ScriptSpec, depend_on, spec_of
from tfrbrowse.specs.reading.settings import Setter
from tfrbrowse.specs.reading.spare_dicts import spare_uses
from tfrbrowse.specs.reading.syntax import parse_source
from tfrbrowse.specs.reading.values import ABSENT, SpecError, Unknown, unknowns_in

#: One default may open a branch that needs another. Real scripts settle in two or three readings.
_MOST_READINGS = 8


class _Distinct(NamedTuple):
    """A spec, and every use that gave the same one."""

    spec: ScriptSpec
    uses: list[Use]


class _Reading(NamedTuple):
    interpreter: Interpreter
    found: list[_Distinct]

    @property
    def uses(self) -> list[Use]:
        return [use for _, uses in self.found for use in uses]

    @property
    def live_specs(self) -> int:
        return sum(not spec.is_idle for spec, _ in self.found)


def read_specs(
    source: str, settings: Mapping[str, Any] | None = None, path: str | None = None
) -> list[ScriptSpec]:
    """At least one, in the order of their lines. The files that `path` imports are read too."""
    if tfx.is_schema(source):
        return [ScriptSpec(tfx.read_schema(source), ("schema",))]
    setter = Setter(settings or {})
    try:
        script = _Script(setter.applied(parse_source(source)), setter, path)
    except RecursionError:
        raise SpecError(None, "This nests too deeply to follow. Simplify it.") from None
    script, (interpreter, found) = script.narrowed(script.read_until_settled())
    if not found and interpreter.first_feature_line:
        cause = "This feature goes into no dict that the file builds. Give the whole dict."
        raise SpecError(interpreter.first_feature_line, cause)
    if not found:
        example = '{"label": tf.io.FixedLenFeature([], tf.int64)}'
        raise SpecError(None, f"No parse spec was found. One looks like {example}.")
    for decided, uses in found:
        for spec in filter(None, [decided, decided.undecided]):
            spec.old_name = interpreter.old_name
            spec.switches = interpreter.switches
            spec.is_batched = interpreter.batches
            spec.used_settings = frozenset(setter.used)
            spec.steps = script.steps
            spec.readers = _readers(uses, interpreter.readers)
            spec.is_reached = any(use.is_reached for use in uses)
            spec.batch_line = next((use.line for use in uses if use.is_given_batch), None)
            for use in uses:
                spec.defaults.update(script.defaults[use.way])
    return sorted((spec for spec, _ in found), key=lambda spec: spec.line)


@dataclass
class _Script:
    """A script, and what its readings so far have shown to be needed."""

    module: ast.Module
    setter: Setter
    path: str | None
    #: For each `Use.way`, the names and values of the defaults that its spec rests on.
    defaults: dict[Any, dict[str, Any]] = field(default_factory=lambda: defaultdict(dict))
    steps: int = 0

    def read_until_settled(self) -> _Reading:
        first = reading = self._read()
        for _ in range(_MOST_READINGS - 1):
            if not self._learn_from(reading):
                break
            reading = self._read()
            if first.found and not reading.found:
                # With its defaults the script has no spec, so other values are asked for.
                self.defaults.clear()
                return first
        return reading

    def narrowed(self, reading: _Reading) -> tuple["_Script", _Reading]:
        """Where flags switch several specs on and off, their defaults say which are on."""
        trial = replace(self, defaults=defaultdict(dict))
        trial.defaults.update({way: dict(given) for way, given in self.defaults.items()})
        switched = {
            use.site
            for use in reading.uses
            if not use.is_idle
            if trial._adopt([use], [fork.condition for fork, _ in use.forks], adopts_none=True)
        }
        if not switched or reading.live_specs < 2:
            return self, reading
        narrow = trial.read_until_settled()
        is_any_on = any(use.site in switched and not use.is_idle for use in narrow.uses)
        if is_any_on and narrow.live_specs < reading.live_specs:
            return trial, narrow
        return self, reading

    def _read(self) -> _Reading:
        adopted = {name for defaults in self.defaults.values() for name in defaults}
        interpreter = Interpreter(Setup(self.setter, self.path, adopted))
        interpreter.read(self.module)
        self.steps += interpreter.steps
        found = _distinct(_uses(interpreter))
        if interpreter.doubt:
            for spec in (form for own, _ in found for form in (own, own.undecided) if form):
                depend_on(interpreter.doubt, spec.line, spec)
        return _Reading(interpreter, found)

    def _learn_from(self, reading: _Reading) -> bool:
        """Notes the defaults that the specs need, and says whether any is new."""
        # A use that no earlier reading met was opened up by the adopted defaults. We cannot tell
        # by which, so it takes all those of the other ways to the same parser.
        earlier = list(self.defaults.items())
        for use in [use for use in reading.uses if use.way not in self.defaults]:
            for (site, _), defaults in earlier:
                if site == use.site:
                    self.defaults[use.way].update(defaults)

        has_new_default = False
        for spec, uses in reading.found:
            unknowns = (spec.undecided or spec).unknowns
            compressions = (reader.compression for use in uses for reader in use.readers)
            has_new_default |= self._adopt(uses, unknowns)
            has_new_default |= self._adopt(uses, unknowns_in(compressions), adopts_none=True)
        return has_new_default

    def _adopt(self, uses: list[Use], unknowns: list[Unknown], adopts_none: bool = False) -> bool:
        """Says whether any of the defaults behind these unknown values is new to the uses.

        A default of None may choose a branch. As a length or a key it means that the user must
        give one, so there it is not adopted.
        """
        defaults = {
            root.name: root.default.path if isinstance(root.default, Symbol) else root.default
            for unknown in unknowns
            for root in unknown.roots
            if root.name and root.default is not ABSENT
            if root.default is not None or adopts_none or root in unknown.tested
        }
        is_new = any(defaults.keys() - self.defaults[use.way].keys() for use in uses)
        for use in uses:
            self.defaults[use.way].update(defaults)
        return is_new


def _readers(uses: list[Use], every: list[FileReader]) -> list[FileReader]:
    """The readers that feed these uses. If none is seen to, all that agree stand in for it."""
    feeding = [replace(reader, route=use.route) for use in uses for reader in use.readers]
    if feeding or not every or any(reader.compression != every[0].compression for reader in every):
        return feeding
    return [FileReader(every[0].line, every[0].compression, defined_at=every[0].defined_at)]


def _uses(interpreter: Interpreter) -> list[Use]:
    """The calls of parsers, and then the dicts of features that no parser was seen to get."""
    parses = [use for use in interpreter.uses if use.parse.context or use.parse.sequence]
    uses = [use for use in parses if not _awaits_its_dict(use)]
    guesses = spare_uses(interpreter.tables, uses)
    uses += [replace(use, site=use.site or use.line, is_idle=bool(uses)) for use in guesses]
    return uses or parses[:1]


def _awaits_its_dict(use: Use) -> bool:
    """Whether the dict is a parameter or an attribute that no caller is seen to give."""
    return not use.tables and all(
        isinstance(argument, Unknown)
        and not argument.path
        and all(isinstance(root.node, ast.arg | ast.Attribute) for root in argument.roots)
        for argument in (use.parse.context, use.parse.sequence)
        if argument
    )


def _distinct(uses: list[Use]) -> list[_Distinct]:
    def identity(spec: ScriptSpec) -> Any:
        return spec.spec, spec.keys, spec.needs.keys(), str(spec.error)

    found: list[_Distinct] = []
    pairs = [(spec_of(use), use) for use in sorted(uses, key=lambda use: use.is_idle)]
    known_sites = {use.site for spec, use in pairs if spec.is_whole and not use.is_idle}
    for spec, use in pairs:
        if use.site in known_sites and _lacks_only_arguments(spec):
            # The function was read both as the script calls it and by itself. The first counts.
            continue
        twin = next((known for known in found if identity(known.spec) == identity(spec)), None)
        if twin:
            twin.spec.names = tuple(dict.fromkeys(twin.spec.names + spec.names))
            twin.spec.unknowns += spec.unknowns
            twin.uses.append(use)
        else:
            found.append(_Distinct(spec, [use]))
    for first, second in combinations(found, 2):
        _note_rivalry(first, second)
        _tell_labels_apart(first, second)
    return found


def _lacks_only_arguments(spec: ScriptSpec) -> bool:
    roots = [root for unknown in spec.unknowns for root in unknown.roots]
    return bool(roots) and all(
        isinstance(root.node, ast.arg) and root.default is ABSENT for root in roots
    )


def _note_rivalry(first: _Distinct, second: _Distinct) -> None:
    """If the specs are in two arms of an undecided choice, each gets a form that asks about it."""
    pairs = product(_own_forks(first, second), _own_forks(second, first))
    if fork := next((fork for fork, other in pairs if _are_one_choice(fork, other)), None):
        for spec in first.spec, second.spec:
            asking = spec.undecided or spec
            spec.undecided = replace(asking, needs=dict(asking.needs), unknowns=[*asking.unknowns])
            depend_on(Unknown.chosen_by(fork.condition), spec.line, spec.undecided)


def _own_forks(found: _Distinct, other: _Distinct) -> list[Fork]:
    """The choices of which `found` is in an arm that `other` is not in."""
    shared = {arm for use in other.uses for arm in use.forks}
    arms = (arm for use in found.uses for arm in use.forks if arm not in shared)
    return list(dict.fromkeys(fork for fork, _ in arms))


def _are_one_choice(fork: Fork, other: Fork) -> bool:
    """Two `if` statements that test the same value count as one."""
    if fork.token is other.token:
        return True
    share_a_value = not set(fork.condition.roots).isdisjoint(other.condition.roots)
    return share_a_value and not (fork.is_count or other.is_count)


def _tell_labels_apart(first: _Distinct, second: _Distinct) -> None:
    """If one function gives both specs, the second goes by the line of its own call."""
    lines = zip(first.uses[0].route, second.uses[0].route, strict=False)
    own_line = next((line for other_line, line in lines if line != other_line), None)
    if own_line and first.spec.label == second.spec.label:
        second.spec.line = own_line
        if second.spec.undecided:
            second.spec.undecided.line = own_line
