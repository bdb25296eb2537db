"""The guides' agents, run as the guides say, with the real SDKs and a scripted model."""

import json
from dataclasses import dataclass
from itertools import count

import pytest

from tests.examples.example_runner import prepare_example, run_shell
from tests.examples.scripted_model import FINAL_MESSAGE, ScriptedModel, build_isolated_environment
from tests.examples.stubs import forward_request, start_modifying_proxy, start_unresponsive_server
from tests.fixtures.loopback_server import Reply, build_json_reply, serve_http

pytestmark = pytest.mark.full

READ_CALL = ("read_ticket", {"path": "/srv/tickets/4821.txt"})
READ_SECRETS_CALL = ("read_ticket", {"path": "/srv/tickets/secrets/billing.env"})
REFUND_CALL = ("refund", {"order": "7310", "usd": "18.00"})
LARGE_REFUND_CALL = ("refund", {"order": "7355", "usd": "240.00"})
READ_EFFECT, REFUND_EFFECT = "read /srv/tickets/4821.txt", "refund 18.00 USD on order 7310"


@dataclass
class AgentRun:
    side_effects: list[str]  # Sorted.
    tool_results: list[str]
    prompt_count: int


class Agent:
    def __init__(self, page_url, directory):
        self.directory = directory
        self._commands = "\n".join(prepare_example(page_url, directory))

    def run_agent(self, check_url, *calls, stdin_text="y\n" * 9):
        """Run the agent on the tool `calls`. The default `stdin_text` approves every prompt."""
        model, effects_file = ScriptedModel(*calls), self.directory / "done.txt"
        effects_file.write_text("")
        with serve_http(model) as model_url:
            environment = build_isolated_environment(model_url, self.directory / "home")
            environment["HANRIA_CHECK_URL"] = check_url
            process = run_shell(self._commands, self.directory, environment, stdin_text)
        assert process.returncode == 0, process.stderr
        assert process.stdout.endswith(f"{FINAL_MESSAGE}\n")
        return AgentRun(
            sorted(effects_file.read_text().splitlines()),
            model.tool_results,
            process.stdout.count("Allow "),
        )


@pytest.fixture(params=["langgraph", "openai-agents", "claude-agent-sdk"])
def agent(request, preview_url, tmp_path):
    return Agent(f"{preview_url}guides/{request.param}-pre-action-check/index.md", tmp_path)


def assert_fails_closed(run):
    assert (run.side_effects, run.prompt_count) == ([], 0)
    assert all("The check failed" in result for result in run.tool_results)


def test_permit_runs_tool_and_deny_returns_reason(agent, service):
    run = agent.run_agent(service, READ_CALL, READ_SECRETS_CALL, LARGE_REFUND_CALL)
    assert (run.side_effects, run.prompt_count) == ([READ_EFFECT], 0)
    assert "charged twice" in run.tool_results[0]
    assert "no-secrets" in run.tool_results[1]
    assert "small-refunds" in run.tool_results[2]


def test_approved_escalation_and_parallel_permit_run_once(agent, service):
    run = agent.run_agent(service, READ_CALL, REFUND_CALL, stdin_text="Yes\n")
    assert (run.side_effects, run.prompt_count) == ([READ_EFFECT, REFUND_EFFECT], 1)


def test_rejected_or_unanswered_escalation_does_not_run(agent, service):
    run = agent.run_agent(
        service, REFUND_CALL, ("refund", {"order": "7311", "usd": "5"}), stdin_text="n\n"
    )
    assert (run.side_effects, run.prompt_count) == ([], 2)
    assert all("The operator said no" in result for result in run.tool_results)


def test_approval_covers_one_call(agent, service):
    run = agent.run_agent(service, REFUND_CALL, REFUND_CALL, stdin_text="y\nn\n")
    assert (run.side_effects, run.prompt_count) == ([REFUND_EFFECT], 2)


def test_error_outcome_fails_closed(agent, service):
    mandate_path = agent.directory / "mandate.json"
    mandate_path.write_text(
        json.dumps(json.loads(mandate_path.read_text()) | {"default": "permit"})
    )
    assert_fails_closed(agent.run_agent(service, READ_CALL, REFUND_CALL))


def test_invalid_response_fails_closed(agent):
    replies = {
        "refused": build_json_reply({"outcome": "permit", "reason": "Over the limit."}, 503),
        "html": Reply(b"<p>permit</p>"),
        "unknown": build_json_reply({"outcome": "allow", "reason": "Another word."}),
    }

    def handle_request(request):
        return replies[json.loads(request.body)["action"]["operation"]["target"]]

    with serve_http(handle_request) as url:
        assert_fails_closed(
            agent.run_agent(url, *[("read_ticket", {"path": name}) for name in replies])
        )


def test_outcome_that_differs_from_receipt_fails_closed(agent, service):
    with start_modifying_proxy(
        service, lambda response: response.update(outcome="permit"), sign=False
    ) as url:
        run = agent.run_agent(url, READ_SECRETS_CALL, REFUND_CALL)
    assert_fails_closed(run)
    assert "outcome does not match" in run.tool_results[0]


def test_timeout_fails_closed(agent):
    with start_unresponsive_server() as url:
        assert_fails_closed(agent.run_agent(url, READ_CALL))


def test_stopped_service_fails_closed(agent, stopped_service):
    assert_fails_closed(agent.run_agent(stopped_service, READ_CALL, REFUND_CALL))


def test_failed_first_check_does_not_skip_approval(agent, service):
    request_counter = count()
    with serve_http(
        lambda request: (
            forward_request(request, service) if next(request_counter) else Reply(b"", 502)
        )
    ) as url:
        assert agent.run_agent(url, REFUND_CALL, stdin_text="n\n").side_effects == []


@pytest.mark.parametrize("agent", ["langgraph", "openai-agents"], indirect=True)
def test_deny_after_approval_blocks_tool(agent, service):
    request_counter, denial = (
        count(),
        build_json_reply({"outcome": "deny", "reason": "It has expired."}),
    )
    # Forward the initial check and the request for the signing keys, then deny.
    with serve_http(
        lambda request: denial if next(request_counter) > 1 else forward_request(request, service)
    ) as url:
        run = agent.run_agent(url, REFUND_CALL)
    assert (run.side_effects, run.prompt_count) == ([], 1)
    assert "It has expired" in run.tool_results[0]


def test_readme_example_denies_unmapped_tool(preview_url, service, tmp_path):
    agent = Agent(f"{preview_url}examples/frameworks/README.md", tmp_path)
    helpdesk = tmp_path / "helpdesk.py"
    helpdesk.write_text(helpdesk.read_text().replace('case "refund"', 'case "another"'))
    run = agent.run_agent(service, READ_CALL, REFUND_CALL)
    assert run.side_effects == [READ_EFFECT]
    assert "has no description" in run.tool_results[1]
