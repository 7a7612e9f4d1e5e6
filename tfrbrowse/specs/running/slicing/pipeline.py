"""The parts of a script that make up the pipeline of the function which --run names."""

import ast
from collections.abc import Collection
from typing import Any

from tfrbrowse.codec.tensorflow.guest.steps import ORDERING, OTHER_READERS
from tfrbrowse.specs.reading.settings import last_name
from tfrbrowse.specs.running.slicing.flow import ACTS, Flow, dataset_inputs, reachable, reaching
from tfrbrowse.specs.running.slicing.project import FUNCTIONS, Project, Variable, own_nodes


class Pipeline:
    """`sites` are the calls of `map` that may reach the function, and `targets` its definitions.

    With no sites, the targets are offered to the guest as they stand at the end of the script.
    """

    def __init__(self, project: Project, flow: Flow, sites: list[Any], targets: list[Any]) -> None:
        self._project, self._flow = project, flow
        self.sites, self.targets = set(sites), set(targets)
        #: The variables that must have their real values, whatever else reads them.
        self.wanted = set() if sites else set(map(project.variable, targets))
        results = [Variable(site) for site in sites]
        after = reaching(flow.carried, results)
        self._carriers = after | reachable(flow.carried, results)
        #: The calls of tf.data that the records go through, before the function or after it.
        self.steps = {
            call for call in flow.calls if Variable(call) in self._carriers and _is_step(call)
        }
        self.later_steps = {call for call in self.steps if Variable(call) in after} - self.sites
        for call in flow.calls:
            if last_name(call.func) == "append":
                # A list that collects datasets must be a real one.
                self.wanted |= self._carriers.intersection(
                    flow.origins(getattr(call.func, "value", None))
                )
        #: What the guest calls by itself if the script does not: definitions, and new instances.
        self.offered: set[Any] = set()
        self.entry_points: set[str] = set()
        for target in () if sites else targets:
            self._offer(target)
        self._leading = self._callers_of([*sites, *self.offered], offers=True)
        #: The steps and the calls that lead to one, and the functions that hold any of those.
        self.calls = self._leading | self._callers_of(self.steps, offers=False)
        self.functions = {node for node in self.calls if isinstance(node, FUNCTIONS)} - self.targets
        self.lost_steps = self._lost_steps(after, reaching(flow.inputs, results))

    def place(self, call: Any) -> tuple[str, int]:
        return self._project.module_of[call].path, call.func.end_lineno

    def leads(self, node: Any) -> bool:
        """Whether running it, or the lambda that it is, may lead to the function."""
        inside = ast.walk(node) if isinstance(node, ast.Lambda | ast.Expr) else own_nodes(node)
        return not self._leading.isdisjoint(inside)

    def touches(self, statement: Any) -> bool:
        return not self.calls.isdisjoint(own_nodes(statement))

    def is_carried(self, node: Any) -> bool:
        """Whether the expression may be the dataset, or hold it."""
        return not self._carriers.isdisjoint(self._flow.origins(node, held=True))

    def only_orders(self, choice: ast.If) -> bool:
        """Whether all that the `if` does is to shuffle, repeat or cache the dataset."""
        values = [getattr(line, "value", None) for line in (*choice.body, *choice.orelse)]
        steps = self.steps.intersection(own_nodes(choice))
        return self.steps.issuperset(values) and all(last_name(s.func) in ORDERING for s in steps)

    def _lost_steps(self, carriers: set[Variable], derived: set[Variable]) -> set[Any]:
        """The steps that these records may go through by a way that cannot be followed."""
        project, flow = self._project, self._flow
        exits = []
        for call in flow.calls:
            if call in self.steps or flow.callees[call] or ACTS.match(last_name(call.func)):
                continue
            given = [
                getattr(call.func, "value", None),
                *call.args,
                *(k.value for k in call.keywords),
            ]
            sources = [source for node in given for source in flow.origins(node, held=True)]
            # Such as an instance that is called, or a partial of the function that maps.
            is_indirect = not isinstance(call.func, ast.Attribute)
            if carriers.intersection(sources) or is_indirect and derived & {*flow.reads(call.func)}:
                exits.append(call)
        decorators = [node for function in self.functions for node in function.decorator_list]
        # The dataset may come out of such a call, or go into any code that the call is given.
        reached = reaching(flow.carried, map(Variable, exits))
        handed = reachable(
            flow.inputs, (v for node in exits + decorators for v in flow.reads(node))
        )
        others = (call for call in flow.calls if dataset_inputs(call) and call not in self.steps)
        lost = {
            call
            for call in others
            if Variable(call) in reached or self._takes_argument(call, handed)
        }
        named = {read for node in project.modules.values() for read in flow.reads(node.tree)}
        uncalled = self.functions - self._leading - {f for fs in flow.callees.values() for f in fs}
        for function in (node for node in uncalled if project.variable(node) in named):
            lost |= self.later_steps.intersection(ast.walk(function))
        return lost

    def _takes_argument(self, step: Any, handed: set[Variable]) -> bool:
        """Whether it is in that code, and works on an argument that no call is seen to give."""
        sources = reachable(self._flow.inputs, self._flow.reads(step.func.value))
        is_given = any(
            isinstance(scope, FUNCTIONS | ast.Lambda)
            and not self._flow.inputs[Variable(scope, name)]
            for scope, name in sources
            if name not in ("self", "cls")
        )
        is_nested = any(outer in self.steps for outer in self._project.around(step))
        return Variable(step) in handed and is_given and not is_nested

    def _callers_of(self, nodes: Collection[Any], offers: bool) -> set[Any]:
        """These nodes, the functions around them, the calls of those, and so on outwards."""
        found, waiting = set(nodes), list(nodes)
        for node in waiting:
            around = (part for part in self._project.around(node) if isinstance(part, FUNCTIONS))
            if (function := next(around, None)) is None or function in found:
                continue
            callers = {call for call, callees in self._flow.callees.items() if function in callees}
            if offers and not callers:
                # A library calls it, as absl does `main`, and an Estimator its `input_fn`.
                self.entry_points.add(function.name)
                self._offer(function)
                callers = self.offered
            waiting += callers - found
            found |= {function, *callers}
        return found

    def _offer(self, function: Any) -> None:
        """A method is offered as its class, and as each instance that the script makes."""
        project, owner = self._project, self._project.homes[function]
        if not isinstance(owner, ast.ClassDef):
            self.offered.add(function)
            return
        self.offered.add(owner)
        self.wanted.add(project.variable(owner))
        for call in self._flow.calls:
            if any(owner in project.lineage(cls) for cls in project.definitions(call.func)):
                self.offered.add(call)
                holders = self._flow.carried.items()
                self.wanted.update(holder for holder, held in holders if Variable(call) in held)


def _is_step(call: ast.Call) -> bool:
    return bool(dataset_inputs(call)) or last_name(call.func) in ("TFRecordDataset", *OTHER_READERS)
