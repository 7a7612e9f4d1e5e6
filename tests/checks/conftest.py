import json

import pytest


@pytest.fixture
def audit(cli):
    """The errors and warnings, or with `notes` all the findings."""

    def run(*arguments, notes=False):
        ran = cli("audit", *arguments, "--json")
        assert ran.out and ran.status < 2, ran.err
        findings = json.loads(ran.out)["findings"]
        assert ran.status == any(one["severity"] == "error" for one in findings)
        return [one for one in findings if notes or one["severity"] != "note"]

    return run
