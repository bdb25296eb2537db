"""The credential scan permits a variable reference wherever it denies a literal secret."""

import pytest

from hanria.skill import evaluate_documents
from tests.fixtures.skill import SAMPLE_MANDATE, build_action

SECRET_REFERENCES = [
    "${{ secrets.A || secrets.B }}",
    "${{secrets.A}}",
    "${{ secrets.A\n  || secrets.B }}",
    "{{ vault_token }}",
    "${TOKEN}",
    "$TOKEN",
    "$(cat token.txt)",
]
PARAMETER_TEMPLATES = [
    ("password", "%s"),
    ("password", "%s\n"),
    ("Authorization", "Bearer %s"),
    ("Authorization", "Basic %s"),
    ("Authorization", "token %s"),
    ("Cookie", "sid=%s"),
    ("Cookie", "sid=%s; csrf=${CSRF}"),
    ("text", "Cookie: sid=%s"),
    ("text", "token: %s"),
    ("text", 'password: "%s"'),
    ("text", "curl -H 'Authorization: Bearer %s' https://a.example"),
    ("text", "docker login -u me -p %s"),
    ("text", "https://me:%s@a.example/"),
]


def has_credential(name, value):
    return evaluate_documents(
        SAMPLE_MANDATE, build_action(parameters={name: value})
    ).found_credential


@pytest.mark.parametrize(("name", "template"), PARAMETER_TEMPLATES)
def test_reference_is_permitted_and_literal_is_denied(name, template):
    assert has_credential(name, template % "hunter2abc")
    assert [value for value in SECRET_REFERENCES if has_credential(name, template % value)] == []


@pytest.mark.parametrize(
    "value",
    [
        "Bearer ${{secrets.A}} hunter2abc",
        "Bearer ${{ secrets.A || 'hunter2abc' }}",
        "sid=${SID}; csrf=hunter2abc",
        "${{ secrets.A }}\nhunter2abc",
        "aHVudGVyMg=",
    ],
)
def test_literal_beside_reference_is_denied(value):
    assert has_credential("Authorization", value)
