"""While the hosted check is unreleased, no output file contains its URL or URL variable."""

import json

import jsonschema_rs

from tests.fixtures.site import read_directory


def test_unreleased_check_url_is_in_no_output(site, tmp_path):
    output_directory = tmp_path / "world"
    assert (
        site.run_command(
            "what-if", "components.check.status=in_development", "--out", output_directory
        ).exit_code
        == 0
    )
    files = read_directory(output_directory)
    for url_marker in (b"check.hanria.ai", b"HANRIA_CHECK_URL"):
        assert any(url_marker in data for data in read_directory(site.dist).values())
        assert [path for path, data in files.items() if url_marker in data] == []
    schema = json.loads(files["schemas/hanria.schema.json"])
    assert jsonschema_rs.validator_for(schema).is_valid(
        json.loads(files[".well-known/hanria.json"])
    )
