"""The inbox and activity pages."""

import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from hanria.refund_template import build_refund_mandate
from hanria.skill.guard import approvals
from hanria.skill.log import queries
from hanria.skill.policy.action import build_action_document
from tests.fixtures.paths import CASES_DIRECTORY
from tests.hanria.gate.gate_fixture import TIMEOUT_SECONDS

UNSAFE_TEXT = '<img src=x onerror="1">\u202e\x1b\0\u2066\u3164\U000e0041\ud800'
ESCAPED_TEXT = r'<img src=x onerror="1">\u202e\x1b\x00\u2066\u3164\U000e0041\ud800'


def get_entry_texts(console):
    return [" ".join(row.text().split()) for row in console.page.css("#lines li")]


def test_approval_and_denial_apply_to_next_call(console):
    console.request_refund("60"), console.request_refund("70")
    poll_result = console.open("pulse").response.json()
    assert poll_result["pendingCount"] == 2
    console.open("inbox").follow_link("60 EUR").press("Approve", {"by": "ann"})
    assert console.open(f"pulse?seen={poll_result['version']}").response.json()["pendingCount"] == 1
    console.open("inbox").follow_link("70 EUR").press("Refuse", {"note": "Too much."})
    assert "Nothing waits" in console.text
    assert "deny: 'ann' refused this. Their note: Too much." in console.request_refund("70").message
    assert [console.request_refund("60").outcome for _ in range(2)] == ["permit", "escalate"]
    assert "60.00 of 100.00 EUR used" in console.open("activity").text


def test_inbox_query_does_not_block_tool_call(console, monkeypatch):
    build_requests, outcomes = approvals.RequestSnapshot.build_requests, []

    def list_during_concurrent_call(snapshot, now):
        if not outcomes:
            outcomes.append(
                executor.submit(console.request_refund, "70").result(TIMEOUT_SECONDS).outcome
            )
        return build_requests(snapshot, now)

    console.request_refund("60")
    monkeypatch.setattr(approvals.RequestSnapshot, "build_requests", list_during_concurrent_call)
    with ThreadPoolExecutor() as executor:
        console.open("inbox")
    assert outcomes == ["escalate"]
    assert "2 requests wait" in console.open("inbox").text


def test_inbox_recovers_from_corrupt_state_file(console):
    console.request_refund("60"), console.request_refund("70")
    with closing(sqlite3.connect(f"{console.log_path}.state/state.sqlite3")) as database, database:
        database.execute("UPDATE request_events SET log_offset = log_offset + 1")
    assert "2 requests wait" in console.open("inbox").text


def test_rejected_answer_shows_error_and_preserves_note(console):
    console.write_mandate(build_refund_mandate() | {"approvers": ["ann"]})
    console.open(f"request?id={console.request_refund('60').request_id}")
    assert console.page.css_first("#by").attributes["value"] == "ann"
    assert "Only 'ann' may" in console.press("Approve", {"by": "bob", "note": "Fine."}).text
    assert console.page.css_first("#note").text() == "Fine."
    console.write_mandate(build_refund_mandate())
    assert "has to ask again" in console.press("Approve", {"by": "ann"}).text
    assert "Not shown: 1 request" in console.open("inbox").text
    assert "has no request" in console.open("request?id=../key").text


def test_agent_text_is_escaped(console):
    text = UNSAFE_TEXT.replace("\0", "")
    arguments = {UNSAFE_TEXT: [UNSAFE_TEXT, True, {}], "customer": text, "agent": text}
    request_id = console.request_refund("60", **arguments).request_id
    for url in ("inbox", "activity", f"request?id={request_id}"):
        console.open(url)
        assert ESCAPED_TEXT.replace(r"\x00", "") in console.text
        assert not console.page.css("main img")
        assert not set(UNSAFE_TEXT[-7:]) & set(console.response.text)
    assert f"arguments › {ESCAPED_TEXT} › 1 {ESCAPED_TEXT}" in console.text


@pytest.mark.parametrize("large_value", ["x " * 500_000, ["x"] * 5000], ids=["long", "many"])
def test_large_call_is_truncated_and_downloadable(console, large_value):
    request_id = console.request_refund(
        "60", bulk=large_value, zed="the end", zzz={"last": "of all"}
    ).request_id
    console.open(f"request?id={request_id}")
    assert len(console.response.content) < 100_000
    assert all(text in console.text for text in ("only the start", "name refund", "zed the end"))
    assert "last: of all" in console.follow_link("Download").response.text


def test_pagination_returns_every_item(console, monkeypatch):
    monkeypatch.setattr(queries, "_BLOCK_BYTES", 3000)
    expected_summaries = [f"refund {amount} EUR" for amount in range(160, 100, -1)]
    for amount in range(101, 161):
        console.request_refund(str(amount))
    for url, next_label, page_size in (("inbox", "Older", 20), ("activity", "further back", 25)):
        summaries = [node.text() for node in console.open(url).page.css("li b bdi")]
        assert len(summaries) == page_size
        while next_label in console.text:
            summaries += [
                node.text() for node in console.follow_link(next_label).page.css("li b bdi")
            ]
        assert summaries == expected_summaries


def test_activity_filters_select_entries(console):
    (
        console.request_refund("10", customer="Zoë"),
        console.request_refund("60"),
        console.call_tool("delete_customer"),
    )
    for query, expected in {
        "outcome=deny": ["use the tool mcp__shop__delete_customer"],
        "rule=large-refunds": ["refund 60 EUR"],
        "words=ZOË": ["refund 10 EUR"],
        "words=use+the+tool": ["use the tool mcp__shop__delete_customer"],
        "words=refund+eur&outcome=permit": ["refund 10 EUR"],
        "words=mandate_digest": [],
        "before=7&total=99&span=x": [],
    }.items():
        console.open(f"activity?{query}")
        assert console.response.status_code == 200
        assert [node.text() for node in console.page.css("#lines b")] == expected, query


def test_search_stops_at_byte_limit_and_resumes(console, monkeypatch):
    monkeypatch.setattr(queries, "_BLOCK_BYTES", 2000)
    monkeypatch.setattr(queries, "_MAX_SEARCHED_BYTES", 6000)
    console.call_tool("delete_customer")
    for _ in range(20):
        console.request_refund("1")
    assert "in this stretch" in console.open("activity?outcome=deny").text
    while not get_entry_texts(console):
        console.follow_link("further back")
    assert "delete_customer" in get_entry_texts(console)[0]


def test_chart_shows_daily_and_hourly_totals(console):
    for days_ago, value in ((20, "7"), (2, "10.50"), (2, "4"), (0, "3")):
        amount = {"value": value, "currency": "EUR"}
        refund = {"kind": "transaction", "verb": "refund", "target": "orders/1", "amount": amount}
        now = datetime.now(UTC) - timedelta(days_ago)
        assert console.guard.check(build_action_document(refund, "agent", "Asked."), now)

    def get_chart_totals(query):
        return [node.text() for node in console.open(f"activity?{query}").page.css("td.right")]

    assert get_chart_totals("") == ["3", "0", "14.5", *"0" * 11]
    assert get_chart_totals("total=1")[:3] == ["1", "0", "2"]
    assert get_chart_totals("span=hours") == ["3", *"0" * 23]


@pytest.mark.parametrize("directory", ["log-0.8.0", "log-sample"])
def test_stored_logs_are_displayed(console, directory):
    shutil.copytree(CASES_DIRECTORY / directory, console.log_path.parent, dirs_exist_ok=True)
    assert len(get_entry_texts(console.open("activity"))) == 5


def test_corrupt_log_is_reported_on_every_page(console):
    console.request_refund("60")
    console.log_path.write_text(console.log_path.read_text().replace('"60"', '"61"'))
    for url in ("./", "inbox", "activity"):
        assert "altered" in console.open(url).text
