"""The function of each command."""

import os
import tempfile
from dataclasses import replace

from tfrbrowse.api.functions import function, perform
from tfrbrowse.operations.audit import Audit
from tfrbrowse.operations.check import Check
from tfrbrowse.operations.convert import Convert
from tfrbrowse.operations.count import Count
from tfrbrowse.operations.diff import Diff
from tfrbrowse.operations.schema import Schema
from tfrbrowse.operations.spec import Spec
from tfrbrowse.operations.sql import Sql
from tfrbrowse.operations.stats import Stats
from tfrbrowse.operations.text import Text
from tfrbrowse.operations.verify import Verify
from tfrbrowse.storage.spool import local_folder

_REPORT = "Returns a report, which prints as the command does. Its to_dict() is what --json prints."


def _text(request: Text) -> int | str:
    if request.output or request.output_text:
        return perform(request)
    with tempfile.TemporaryDirectory(dir=local_folder(request.selection.temp_dir)) as folder:
        path = os.path.join(folder, "text")
        perform(replace(request, output=path))
        with open(path, encoding="utf-8", errors="replace", newline="") as written:
            return written.read()


audit = function(Audit, perform, _REPORT)
check = function(Check, perform, _REPORT)
convert = function(Convert, perform, "Returns the number of records written.")
count = function(Count, perform, "Returns the number.")
diff = function(Diff, perform, _REPORT)
schema = function(Schema, perform, _REPORT)
spec = function(Spec, lambda request: perform(request).source, "Returns the source.")
sql = function(Sql, perform, "Returns the rows, or with an output the number of records.")
stats = function(Stats, perform, _REPORT)
text = function(Text, _text, "Returns the text, or with an output the number of records.")
verify = function(Verify, perform, _REPORT)
