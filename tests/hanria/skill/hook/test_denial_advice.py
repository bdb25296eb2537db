"""A denied call's message says whether correcting the arguments can help."""

import json

from tests.fixtures.skill import SECRET


def test_malformed_call_gets_advice_to_correct_its_arguments(project):
    tools = {"fetch_file": [{"kind": "file", "verb": "read", "target": "{path}"}]}
    project.write_file("mandate.json", json.loads(project.mandate.read_text()) | {"tools": tools})
    response = project.call_tool("fetch_file", {"path": "README.md"})
    assert response.decision == "block"
    assert "absolute path" in response.text and "another route" not in response.text
    assert project.call_tool("fetch_file", {"path": "/PROJECT/README.md"}).decision == "pass"
    for arguments in ({"path": "/PROJECT/.env"}, {"path": "README.md", "password": SECRET}):
        assert "another route" in project.call_tool("fetch_file", arguments).text
