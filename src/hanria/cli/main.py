"""The installed `hanria`: the skill's commands, and those of the service, gate and console."""

import sys
lazy from functools import partial
lazy from typing import Any

from hanria.skill.cli.scripts import try_hook_fast_path

# The hook runs before every tool call, so its fast path must not load these.
lazy from hanria.cli import console, gate, service
lazy from hanria.resources import SOURCES_DIRECTORY
lazy from hanria.skill.cli import main as skill_cli


def main() -> int:
    """Run the command line in `sys.argv`, and return the exit code."""
    argv, server_command = sys.argv[1:], []
    if (exit_code := try_hook_fast_path(argv)) is not None:
        return exit_code
    if argv[:1] == ["gate"] and "--" in argv:
        argv, server_command = argv[: argv.index("--")], argv[argv.index("--") + 1 :]
    is_skill_command = bool(argv) and argv[0] in skill_cli.COMMANDS
    return skill_cli.main(
        argv,
        program="hanria",
        templates=SOURCES_DIRECTORY / "data/templates",
        add_commands=None if is_skill_command else partial(_add_commands, server_command),
    )


def _add_commands(server_command: list[str], subparsers: Any) -> None:
    gate.add_commands(subparsers, server_command)
    console.add_commands(subparsers)
    service.add_commands(subparsers)


if __name__ == "__main__":
    sys.exit(main())
