from collections.abc import Collection, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any

from tfrbrowse.errors import UsageError
from tfrbrowse.operations.request import Reading, set_option
from tfrbrowse.options import Path, path, text
from tfrbrowse.pipeline.job import Job

if TYPE_CHECKING:
    from tfrbrowse.specs.judging.report import Report


@dataclass(frozen=True)
class Check(Reading["Report"]):
    """Check a parse spec on every record, and offer a fix.

    The spec's file is read, never run, unless you pass --run.
    """

    has_json = True
    not_offered = ("hide_padding",)

    #: From Python, in place of a file. With `sequence_features`, these are the context's.
    features: Mapping[str, Any] | None = None
    sequence_features: Mapping[str, Any] | None = None
    _: KW_ONLY
    spec: Path | None = path(
        "FILE", "A dict, a snippet, a script, a notebook or a schema.pbtxt; or -.", required=True
    )
    set: Collection[str] = set_option()
    name: str | None = text("NAME", "Among several specs: a variable, function or line.")
    run: str | None = text("FUNCTION", "Also run this function of the file, as its `map` does.")
    python: str | None = path(
        "PATH", "Have this Python, with its packages, run --run.", needs=("run",)
    )

    def apply(self, job: Job) -> "Report":
        from tfrbrowse.specs.checking import check_features, check_script
        from tfrbrowse.specs.script import Script

        has_features = self.features is not None or self.sequence_features is not None
        if self.spec is None and not self.run:
            return check_features(job, self.features, self.sequence_features)
        if self.spec is None or has_features:
            raise UsageError("Give either features, or spec=FILE with the function to run.")
        if self.spec == "-" and "-" in job.dataset.paths:
            raise UsageError("Standard input cannot carry both the records and the spec.")
        script = Script.read(str(self.spec), self.set)
        return check_script(job, script, self.name, self.run, self.python)
