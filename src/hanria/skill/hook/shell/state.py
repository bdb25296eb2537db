"""The abstract state of a shell, and the states that a command can exit in."""

from __future__ import annotations

import os

from ...errors import DocumentError
from ...records import Record
from .expansion import Value

MAX_VARIABLES = 500
_VOLATILE_VARIABLES = ("_", "REPLY", "OPTARG", "MAPFILE")  # The shell overwrites these.
NUMERIC_VARIABLES = ("?", "$", "!", "#", "RANDOM", "SECONDS", "PIPESTATUS")


class ShellState(Record):
    """An immutable working directory and the variables set so far, sorted by name."""

    directory: str
    variables: tuple[tuple[str, Value], ...] = ()

    def assign_variable(self, name: str, value: Value) -> ShellState:
        """Return a copy of the state with `name` set to `value`."""
        other_variables = [pair for pair in self.variables if pair[0] != name]
        if len(other_variables) >= MAX_VARIABLES:
            raise DocumentError(f"The command sets more than {MAX_VARIABLES} variables")
        return ShellState(self.directory, tuple(sorted([*other_variables, (name, value)])))

    def get_variable(self, name: str) -> Value:
        """Return the value of `name`, which is unknown if it comes from the environment."""
        if name in _VOLATILE_VARIABLES:
            return Value()
        defaults = {"PWD": Value(self.directory), "HOME": Value(os.path.expanduser("~"))}
        return (defaults | dict(self.variables)).get(
            name, Value("0") if name in NUMERIC_VARIABLES else Value()
        )


class ExitStates(Record):
    """The states after a command succeeds and after it fails, and its output."""

    succeeded: list[ShellState]
    failed: list[ShellState]
    output: Value = Value()

    @property
    def states(self) -> list[ShellState]:
        """All exit states, without duplicates."""
        return deduplicate_states(self.succeeded + self.failed)


def deduplicate_states(states: list[ShellState]) -> list[ShellState]:
    """Return `states` without duplicates, in their original order."""
    return list(dict.fromkeys(states))


def merge_results(results: list[ExitStates]) -> ExitStates:
    """Return the union of `results`. The merged output keeps its scopes but not its text."""
    if len(results) == 1:
        return results[0]
    outputs = {result.output for result in results if result.output.text}
    are_file_names = all(output.name_scopes for output in outputs)
    output = Value(
        name_scopes=tuple(sorted(scope for output in outputs for scope in output.name_scopes))
        if are_file_names
        else (),
        is_downloaded=any(output.is_downloaded for output in outputs),
    )
    return ExitStates(
        deduplicate_states([state for result in results for state in result.succeeded]),
        deduplicate_states([state for result in results for state in result.failed]),
        output,
    )
