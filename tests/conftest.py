"""Skips what the system road cannot run, and ends every run with one line of totals."""

import importlib.util

import pytest
from installed import absence_in, has_every_runtime
from support import CRASH


def excuse_for(error, output):
    if isinstance(error, ModuleNotFoundError) and error.name == "torch":
        return None if importlib.util.find_spec("torch") else "PyTorch is not installed"
    text = f"{error}\n{output}"
    return None if CRASH.search(text) else absence_in(text)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """A test that fails for want of a runtime is skipped, if the build found no such runtime."""
    report = yield
    if report.failed and call.excinfo and not has_every_runtime():
        excuse = excuse_for(call.excinfo.value, report.capstdout + report.capstderr)
        if excuse:
            report.outcome = "skipped"
            report.longrepr = (str(item.path), item.location[1] + 1, excuse)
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
