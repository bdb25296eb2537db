"""A pytest plugin that requires a passing test for each claim published as `tested`.

A test marked `proves("the.id", "value")` counts if it passes and its body runs the bundle or the
`hanria` command, or calls the service. A run of the whole suite fails unless the claims so proved
are exactly the tested ones, with their current values. A partial run is not checked.
"""

import os
import re
import sys

import pytest

from factsite.facts.loader import load_facts
from hanria.resources import SOURCES_DIRECTORY

SERVICE_PORTS: set[int] = set()  # The ports of the check services that tests have started.
_PRODUCT_COMMAND_PATTERN = re.compile(r"/bin/hanria\b|/hanria/scripts/\w+\.py")
_is_product_used = False


def record_product_use() -> None:
    """Record a use of the product that opens no process and no new connection."""
    global _is_product_used
    _is_product_used = True


def _handle_audit_event(event, arguments):
    if event == "subprocess.Popen":
        command = arguments[1] if isinstance(arguments[1], list | tuple) else [arguments[1]]
        if any(_PRODUCT_COMMAND_PATTERN.search(os.fsdecode(argument)) for argument in command):
            record_product_use()
    elif event == "socket.connect":
        match arguments[1]:
            case ("127.0.0.1", port) if port in SERVICE_PORTS:
                record_product_use()


def get_tested_claims() -> set[tuple[str, str]]:
    claims = load_facts(SOURCES_DIRECTORY).claims.values()
    return {(claim.id, claim.value) for claim in claims if claim.evidence == "tested"}


def pytest_configure(config):
    description = "the evidence for a tested claim in data/facts.yaml, while it has that value"
    config.addinivalue_line("markers", f"proves(claim, value): {description}")
    sys.addaudithook(_handle_audit_event)
    if _is_full_run(config) and not hasattr(config, "workerinput"):
        config.pluginmanager.register(_CoverageReporter())


def _is_full_run(config) -> bool:
    option = config.option
    paths = {(config.invocation_params.dir / path).resolve() for path in config.args}
    selection_options = (
        "keyword deselect ignore ignore_glob lf stepwise collectonly setuponly setupplan"
    )
    return (
        bool(paths & {config.rootpath, config.rootpath / "tests"})
        and option.markexpr in ("", "not full")
        and not any(getattr(option, name, None) for name in selection_options.split())
    )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    global _is_product_used
    claims = [mark.args for mark in item.iter_markers("proves")]
    if any(len(claim) != 2 for claim in claims):
        pytest.fail('Give the claim and its value: `proves("the.id", "value")`.', pytrace=False)
    _is_product_used = False  # Ignore any use of the product during fixture setup.
    result = yield
    if claims and not _is_product_used:
        message = "This proves nothing: its body ran neither the bundle nor `hanria`"
        pytest.fail(f"{message}, and didn't call the service.", pytrace=False)
    # pytest-xdist sends `user_properties` with the report to the controller process.
    item.user_properties += [("proves", claim) for claim in claims]
    return result


class _CoverageReporter:
    def __init__(self):
        self._proved, self._errors = set(), []

    def pytest_runtest_logreport(self, report):
        if report.when == "call" and report.passed and not hasattr(report, "wasxfail"):
            self._proved |= {
                tuple(claim) for name, claim in report.user_properties if name == "proves"
            }

    def pytest_sessionfinish(self, session):
        if session.exitstatus != pytest.ExitCode.OK:
            return  # The failures are more informative, and the run may have stopped early
        claims = get_tested_claims()
        for claim_id, value in sorted(claims - self._proved):
            self._errors.append(f"No passing test proves {claim_id} = {value}.")
        for claim_id, value in sorted(self._proved - claims):
            self._errors.append(f"A test proves {claim_id} = {value}, which is not a tested claim.")
        if self._errors:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter):
        if self._errors:
            terminalreporter.section("FAILED: the proofs don't match data/facts.yaml", red=True)
            terminalreporter.line("\n".join(self._errors))
