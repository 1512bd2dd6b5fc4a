"""Skips what the system road cannot run, and ends every run with one line of totals."""

import re

import pytest
from support import BUILD

ABSENT = re.compile(r"[\w ]+ is not installed|No module named 'torch'")
ROAD = BUILD / "road"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """The system road has only the runtimes that it finds. The conda road has them all, so there
    a missing one stays a failure."""
    report = yield
    if report.failed and call.excinfo and ROAD.exists() and ROAD.read_text().strip() == "system":
        absent = ABSENT.search(f"{call.excinfo.value}\n{report.capstdout}{report.capstderr}")
        if absent:
            report.outcome = "skipped"
            report.longrepr = (str(item.path), item.location[1] + 1, absent[0].strip())
    return report


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None or hasattr(config, "workerinput"):
        return

    def count(*outcomes):
        return sum(len(reporter.stats.get(outcome, [])) for outcome in outcomes)

    reporter.write_line(
        f"{count('passed', 'xpassed')} passed, {count('failed', 'error')} failed, "
        f"{count('skipped', 'xfailed')} skipped"
    )
