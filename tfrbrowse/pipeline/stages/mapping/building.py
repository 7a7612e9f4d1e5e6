"""Makes records of the function's dicts, by the rules of `tfrbrowse.write`.

Those rules choose a key's dtype from all its values, and a worker sees only a chunk. So every chunk
is judged together with the results of one trial, and may not change a dtype that the trial found.
"""

from bisect import bisect_left
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace

from tfrbrowse.codec.batch import Batch
from tfrbrowse.errors import RowError
from tfrbrowse.formats.common.dtypes import Holds, UnfitValues
from tfrbrowse.formats.common.given_types import Types
from tfrbrowse.formats.objects.fields import Object
from tfrbrowse.formats.objects.inference import Inference, Plan, without_gc

_ADVICE = "Return one type for it: int, str, or np.float32 to round."


class _Unfit(Exception):
    """Its text says why some of the dicts cannot be records."""


@dataclass(frozen=True)
class Builder:
    #: What the trial showed, and the dtypes that it gave.
    inference: Inference | None = None
    plan: Plan = field(default_factory=lambda: Plan(Types()))

    @classmethod
    def after(cls, trial: Sequence[Object]) -> "Builder":
        return cls(*cls()._infer(trial))

    def batch(self, objects: Sequence[Object]) -> Batch:
        """Raises a RowError for the first dict that is unfit."""
        with without_gc():
            try:
                return self._batch(objects)
            except _Unfit:
                row = self.count_sound(objects)
                raise RowError(row, self._fault(objects[: row + 1]) or "") from None

    def count_sound(self, objects: Sequence[Object]) -> int:
        """How many dicts come before the first that is unfit, alone or beside the earlier ones."""
        if not self._fault(objects):
            return len(objects)
        return bisect_left(
            range(len(objects)), True, key=lambda row: bool(self._fault(objects[: row + 1]))
        )

    def _fault(self, objects: Sequence[Object]) -> str | None:
        try:
            self._batch(objects)
        except _Unfit as unfit:
            return str(unfit)
        return None

    def _batch(self, objects: Sequence[Object]) -> Batch:
        _, plan = self._infer(objects)
        self._refuse_changes(plan)
        # `open` gives an empty list of numbers as an array, so any other empty list is of bytes.
        dtypes = {key: {Holds.NOTHING: "bytes", **own} for key, own in plan.dtypes.items()}
        batch, faults = replace(plan, dtypes=dtypes).batch(objects)
        for cause in faults.values():
            raise _Unfit(f"{cause}.")
        return batch

    def _infer(self, objects: Sequence[Object]) -> tuple[Inference, Plan]:
        inference = deepcopy(self.inference) or Inference(Types(), is_json=False)
        for cause in inference.add(objects, str).values():
            raise _Unfit(f"{cause}.")
        for name in inference.irregular:
            raise _Unfit(f"'{name}' nests more than a feature list can. Return it as JSON text.")
        try:
            return inference, deepcopy(inference).plan(lambda notice: None)
        except UnfitValues as error:
            raise _Unfit(f"{error.cause}. {_ADVICE}") from None

    def _refuse_changes(self, plan: Plan) -> None:
        for key, expected in self.plan.dtypes.items():
            if key.name in plan.stepped - self.plan.stepped:
                raise _Unfit(f"'{key.name}' is a list of lists here, and not in other records.")
            for holds, dtype in expected.items():
                if holds and (found := plan.dtypes[key][holds]) != dtype:
                    raise _Unfit(f"'{key.name}' is {found} here and {dtype} elsewhere. {_ADVICE}")
