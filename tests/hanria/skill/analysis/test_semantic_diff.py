"""`diff` on mandates that have hundreds of prefixes and names."""

import copy

import pytest

from hanria.skill import Mandate
from hanria.skill.analysis import counterexamples
from hanria.skill.analysis.semantic_diff import compare_mandates
from hanria.skill.hook.setup.template import build_coding_agent_mandate


def compare_after_edit(directory, clause_id, edit):
    old = build_coding_agent_mandate(directory)
    new = copy.deepcopy(old)
    edit(next((clause for clause in new["clauses"] if clause["id"] == clause_id), new))
    return compare_mandates(Mandate.from_dict(old), Mandate.from_dict(new))


def set_effect_to_deny(clause):
    clause["effect"] = "deny"


@pytest.mark.parametrize(
    ("clause_id", "edit", "expected"),
    [
        ("throwing-work-away", set_effect_to_deny, "tighter"),
        (None, lambda mandate: mandate.update(default="deny"), "tighter"),
        ("secret-files", lambda clause: clause["match"]["target_name"].append("*.db"), "tighter"),
        ("secret-files", lambda clause: clause["match"]["target_name"].remove("*.pem"), "looser"),
        (
            "local-git",
            lambda clause: clause["match"]["target_prefix"].append("git/push/"),
            "looser",
        ),
        ("local-git", lambda clause: clause["match"]["target_prefix"].pop(0), "tighter"),
    ],
)
def test_coding_agent_edit_has_the_correct_direction(tmp_path, clause_id, edit, expected):
    (change,) = compare_after_edit(tmp_path, clause_id, edit)
    assert (change.direction, bool(change.example)) == (expected, expected == "looser")


def test_change_to_deny_is_tighter_when_the_search_exceeds_its_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(counterexamples, "_MAX_STEP_COUNT", 0)
    (change,) = compare_after_edit(tmp_path, "throwing-work-away", set_effect_to_deny)
    assert change.direction == "tighter"
