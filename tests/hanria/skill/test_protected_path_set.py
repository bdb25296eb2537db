"""`ProtectedPathSet`, the path containment check that the hook and the gate share."""

import os

from hanria.skill.protected_paths import ProtectedPathSet


def test_contains_path_matches_descendants_case_variants_and_hard_links(tmp_path):
    mandate_path = tmp_path / "mandate.json"
    mandate_path.touch()
    os.link(mandate_path, tmp_path / "hard-link")
    protected_paths = ProtectedPathSet([str(mandate_path), str(tmp_path / "log.state")])
    for name in ("mandate.json", "MANDATE.json", "hard-link", "log.state/key"):
        assert protected_paths.contains_path(str(tmp_path / name))
    for name in ("mandate.json.bak", "log.states/key", ""):
        assert not protected_paths.contains_path(str(tmp_path / name))


def test_has_path_under_matches_ancestors_under_any_name(tmp_path):
    (tmp_path / "config").mkdir()
    (tmp_path / "alias").symlink_to("config")
    protected_paths = ProtectedPathSet([str(tmp_path / "config/mandate.json")])
    for name in ("", "config", "alias"):
        assert protected_paths.has_path_under(str(tmp_path / name))
    assert not protected_paths.has_path_under(str(tmp_path / "conf"))
