"""The `review` command, and how the ledger is stored, merged and migrated."""

import json
import subprocess
import sys

import pytest

from factsite.core.diagnostics import SourceError
from factsite.review.ledger import LEDGER_FILE
from tests.factsite.review.review_fixture import APP_STATUS_FACT, SENSOR_STATUS_FACT, build_passage
from tests.fixtures.paths import REPOSITORY_ROOT

NEUTRAL_PASSAGE = build_passage(
    "The sensor has a page of its own on this site.", "Title", "Parts", line=3
)
TRANSLATED_PASSAGE = build_passage(
    "アプリの説明です。", line=5, language="ja", source="About the app."
)
SUSPECT_PASSAGE = build_passage("The sensor is now available.", line=7)


def test_list_shows_ids_heading_paths_and_unreviewed_scenarios(review_project):
    hidden_passage = build_passage("Nearly there.", when=f"{SENSOR_STATUS_FACT} = testing", line=9)
    review_project.accept_passages([NEUTRAL_PASSAGE], "--rehearsed", "0", "2")
    original_ledger = review_project.ledger_path.read_bytes()
    exit_code, output = review_project.run_review(
        [NEUTRAL_PASSAGE, NEUTRAL_PASSAGE, SUSPECT_PASSAGE, hidden_passage], "--rehearsed"
    )
    neutral_id, suspect_id, hidden_id = review_project.build_review(
        [NEUTRAL_PASSAGE, SUSPECT_PASSAGE, hidden_passage]
    ).ids.values()
    assert exit_code == 1 and review_project.ledger_path.read_bytes() == original_ledger
    assert f"Scenario 1: {SENSOR_STATUS_FACT}=released\n" in output
    assert f"content/a.md\n § Title › Parts\n{neutral_id} :3 [1] {NEUTRAL_PASSAGE.text}\n" in output
    assert f"{suspect_id} :7 [0! 1 2!] " in output and f"{hidden_id} :9 [hidden] " in output
    review_project.write_file("content/b", "")
    assert (
        review_project.list_open_texts([NEUTRAL_PASSAGE, SUSPECT_PASSAGE], "--in", "content/b")
        == []
    )


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (("--accept", "0000"), "No passage has the id 0000"),
        (("--if", "sensor"), "FACT=VALUE"),
        (("--if", f"{SENSOR_STATUS_FACT}=soon"), "Use one of: released"),
        (
            ("--if", f"{APP_STATUS_FACT}=planned", "--if", f"{APP_STATUS_FACT}=testing"),
            "once for each value",
        ),
        (("--any", "components.sensr.status"), f"Did you mean `{SENSOR_STATUS_FACT}`"),
        (("--rehearsed", "3"), "numbered from 0"),
    ],
)
def test_invalid_argument_writes_no_ledger(review_project, arguments, expected_message):
    exit_code, output = review_project.run_review(
        [NEUTRAL_PASSAGE],
        "--accept",
        *review_project.build_review([NEUTRAL_PASSAGE]).ids.values(),
        *arguments,
    )
    assert exit_code == 2 and expected_message in output and not review_project.ledger_path.exists()


def test_edit_shows_word_diff_and_as_before_keeps_scenarios(review_project):
    review_project.accept_passages([NEUTRAL_PASSAGE, TRANSLATED_PASSAGE], "--any")
    edited_passages = [
        NEUTRAL_PASSAGE._replace(text=NEUTRAL_PASSAGE.text.replace("a page", "two pages"))
    ]
    for _ in range(2):
        assert "has [-a page -]{+two pages +}of" in review_project.run_review(edited_passages)[1]
        assert [
            record["text"] for record in review_project.read_ledger_records() if "text" in record
        ] == [NEUTRAL_PASSAGE.text, TRANSLATED_PASSAGE.text]
    review_project.accept_passages(edited_passages, "--as-before")
    assert [
        record["text"] for record in review_project.read_ledger_records() if "text" in record
    ] == [edited_passages[0].text, TRANSLATED_PASSAGE.text]
    assert review_project.list_open_texts(edited_passages, "--rehearsed") == []


def test_withdraw_reopens_passage(review_project):
    review_project.accept_passages([NEUTRAL_PASSAGE], "--any")
    assert review_project.list_open_texts(
        [NEUTRAL_PASSAGE],
        "--withdraw",
        *review_project.build_review([NEUTRAL_PASSAGE]).ids.values(),
    ) == [NEUTRAL_PASSAGE.text]


@pytest.mark.parametrize(
    ("inputs", "expected_scenarios"),
    [
        (["n", "y", "y"], {SUSPECT_PASSAGE: [0, 1, 2], NEUTRAL_PASSAGE: [1, 2]}),
        (
            ["?", "", "9", "1", "a", "a", "n"],
            {SUSPECT_PASSAGE: [0, 2], TRANSLATED_PASSAGE: [0, 1, 2]},
        ),
        (["n", "r", "q"], {SUSPECT_PASSAGE: [0, 1, 2], TRANSLATED_PASSAGE: [0, 1, 2]}),
        (
            ["0, 1", KeyboardInterrupt],
            {SUSPECT_PASSAGE: [2], NEUTRAL_PASSAGE: [0, 1, 2], TRANSLATED_PASSAGE: [0, 1, 2]},
        ),
    ],
)
def test_interactive_answers_are_recorded(review_project, monkeypatch, inputs, expected_scenarios):
    def fake_input(prompt):
        if (answer := inputs.pop(0)) is KeyboardInterrupt:
            raise answer
        return answer

    monkeypatch.setattr("builtins.input", fake_input)
    for stream in (sys.stdin, sys.stdout):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    passages, scenarios = (
        [NEUTRAL_PASSAGE, TRANSLATED_PASSAGE, SUSPECT_PASSAGE],
        [{}, *review_project.project.facts.scenarios],
    )
    exit_code, output = review_project.run_review(passages)
    assert exit_code == 1 and inputs == []
    # The neutral passage is printed first, as context for the suspect passage.
    assert output.index(NEUTRAL_PASSAGE.text) < output.index(SUSPECT_PASSAGE.text)
    open_items = review_project.list_open_items(passages, "--rehearsed")
    assert {item["text"]: list(map(scenarios.index, item["lacks"])) for item in open_items} == {
        passage.text: scenario_indexes for passage, scenario_indexes in expected_scenarios.items()
    }


def test_terminal_control_characters_are_escaped(review_project):
    assert (
        "\x1b"
        not in review_project.run_review(
            [build_passage("A \x1b[2J.", "B \x1b[2J", file="\x1b.md")]
        )[1]
    )


def test_ledger_stores_each_scenario_once(review_project):
    review_project.accept_passages(
        [build_passage(f"Step {number} is easy.") for number in range(50)], "--rehearsed"
    )
    assert (
        sum("facts" in record for record in review_project.read_ledger_records()) == 3
        and len(review_project.read_ledger_records()) == 53
    )


def test_ledgers_from_two_git_branches_merge(review_project):
    def run_git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *identity, *arguments], cwd=review_project.root, check=True)

    main_passage, branch_passage, removed_passage = (
        build_passage("Step one."),
        build_passage("Step two."),
        build_passage("Going."),
    )
    review_project.write_file(".gitattributes", (REPOSITORY_ROOT / ".gitattributes").read_text())
    review_project.accept_passages([NEUTRAL_PASSAGE])
    review_project.accept_passages([removed_passage], "--any", other_passages=[NEUTRAL_PASSAGE])
    run_git("init", "-qb", "main")
    run_git("add", ".")
    run_git("commit", "-qm", "Start")
    run_git("checkout", "-qb", "other")
    review_project.accept_passages([NEUTRAL_PASSAGE, branch_passage], "--rehearsed", "0", "1")
    run_git("commit", "-qam", "Theirs")
    run_git("checkout", "-q", "main")
    review_project.accept_passages(
        [NEUTRAL_PASSAGE], "--rehearsed", "2", other_passages=[removed_passage]
    )
    review_project.accept_passages(
        [main_passage], "--any", other_passages=[NEUTRAL_PASSAGE, removed_passage]
    )
    run_git("commit", "-qam", "Ours")
    run_git("merge", "-q", "--no-edit", "other")
    assert review_project.list_open_texts(
        [NEUTRAL_PASSAGE, main_passage, branch_passage], "--rehearsed"
    ) == [branch_passage.text]
    assert review_project.list_open_texts([NEUTRAL_PASSAGE, main_passage, branch_passage]) == []


def test_first_format_ledger_with_bom_and_crlf_is_migrated(review_project):
    record = {
        "text": NEUTRAL_PASSAGE.text,
        "language": "en",
        "file": "a",
        "facts": {SENSOR_STATUS_FACT: "planned"},
    }
    line = json.dumps(record | {"by": "model", "later": 1}) + "\r\n"
    review_project.ledger_path.write_bytes(f"\ufeff{line}\r\n{line}".encode())
    moved_passage = NEUTRAL_PASSAGE._replace(heading_path=("The app",))
    assert [
        item["place"] for item in review_project.list_open_items([NEUTRAL_PASSAGE, moved_passage])
    ] == [["The app"]]
    review_project.run_review([NEUTRAL_PASSAGE, TRANSLATED_PASSAGE], "--accept-all")
    assert [record.get("later") for record in review_project.read_ledger_records()] == [
        1,
        None,
        None,
    ]
    assert review_project.list_open_texts(
        [NEUTRAL_PASSAGE], "--if", f"{APP_STATUS_FACT}=testing"
    ) == [NEUTRAL_PASSAGE.text]


def test_release_0_8_0_ledger_covers_its_recorded_values(project, review_project):
    ledger_text = (REPOSITORY_ROOT / "tests/factsite/review/ledger-0.8.0.jsonl").read_text(
        encoding="utf-8"
    )
    for file in ("data/facts.yaml", "schemas/facts.schema.json"):
        review_project.write_file(file, (project.root / file).read_text(encoding="utf-8"))
    review_project.write_file(LEDGER_FILE, ledger_text)
    records = list(map(json.loads, ledger_text.splitlines()))
    passages = [
        build_passage(
            record["text"],
            "Title",
            **{key: record.get(key, "") for key in ("file", "language", "source")},
        )
        for record in records
    ]
    source_texts = [
        passage.text
        for passage in project.vocabulary.select_reviewable_passages(passages)
        if not passage.source
    ]
    for _ in ("as stored", "as converted"):
        assert review_project.list_open_texts(passages) == []
        reopened_texts = review_project.list_open_texts(
            passages, "--if", "components.runtime.status=released"
        )
        assert sorted(reopened_texts) == sorted(source_texts) != []
        review_project.accept_passages(
            [build_passage("Another.")], "--any", other_passages=passages
        )
    assert not any(
        "text" in record and "facts" in record for record in review_project.read_ledger_records()
    )


@pytest.mark.parametrize(
    ("line", "expected_message"),
    [
        ("<<<<<<< HEAD", "merge-conflict"),
        ('{"text": 1}', "JSON"),
        ("[", "JSON"),
        ('{"world": "a", "facts": {"b": 1}}', "JSON"),
        ('{"text": "a", "language": "en", "holds": "b"}', "JSON"),
    ],
)
def test_invalid_ledger_line_is_reported_and_file_is_unchanged(
    review_project, line, expected_message
):
    review_project.accept_passages([NEUTRAL_PASSAGE])
    review_project.ledger_path.write_bytes(
        invalid_ledger := review_project.ledger_path.read_bytes() + line.encode()
    )
    with pytest.raises(SourceError, match=f"{LEDGER_FILE}:3: .*{expected_message}"):
        review_project.run_review([TRANSLATED_PASSAGE], "--accept-all")
    assert review_project.ledger_path.read_bytes() == invalid_ledger


def test_first_format_record_of_absent_passage_survives_conversion(review_project):
    common_fields = {"language": "en", "file": "content/a.md", "by": "model"}
    present_passage = build_passage("The app has a dial.")
    records = [
        common_fields | {"text": NEUTRAL_PASSAGE.text, "facts": {SENSOR_STATUS_FACT: "planned"}},
        common_fields | {"text": present_passage.text, "facts": {APP_STATUS_FACT: "released"}},
    ]
    review_project.write_file(LEDGER_FILE, "".join(json.dumps(record) + "\n" for record in records))
    for _ in range(2):
        review_project.accept_passages([present_passage])
    assert review_project.list_open_texts([NEUTRAL_PASSAGE, present_passage]) == []
    # The record predates this fact change, so it doesn't cover the new value.
    review_project.edit_facts("app: { status: released", "app: { status: testing")
    assert review_project.list_open_texts([NEUTRAL_PASSAGE]) == [NEUTRAL_PASSAGE.text]


def test_list_prints_title_once_when_first_heading_repeats_it(review_project):
    passage = build_passage("Fill the tank.", "Holidays", "Holidays", "Tank", "Tank")
    _, output = review_project.run_review([passage])
    assert " § Holidays › Tank › Tank\n" in output
