"""The Python, TypeScript, Go and Rust programs, fetched and run as their READMEs say."""

import codecs
import hashlib
import json
import os
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import cache

import pytest

from tests.examples.example_runner import prepare_example, run_shell
from tests.examples.stubs import start_modifying_proxy, start_unresponsive_server
from tests.examples.vectors import VECTORS

pytestmark = pytest.mark.full

LANGUAGES = ["mcp-python", "mcp-typescript", "go", "rust"]
DEFAULT_FILE_ARGUMENTS = " mandate.json read-ticket.json"
EXPECTED_OUTCOMES = {
    "read-ticket": ("permit", 0),
    "post-reply": ("permit", 0),
    "read-secrets": ("deny", 1),
    "install-package": ("deny", 1),
    "refund-small": ("escalate", 2),
    "refund-large": ("deny", 1),
}


class Program:
    """An example client. Each `assert_*` method runs every HTTP and MCP command in its README."""

    def __init__(self, readme_url, directory):
        self.directory = directory
        self._commands = prepare_example(readme_url, directory)
        assert self._commands
        assert all(command.endswith(DEFAULT_FILE_ARGUMENTS) for command in self._commands)

    def assert_outcome(self, url, outcome, exit_code, files=DEFAULT_FILE_ARGUMENTS):
        for process in self._run_commands(url, files):
            assert process.returncode == exit_code, process.stderr
            outcome_line, receipt_line = process.stdout.splitlines()
            assert outcome_line.startswith(f"{outcome}: ")
            assert receipt_line == "receipt verified"

    def assert_error(self, url, expected_message="", files=DEFAULT_FILE_ARGUMENTS):
        for process in self._run_commands(url, files):
            assert (process.returncode, process.stdout) == (3, "")
            assert process.stderr.startswith("error: ")
            assert expected_message in process.stderr

    def write_action_parameters(self, parameters):
        """Write a permitted action with the JSON text `parameters`, and return the arguments."""
        action = json.loads((self.directory / "read-ticket.json").read_text())
        action["operation"]["parameters"] = {"vector": "HERE"}
        text = json.dumps(action).replace('"HERE"', parameters)
        return self.write_action(text.encode())

    def write_action(self, action):
        (self.directory / "action.json").write_bytes(action)
        return " mandate.json action.json"

    def _run_commands(self, url, files):
        environment = {"PATH": os.environ["PATH"]} | ({"HANRIA_CHECK_URL": url} if url else {})
        for command in self._commands:
            yield run_shell(
                command.replace(DEFAULT_FILE_ARGUMENTS, files), self.directory, environment
            )


@pytest.fixture(scope="session")
def programs(preview_url, tmp_path_factory):
    @cache
    def prepare_program(name):
        return Program(f"{preview_url}examples/{name}/README.md", tmp_path_factory.mktemp(name))

    return prepare_program


@pytest.fixture(params=LANGUAGES)
def program(request, programs):
    return programs(request.param)


def test_triage_actions_get_expected_outcomes(program, service):
    for action, (outcome, exit_code) in EXPECTED_OUTCOMES.items():
        program.assert_outcome(service, outcome, exit_code, f" mandate.json {action}.json")


@pytest.mark.parametrize("vector", VECTORS)
def test_canonical_json_matches_service(program, service, vector):
    mandate = json.loads((program.directory / "mandate.json").read_text())
    mandate["mandate_id"] = "triage <é😀&>"  # The signed receipt includes this id.
    (program.directory / "odd.json").write_text(json.dumps(mandate, ensure_ascii=False))
    files = program.write_action_parameters(VECTORS[vector]).replace("mandate.json", "odd.json")
    # Compare digests to detect a client that alters a value when it serializes the action.
    digests = []
    with start_modifying_proxy(
        service, lambda response: digests.append(response["action_digest"]), sign=False
    ) as url:
        program.assert_outcome(url, "permit", 0, files)
    assert set(digests) == {_compute_action_digest(program.directory / "action.json")}


def _compute_action_digest(action_file):
    text = json.dumps(json.loads(action_file.read_bytes()), sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(f"hanria-action-v1{text}".encode()).hexdigest()


def _format_relative_time(minutes):
    return f"{datetime.now(UTC) + timedelta(minutes=minutes):%Y-%m-%dT%H:%M:%SZ}"


@pytest.mark.parametrize(
    ("change", "is_resigned", "expected_message"),
    [
        ({"clause": "post-replies"}, False, "signature is wrong"),
        ({"signature": "A" * 86}, False, "signature is wrong"),
        ({"kid": "older"}, True, "signature is wrong"),
        ({"kid": "unknown"}, True, "kid"),
        ({"type": "hanria-receipt-v2"}, True, "type"),
        ({"outcome": "deny"}, True, "outcome does not match"),
        ({"mandate_digest": "0" * 64}, True, "mandate_digest does not match"),
        ({"action_digest": "0" * 64}, True, "action_digest does not match"),
        ({"not_after": _format_relative_time(-1)}, True, "not valid at this time"),
        ({"issued_at": _format_relative_time(600)}, True, "not valid at this time"),
        ({"not_after": "soon"}, True, ""),
    ],
    ids=lambda value: "".join(value) if isinstance(value, dict) else None,
)
def test_modified_receipt_is_error(program, service, change, is_resigned, expected_message):
    with start_modifying_proxy(
        service, lambda response: response["receipt"].update(change), sign=is_resigned
    ) as url:
        program.assert_error(url, expected_message)


def test_deny_modified_to_permit_is_error(program, service):
    with start_modifying_proxy(
        service, lambda response: response.update(outcome="permit"), sign=False
    ) as url:
        program.assert_error(url, "outcome does not match", " mandate.json read-secrets.json")


def test_resigned_unmodified_receipt_is_accepted(program, service):
    with start_modifying_proxy(service, lambda response: None, sign=True) as url:
        program.assert_outcome(url, "permit", 0)


def test_permit_without_receipt_is_error(program, service):
    with start_modifying_proxy(
        service, lambda response: response.pop("receipt"), sign=False
    ) as url:
        program.assert_error(url, "receipt")


def test_error_outcome_is_error(program, service):
    program.assert_error(service, "mandate", " read-ticket.json read-ticket.json")


def test_stopped_service_is_error(program, stopped_service):
    program.assert_error(stopped_service)


def test_unresponsive_service_is_error(programs):
    with start_unresponsive_server() as url, ThreadPoolExecutor(len(LANGUAGES)) as executor:
        list(
            executor.map(lambda program: program.assert_error(url), list(map(programs, LANGUAGES)))
        )


def test_missing_service_url_is_error(program):
    program.assert_error(None, "HANRIA_CHECK_URL")


def test_invalid_input_file_is_error(program, service):
    program.assert_error(service, "missing.json", " mandate.json missing.json")
    program.assert_error(service, "action.json", program.write_action(b'{"operation": '))
    program.assert_error(service, "key", program.write_action_parameters('{"a": 1, "\\u0061": 2}'))
    program.assert_error(service, "", program.write_action_parameters("1e999"))


def test_byte_order_mark_and_crlf_are_accepted(program, service):
    original_bytes = (program.directory / "read-ticket.json").read_bytes()
    files = program.write_action(codecs.BOM_UTF8 + original_bytes.replace(b"\n", b"\r\n"))
    program.assert_outcome(service, "permit", 0, files)


def test_lone_surrogate_is_error(program, service):
    program.assert_error(service, "", program.write_action_parameters('"\\ud800"'))
