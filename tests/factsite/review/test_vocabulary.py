"""Subject detection, the accuracy on labelled sentences, and vocabulary file errors."""

import json
import shutil

import pytest

from factsite.core.diagnostics import SourceError
from factsite.review.vocabulary import Vocabulary
from tests.factsite.audit.helpers import audit_standalone_text
from tests.factsite.review import review_fixture
from tests.fixtures.paths import REPOSITORY_ROOT

RUNTIME_STATUS_FACT, DISTRIBUTION_FACT = (
    "components.runtime.status",
    "components.skill.distribution",
)


def build_passage(text, language="en", about=(), **fields):
    return review_fixture.build_passage(text, language=language, about=about, **fields)


def get_reported_rules(project, case):
    """Return the rules reported for the sentence in `case`, excluding its heading."""
    heading = f"## {case['heading'].lstrip('# ')}\n\n" if case.get("heading") else ""
    findings = audit_standalone_text(project, heading + case["text"], "draft.md")
    return {finding.rule for finding in findings if finding.line > heading.count("\n")}


@pytest.mark.parametrize("language", ["en", "ja", "zh", "ko"])
@pytest.mark.parametrize(
    ("file", "min_recall"),
    [
        ("cases/sentences.jsonl", 0.95),
        ("factsite/audit/independent.jsonl", 0.95),
        ("factsite/audit/oblique.jsonl", 0.9),
        ("factsite/audit/fresh.jsonl", 0.92),
    ],
)
def test_recall_and_false_positive_rate_on_labelled_sentences(project, language, file, min_recall):
    lines = (REPOSITORY_ROOT / "tests" / file).read_text(encoding="utf-8").splitlines()
    cases = [case for case in map(json.loads, lines) if case["lang"] == language]

    def compute_rate(label, predicate):
        rule_sets = [get_reported_rules(project, case) for case in cases if case["label"] == label]
        return sum(map(predicate, rule_sets)) / len(rule_sets)

    assert compute_rate("contradicts", bool) >= min_recall
    assert compute_rate("neutral", bool) <= 0.25
    assert compute_rate("neutral", lambda rules: bool(rules - {"unreviewed"})) <= 0.04


@pytest.mark.parametrize(
    "passage",
    [
        build_passage("The **run**time is near."),
        build_passage("The &#114;untime is near."),
        build_passage("{{ facts.components.runtime.name }} is near."),
        build_passage("{{ claims.runtime.status }} Not for long."),
        build_passage("Soon.", about=("runtime",)),
        build_passage("Soon.", when=f"{RUNTIME_STATUS_FACT} = design"),
        build_passage("まもなく。", "ja", source="The runtime is near."),
        build_passage("An English page quotes 런타임."),
    ],
)
def test_indirect_mention_of_fact_is_detected(project, passage):
    (selected_passage,) = project.vocabulary.select_reviewable_passages([passage])
    assert RUNTIME_STATUS_FACT in selected_passage.mentioned_facts


@pytest.mark.parametrize(
    "passage",
    [
        build_passage("{{ claims.runtime.status }} [`a`](/developers/)", about=("skill",)),
        build_passage("Build the target at runtime, after code review."),
    ],
)
def test_passage_without_subject_or_prose_needs_no_review(project, passage):
    assert project.vocabulary.select_reviewable_passages([passage]) == []


def test_distribution_is_mentioned_only_by_download_phrases(project):
    def mentions_distribution(text, **fields):
        return DISTRIBUTION_FACT in project.vocabulary.find_passage_facts(
            build_passage(text, **fields)
        )

    assert mentions_distribution("Download the skill.") and mentions_distribution(
        "Install it today.", about=("skill",)
    )
    assert not mentions_distribution("The skill logs each answer.")
    assert not mentions_distribution("The runtime has no download.", about=("skill",))


def test_phrases_match_after_unicode_normalization(review_project):
    review_project.write_file(
        "data/vocabulary/en.yaml", "names:\n  sensor: cafe\u0301 probe、the cook’s friend\n"
    )
    passages = [
        build_passage(text) for text in ("A café probe.", "The cook's friend.", "A sensor.")
    ]
    assert review_project.list_open_texts(passages) == ["A café probe.", "The cook's friend."]


@pytest.mark.parametrize(
    ("file", "old", "new", "expected_hint"),
    [
        ("ja.yaml", "  runtime:", "  runtme:", "Did you mean `runtime`?"),
        ("en.yaml", "hints:", "hint:", "Did you mean `hints`?"),
        (
            "subjects.yaml",
            "[legal.trademark]",
            "[legal.trademrk]",
            "Did you mean `legal.trademark`?",
        ),
    ],
)
def test_invalid_vocabulary_reports_file_and_hint(project, tmp_path, file, old, new, expected_hint):
    path = shutil.copytree(project.root / "data/vocabulary", tmp_path / "data/vocabulary") / file
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode(), 1))
    with pytest.raises(SourceError) as raised:
        Vocabulary.load_files(tmp_path, project.facts)
    assert str(raised.value).startswith(f"data/vocabulary/{file}:") and expected_hint in str(
        raised.value
    )
