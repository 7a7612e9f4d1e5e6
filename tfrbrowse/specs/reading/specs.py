"""The specs in a dict, a snippet, a script or a TFX schema. None of the code is run."""

import ast
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import combinations, product
from typing import Any

from tfrbrowse.codec.spec import Symbol
from tfrbrowse.specs.reading import tfx
from tfrbrowse.specs.reading.evaluating.branches import Fork
from tfrbrowse.specs.reading.following.interpreter import Interpreter, Use
from tfrbrowse.specs.reading.readers import Reader
from tfrbrowse.specs.reading.script_spec import ScriptSpec, found_in, note
from tfrbrowse.specs.reading.spare_dicts import spare_uses
from tfrbrowse.specs.reading.syntax import parse_source
from tfrbrowse.specs.reading.values import (
    ABSENT,
    TOO_LONG,
    SpecError,
    Unknown,
    unknowns_in,
)

_MOST_READINGS = 8


class NoSpec(SpecError):
    pass


@dataclass
class _Reading:
    interpreter: Interpreter
    #: Each distinct spec, with the uses that gave it.
    specs: list[tuple[ScriptSpec, list[Use]]]

    @property
    def count(self) -> int:
        return sum(not found.is_idle for found, _ in self.specs)

    @property
    def live(self) -> list[Use]:
        return [use for found, uses in self.specs for use in uses if not use.is_idle]


@dataclass
class _Script:
    """Is read again each time that a spec turns out to need a default, or a long loop."""

    module: ast.Module
    settings: Mapping[str, Any]
    path: str | None
    #: The defaults in use, by the way to each parse that needs them.
    defaults: dict[Any, dict[str, Any]] = field(default_factory=lambda: defaultdict(dict))
    patient: set[ast.AST] = field(default_factory=set)
    steps: int = 0

    def settled(self) -> _Reading:
        first = None
        for _ in range(_MOST_READINGS):
            adopted = {name for defaults in self.defaults.values() for name in defaults}
            interpreter = Interpreter(self.settings, adopted, self.path, self.patient)
            interpreter.read(self.module)
            self.steps += interpreter.steps
            reading = _Reading(interpreter, _distinct(_uses(interpreter)))
            if (first := first or reading).specs and not reading.specs:
                # With its defaults the script has no spec, so other values are asked for.
                self.defaults.clear()
                return first
            self._inherit(reading)
            needed = [] if reading.specs else [*interpreter.given_up]
            is_new = False
            for found, uses in reading.specs:
                unknowns = (found.undecided or found).unknowns
                compressions = unknowns_in(r.compression for use in uses for r in use.readers)
                is_new |= self.adopt(uses, unknowns) | self.adopt(uses, compressions, True)
                needed += [r.node for one in unknowns for r in one.roots if r.fault == TOO_LONG]
            if not is_new and self.patient.issuperset(needed):
                break
            self.patient.update(needed)
        return reading

    def _inherit(self, reading: _Reading) -> None:
        """A way to a parse that only the defaults have opened may rest on any of those it has."""
        earlier = list(self.defaults.items())
        for use in (
            use for _, uses in reading.specs for use in uses if use.way not in self.defaults
        ):
            shared = (given for (site, _), given in earlier if site == use.site)
            self.defaults[use.way] = {name: one for given in shared for name, one in given.items()}

    def adopt(self, uses: list[Use], unknowns: list[Unknown], is_tested: bool = False) -> bool:
        """A default of None may choose a branch, but as a length or a key it means "give one"."""
        defaults = {
            root.name: root.default.path if isinstance(root.default, Symbol) else root.default
            for one in unknowns
            for root in one.roots
            if root.name and root.default is not ABSENT
            if root.default is not None or is_tested or root in one.tested
        }
        is_new = any(defaults.keys() - self.defaults[use.way].keys() for use in uses)
        for use in uses:
            self.defaults[use.way].update(defaults)
        return is_new

    def narrowed(self, reading: _Reading) -> tuple["_Script", _Reading]:
        """Where flags switch several specs on and off, their defaults say which are on."""
        trial = replace(self, defaults=defaultdict(dict))
        trial.defaults.update({site: dict(given) for site, given in self.defaults.items()})
        gated = [use for use in reading.live if trial.adopt([use], _conditions(use), True)]
        if not gated or reading.count < 2:
            return self, reading
        narrow = trial.settled()
        is_any_on = {use.site for use in narrow.live} & {use.site for use in gated}
        is_narrower = narrow.count < reading.count
        return (trial, narrow) if is_any_on and is_narrower else (self, reading)


def read_specs(
    source: str, settings: Mapping[str, Any] | None = None, path: str | None = None
) -> list[ScriptSpec]:
    """At least one, in the order of their lines. The files that `path` imports are read too."""
    if tfx.is_schema(source):
        return [ScriptSpec(tfx.read_schema(source), ("schema",))]
    script = _Script(parse_source(source), settings or {}, path)
    script, reading = script.narrowed(script.settled())
    interpreter = reading.interpreter
    if not reading.specs and interpreter.first_feature_line:
        raise NoSpec(
            interpreter.first_feature_line,
            "This feature goes into no dict that the file builds. Give the whole dict.",
        )
    if not reading.specs:
        raise NoSpec(
            None,
            "No parse spec was found. One looks like "
            '{"label": tf.io.FixedLenFeature([], tf.int64)}.',
        )
    for found, uses in reading.specs:
        for one in filter(None, [found, found.undecided]):
            one.old_name, one.flags = interpreter.old_name, interpreter.switches
            one.used_settings, one.cost = frozenset(interpreter.used_settings), script.steps
            one.defaults = {k: v for use in uses for k, v in script.defaults[use.way].items()}
            one.readers = _readers(uses, interpreter.readers)
            one.is_batched = interpreter.batches
            one.is_reached = any(use.is_reached for use in uses)
            one.batch_line = next((use.line for use in uses if use.is_given_batch), None)
    return sorted((found for found, _ in reading.specs), key=lambda found: found.line)


def _readers(uses: list[Use], every: list[Reader]) -> list[Reader]:
    """Those that feed it. If that cannot be seen, the first of all, provided that they agree."""
    seen = [replace(reader, route=use.route) for use in uses for reader in use.readers]
    agree = all(reader.compression == every[0].compression for reader in every)
    return seen or [
        Reader(reader.line, reader.compression, defined_at=reader.defined_at)
        for reader in every[:1]
        if agree
    ]


def _conditions(use: Use) -> list[Unknown]:
    return [fork.condition for fork, _ in use.forks]


def _uses(interpreter: Interpreter) -> list[Use]:
    parses = [use for use in interpreter.uses if use.parse.context or use.parse.sequence]
    # A function whose caller cannot be seen says nothing of the dict that it will be given.
    uses = [use for use in parses if not _awaits_its_dict(use)]
    guesses = [use for use in interpreter.handed if not _is_parsed(use, uses)]
    guesses += spare_uses(interpreter.tables, [*uses, *guesses])
    uses += [replace(use, site=use.site or use.line, is_idle=bool(uses)) for use in guesses]
    return uses or parses[:1]


def _is_parsed(handed: Use, uses: list[Use]) -> bool:
    return any(table is handed.tables[0] for use in uses for table in use.tables)


def _awaits_its_dict(use: Use) -> bool:
    given = [one for one in (use.parse.context, use.parse.sequence) if one]
    return not use.tables and all(
        isinstance(one, Unknown)
        and not one.path
        and all(isinstance(root.node, ast.arg | ast.Attribute) for root in one.roots)
        for one in given
    )


def _distinct(uses: list[Use]) -> list[tuple[ScriptSpec, list[Use]]]:
    specs: list[tuple[ScriptSpec, list[Use]]] = []
    each = [(found_in(use), use) for use in sorted(uses, key=lambda use: use.is_idle)]
    settled = {use.site for found, use in each if found.is_whole and not use.is_idle}
    for found, use in each:
        roots = [root for one in found.unknowns for root in one.roots]
        lacks_arguments = roots and all(isinstance(root.node, ast.arg) for root in roots)
        if lacks_arguments and use.site in settled and all(r.default is ABSENT for r in roots):
            # The function was also read without its arguments.
            continue
        twins = (one for one in specs if _essence(one[0]) == _essence(found))
        if twin := next(twins, None):
            twin[0].names = tuple(dict.fromkeys(twin[0].names + found.names))
            twin[0].unknowns += found.unknowns
            twin[1].append(use)
        else:
            specs.append((found, [use]))
    for (one, ones), (other, others) in combinations(specs, 2):
        _tell_apart(one, ones, other, others)
    return specs


def _essence(found: ScriptSpec) -> Any:
    return found.spec, found.keys, found.needs.keys(), str(found.error)


def _tell_apart(one: ScriptSpec, ones: list[Use], other: ScriptSpec, others: list[Use]) -> None:
    """Two specs in the two arms of an undecided choice both wait for it, unless one is named."""
    arms, other_arms = ({arm for use in uses for arm in use.forks} for uses in (ones, others))
    pairs = product(_in_order(ones, arms - other_arms), _in_order(others, other_arms - arms))
    rivals = (fork for fork, rival in pairs if _are_linked(fork, rival))
    if fork := next(rivals, None):
        for found in one, other:
            asking = found.undecided or found
            found.undecided = replace(asking, needs=dict(asking.needs), unknowns=[*asking.unknowns])
            note(Unknown.chosen_by(fork.condition), found.line, found.undecided)
    # One function gives both, so each goes by the line of its call.
    differing = [
        pair for pair in zip(ones[0].route, others[0].route, strict=False) if len({*pair}) > 1
    ]
    if one.label == other.label and differing:
        other.line = differing[0][1]
        if other.undecided:
            other.undecided.line = other.line


def _in_order(uses: list[Use], arms: set[tuple[Fork, int]]) -> list[Fork]:
    return list(dict.fromkeys(arm[0] for use in uses for arm in use.forks if arm in arms))


def _are_linked(one: Fork, other: Fork) -> bool:
    """Whether they are one choice, or two that test one value."""
    share_a_value = not set(one.condition.roots).isdisjoint(other.condition.roots)
    return one.token is other.token or share_a_value and not (one.is_count or other.is_count)
