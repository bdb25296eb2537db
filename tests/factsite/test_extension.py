"""The manual's example extension, installed as a single module."""

import os
import re
import subprocess

from tests.fixtures.paths import REPOSITORY_ROOT
from tests.fixtures.site import BUILD_COMMAND


def test_documented_extension_builds_and_invalidates_cache_on_change(blank_site, tmp_path):
    manual = (REPOSITORY_ROOT / "docs/extensions.md").read_text()
    code = re.search(r"(?s)```python\n(.*?)```", manual)[1]
    (tmp_path / "sprout_site.py").write_text(code)
    (dist_info := tmp_path / "sprout_site-1.dist-info").mkdir()
    (dist_info / "METADATA").write_text("Name: sprout-site\nVersion: 1\n")
    (dist_info / "entry_points.txt").write_text(
        "[factsite.extensions]\nsprout = sprout_site:EXTENSION\n"
    )
    blank_site.edit_file("data/facts.yaml", "\nproduct:", "\nextensions: [sprout]\nproduct:")
    blank_site.write_page("::litres 2")

    def build_page():
        command = [*BUILD_COMMAND, "build", "--root", blank_site.root]
        environment = os.environ | {"PYTHONPATH": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"}
        subprocess.run(command, env=environment, check=True)
        return blank_site.read_file("dist/sample/index.md")

    assert "2,000 ml" in build_page()
    assert (blank_site.read_file("dist/name.txt"), blank_site.read_file("dist/day.txt")[:2]) == (
        "Sprout",
        "20",
    )
    (tmp_path / "sprout_site.py").write_text(code.replace(" ml", " millilitres"))
    assert "2,000 millilitres" in build_page()
