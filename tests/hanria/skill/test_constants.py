"""`Outcome` is interchangeable with its string value."""

import json

from hanria import Outcome


def test_outcome_compares_formats_and_serializes_as_its_value():
    outcome = Outcome.PERMIT
    assert {"permit": True}[outcome]
    assert [str(outcome), f"{outcome}", f"{outcome:>7}"] == ["permit", "permit", " permit"]
    assert (repr(outcome), json.dumps({outcome: outcome})) == ("'permit'", '{"permit": "permit"}')
