"""What the models in `libraries` may ask of the interpreter, and what they record in it."""

from typing import Any

from tfrbrowse.specs.reading.evaluating.expressions import Expressions
from tfrbrowse.specs.reading.evaluating.objects import Attributes, Instance, Scope, Setup, Variables
from tfrbrowse.specs.reading.readers import FileReader
from tfrbrowse.specs.reading.values import ABSENT, Parse, Unknown


class CallState(Expressions):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.script = Scope(Variables(__name__="__main__"))
        self.absl_flags = Instance(None, Attributes(), has_flags=True)
        #: Once the script has changed sys.argv, the defaults of its flags cannot be trusted.
        self.is_argv_changed = False
        #: Of the assignment being read: its first variable, and whether it unpacks a tuple.
        self.assigned_name = ""
        self.is_unpacked = False
        #: False while the code of an imported file is being read.
        self.is_in_script = True
        #: The first line with a name that only TensorFlow 1 has, and that name.
        self.old_name: tuple[int, str] | None = None
        self.first_feature_line: int | None = None
        #: Whether the script batches a dataset with a method that can refuse a shape.
        self.batches = False
        self.readers: list[FileReader] = []

    def note_parse(self, node: Any, parse: Parse, records: Any) -> None:
        """The script parses `records` at this node."""
        raise NotImplementedError

    def assumed(self, name: str, default: Any, node: Any) -> Any:
        """The value of a flag or a parameter that nobody gives.

        It is unknown until a spec is found to need it. The script is then read again with its
        name adopted, and so the report can say which defaults the spec rests on.
        """
        if isinstance(default, Unknown):
            has_defaults = all(root.default is not ABSENT for root in default.roots)
            return default if has_defaults else Unknown(node, name, holds=(default,))
        if name in self.setup.adopted and default is not ABSENT:
            return default
        holds = (default,) if isinstance(default, list | dict) else ()
        return Unknown(node, name, default=default, holds=holds)
