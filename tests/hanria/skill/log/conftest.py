"""Re-export the guard tests' fixtures for the log tests."""

from tests.hanria.skill.guard.conftest import guard_fixture, scripts_directory, skill

__all__ = ["guard_fixture", "scripts_directory", "skill"]
