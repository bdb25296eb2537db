"""An abstract interpreter that finds each command a line may run, and its working directory.

A shell state is a working directory and a set of variables. Any command may succeed or fail, so the
interpreter tracks a set of states and visits each command in all of them.
"""

from __future__ import annotations

import os
import re

from ...errors import DocumentError
from . import expansion
from .expansion import MASK_ALL, MASK_BRACES, UNKNOWN, UNMASK_TABLE, Value
from .nodes import Node, Redirect, Word, WordPart
from .state import NUMERIC_VARIABLES, ExitStates, ShellState, deduplicate_states, merge_results

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contextlib import AbstractContextManager
    from typing import Protocol

    class CommandVisitor(Protocol):
        """Receives the effects that the interpreter finds."""

        def check_command(self, argv: list[Value], directory: str, stdin: Value) -> Value:
            """Check a simple command, and return its output."""

        def check_file_access(self, verb: str, path: Value, directory: str) -> None:
            """Check a path that the shell itself accesses."""

        def check_assignment(self, name: str, value: Value, directory: str | None = None) -> None:
            """Check an assignment to the variable `name`."""

        def check_environment_read(self, name: str) -> None:
            """Check a read of a variable that the command line has not set."""

        def add_escalation_reason(self, reason: str) -> None:
            """Record why the analysis is inconclusive."""

        def mark_repeated_operations(self) -> AbstractContextManager[None]:
            """Return a context whose commands may run any number of times."""


MAX_STEPS = 10_000
MAX_ARGUMENTS = 25_000  # In a whole line, after expansion.
MAX_EXPANDED_LENGTH = 16_000_000
_DECLARATION_BUILTINS = ("export", "local", "declare", "readonly", "typeset")
_POPD_TARGET = "popd target"  # A pseudo-variable: its name is not a valid identifier.


class AbstractInterpreter:
    """Evaluates syntax trees and reports their effects to a CommandVisitor."""

    def __init__(self, visitor: CommandVisitor) -> None:
        self._visitor = visitor
        self._step_count = self._argument_count = self._expanded_length = 0
        self._loop_exit_states: list[ShellState] = []  # States at `break` and `continue`.

    def evaluate_node(self, node: Node, states: list[ShellState], stdin: Value) -> ExitStates:
        """Evaluate `node` in each of `states`, with `stdin` as its standard input."""
        results = [
            self._evaluate_in_state(node, state, stdin) for state in deduplicate_states(states)
        ]
        return merge_results(results)

    def _evaluate_in_state(self, node: Node, state: ShellState, stdin: Value) -> ExitStates:
        self._step_count += 1
        if self._step_count > MAX_STEPS:
            raise DocumentError(f"The command needs more than {MAX_STEPS:,} evaluation steps")
        for redirect in node.redirects:
            stdin = self._evaluate_redirect(redirect, state, stdin)
        states, children = [state], node.children
        match node.kind:
            case "command":
                return self._evaluate_command(node, state, stdin)
            case "sequence" | "and" | "or":
                return self._evaluate_list(node, state, stdin)
            case "pipeline":
                for stage in children:
                    result = self.evaluate_node(stage, states, stdin)
                    stdin = result.output
                states += result.states  # zsh runs the last stage in the current shell.
                return ExitStates(states, states, stdin)
            case "not":
                result = self.evaluate_node(children[0], states, stdin)
                return ExitStates(result.failed, result.succeeded, result.output)
            case "subshell":
                return ExitStates(
                    states, states, self.evaluate_node(children[0], states, stdin).output
                )
            case "if":
                return self._evaluate_if_clause(children, state, stdin)
            case "for" | "while":
                return self._evaluate_loop(node, state, stdin)
            case "function":
                self._visitor.add_escalation_reason("it defines a function")
        for word in node.words:
            self._expand_without_splitting(word, state)
        bodies = [self.evaluate_node(body, states, stdin) for body in children]
        return merge_results([ExitStates(states, states), *bodies])

    def _evaluate_list(self, node: Node, state: ShellState, stdin: Value) -> ExitStates:
        """Evaluate a sequence, an `&&` list or an `||` list."""
        states, short_circuited, results = [state], [], [ExitStates([state], [])]
        for child in node.children:
            results.append(result := self.evaluate_node(child, states, stdin))
            next_states = {"and": result.succeeded, "or": result.failed}.get(
                node.kind, result.states
            )
            short_circuited += {"and": result.failed, "or": result.succeeded}.get(node.kind, [])
            states = next_states or states  # Apparently unreachable commands are checked too.
        succeeded = results[-1].succeeded + (short_circuited if node.kind == "or" else [])
        failed = results[-1].failed + (short_circuited if node.kind == "and" else [])
        return ExitStates(succeeded, failed, merge_results(results[1:]).output)

    def _evaluate_if_clause(
        self, children: list[Node], state: ShellState, stdin: Value
    ) -> ExitStates:
        states, results = [state], []
        for condition, body in zip(children[::2], children[1::2], strict=False):
            condition_result = self.evaluate_node(condition, states, stdin)
            results.append(self.evaluate_node(body, condition_result.succeeded or states, stdin))
            states = condition_result.failed or states
        has_else = len(children) % 2
        results.append(
            self.evaluate_node(children[-1], states, stdin) if has_else else ExitStates(states, [])
        )
        # The extra empty result makes the merged output unknown, since a condition may print.
        return merge_results([*results, ExitStates([], [])])

    def _evaluate_loop(self, node: Node, state: ShellState, stdin: Value) -> ExitStates:
        items = [item for word in node.words for item in self._expand_arguments(word, state)]
        # A substituted "0" represents any number of literal words, such as commit ids.
        is_substituted = any(part.kind != "text" for word in node.words for part in word)
        has_placeholder = is_substituted and Value("0") in items
        if node.kind == "for" and all(item.is_known for item in items) and not has_placeholder:
            return self._evaluate_iterations(node, items, state, stdin, is_bounded=True)
        with self._visitor.mark_repeated_operations():
            return self._evaluate_iterations(node, items, state, stdin, is_bounded=False)

    def _evaluate_iterations(
        self, node: Node, items: list[Value], state: ShellState, stdin: Value, *, is_bounded: bool
    ) -> ExitStates:
        # An unbounded loop is evaluated twice, and must then have reached a fixed point.
        passes = [items or [Value()]] * (1 if is_bounded else 2)
        states, visited_states, outputs, outer_exit_count = (
            [state],
            [],
            [],
            len(self._loop_exit_states),
        )
        for pass_items in passes:
            previous_states = states
            for item in pass_items:
                if node.name:
                    self._visitor.check_assignment(node.name, item)
                    states = [
                        loop_state.assign_variable(node.name, item._replace(may_split=False))
                        for loop_state in states
                    ]
                for child in node.children:
                    result = self.evaluate_node(child, states, stdin)
                    states = (
                        deduplicate_states(
                            result.states + self._loop_exit_states[outer_exit_count:]
                        )
                        or states
                    )
                    del self._loop_exit_states[outer_exit_count:]
                    outputs.append(ExitStates([], [], result.output))
                    visited_states += states  # The loop may exit in any iteration.
        if not is_bounded and not set(states) <= set(previous_states):
            self._visitor.add_escalation_reason(
                "its loop changes the working directory or a variable in every iteration"
            )
        final_states = deduplicate_states(
            [
                loop_state.assign_variable(node.name, Value()) if node.name else loop_state
                for loop_state in visited_states
            ]
        )
        final_states += [] if is_bounded and items else [state]
        return ExitStates(final_states, final_states, merge_results(outputs).output)

    def _evaluate_command(self, node: Node, state: ShellState, stdin: Value) -> ExitStates:
        argv = [argument for word in node.words for argument in self._expand_arguments(word, state)]
        assigned_state = state
        for name, word in node.assignments:
            value = self._expand_without_splitting(word, assigned_state)
            value = Value() if name.endswith("+") else value
            if name != "IFS" or argv[:1] != [Value("read")]:
                self._visitor.check_assignment(
                    name.rstrip("+"), value, state.directory if argv else None
                )
            assigned_state = assigned_state.assign_variable(name.rstrip("+"), value)
        if not argv:
            return ExitStates([assigned_state], [assigned_state])
        output = self._visitor.check_command(argv, state.directory, stdin)
        output = output._replace(is_downloaded=output.is_downloaded or stdin.is_downloaded)
        name, operands = argv[0].text, [word for word in argv[1:] if word.text[:1] != "-"]
        if name in ("cd", "pushd"):
            return self._evaluate_directory_change(argv, operands, state)
        if name == "popd":  # Only the most recent directory change is tracked.
            return self._evaluate_directory_change(
                argv, [state.get_variable(_POPD_TARGET), *argv[1:]], state
            )
        if name in ("break", "continue"):
            self._loop_exit_states.append(state)
        if name in (*_DECLARATION_BUILTINS, "read", "unset"):
            state = self._evaluate_variable_builtin(argv, operands, state, stdin)
        return ExitStates([state], [state], output)

    def _evaluate_variable_builtin(
        self, argv: list[Value], operands: list[Value], state: ShellState, stdin: Value
    ) -> ShellState:
        """Return the state after a builtin that sets or unsets its `operands`."""
        name = argv[0].text
        if name == "readonly" and operands:
            self._visitor.add_escalation_reason(
                "it makes a variable read-only, so a later assignment may fail"
            )
        if name == "read" and any(word.text[:1] == "-" and "a" in word.text[:-1] for word in argv):
            self._visitor.add_escalation_reason("it names a variable inside an option")
        for operand in operands:
            variable, equals, text = operand.text.partition("=")
            if equals or name not in _DECLARATION_BUILTINS:
                reads_one_variable = name == "read" and len(operands) == 1
                value = (
                    Value(text)
                    if equals
                    else Value(name_scopes=stdin.name_scopes if reads_one_variable else ())
                )
                self._visitor.check_assignment(variable, value, state.directory)
                # Outside a function, `local` fails and the variable keeps its value.
                state = state.assign_variable(variable, Value() if name == "local" else value)
        return state

    def _evaluate_directory_change(
        self, argv: list[Value], operands: list[Value], state: ShellState
    ) -> ExitStates:
        previous_directory = state.get_variable("OLDPWD")
        uses_previous = argv[-1].text == "-"
        target = (
            operands[0]
            if operands
            else previous_directory
            if uses_previous
            else state.get_variable("HOME")
        )
        if not target.is_known or operands[1:] or (argv[0].text == "pushd" and len(argv) != 2):
            self._visitor.add_escalation_reason(
                "it changes to a directory that is unknown until run time"
            )
            return ExitStates([state], [state])
        self._visitor.check_file_access("list", target, state.directory)
        path = os.path.join(state.directory, target.text)
        # `cd` resolves `link/..` lexically, and `cd -P` resolves it physically.
        directories = [os.path.normpath(path)] + [os.path.realpath(path)] * (".." in target.text)
        new_state = state.assign_variable("OLDPWD", Value(state.directory))
        new_state = new_state.assign_variable(
            _POPD_TARGET, Value(state.directory if argv[0].text == "pushd" else UNKNOWN)
        )
        new_state = new_state._replace(
            variables=tuple(pair for pair in new_state.variables if pair[0] != "PWD")
        )
        may_fail = not (os.path.isdir(path) and os.access(path, os.X_OK))
        return ExitStates(
            [new_state._replace(directory=directory) for directory in directories],
            [state] * may_fail,
            Value(""),
        )

    def _evaluate_redirect(self, redirect: Redirect, state: ShellState, stdin: Value) -> Value:
        """Check `redirect`, and return the resulting standard input."""
        operator = redirect.operator
        if operator.startswith("<<"):
            return self._expand_without_splitting(redirect.word, state)
        for path in self._expand_arguments(redirect.word, state):
            if not (operator.endswith("&") and (path.text.isdigit() or path.text == "-")):
                verb = "write" if ">" in operator else "read"
                scopes = path.name_scopes if verb == "read" and not path.is_known else ()
                self._visitor.check_file_access(
                    verb, path._replace(name_scopes=scopes), state.directory
                )
            if "<" in operator:
                is_pipe = path.text.startswith("/dev/fd/")
                stdin = Value(
                    name_scopes=path.name_scopes if is_pipe else (),
                    is_downloaded=path.is_downloaded,
                )
        return stdin

    def _expand_arguments(self, word: Word, state: ShellState) -> list[Value]:
        """Expand `word`, and count the result against MAX_ARGUMENTS."""
        arguments = self._expand_word(word, state)
        self._argument_count += len(arguments)
        if self._argument_count > MAX_ARGUMENTS:
            raise DocumentError(f"The command expands to more than {MAX_ARGUMENTS:,} arguments")
        return arguments

    def _expand_parts(self, word: Word, state: ShellState) -> list[tuple[WordPart, Value]]:
        parts = [(part, self._evaluate_part(part, state)) for part in word]
        self._expanded_length += sum(len(value.text) for _, value in parts)
        if self._expanded_length > MAX_EXPANDED_LENGTH:
            limit = f"{MAX_EXPANDED_LENGTH:,} characters"
            raise DocumentError(f"The command expands to more than {limit}")
        return parts

    def _expand_word(self, word: Word, state: ShellState) -> list[Value]:
        parts = self._expand_parts(word, state)
        nonempty_parts = [(part, value) for part, value in parts if value.text]
        may_split = any(not (part.is_quoted or value.is_known) for part, value in nonempty_parts)
        if len(nonempty_parts) == 1 and (
            nonempty_parts[0][1].name_scopes or nonempty_parts[0][0].kind == "pipe"
        ):
            return [nonempty_parts[0][1]._replace(may_split=may_split)]
        text = "".join(_mask_metacharacters(part, value) for part, value in parts)
        if any(part.is_quoted for part in word) and not text:
            return [Value("")]
        is_downloaded = any(value.is_downloaded for _, value in nonempty_parts)
        glob = next((value.glob for _, value in nonempty_parts if value.glob), "")
        return [
            Value(field.text, may_split, field.glob or glob, (), is_downloaded)
            for field in expansion.expand_word(text, state.directory)
        ]

    def _expand_without_splitting(self, word: Word, state: ShellState) -> Value:
        """Expand `word` without field splitting or globbing, as in an assignment."""
        parts = self._expand_parts(word, state)
        nonempty_values = [value for _, value in parts if value.text]
        if len(nonempty_values) == 1 and nonempty_values[0].name_scopes:
            return nonempty_values[0]
        text = expansion.expand_tilde(
            "".join(_mask_metacharacters(part, value) for part, value in parts)
        )
        return Value(
            text.translate(UNMASK_TABLE),
            is_downloaded=any(value.is_downloaded for value in nonempty_values),
        )

    def _evaluate_part(self, part: WordPart, state: ShellState) -> Value:
        if part.kind == "text":
            return Value(part.text)
        results = [self.evaluate_node(node, [state], Value()) for node in part.substitutions]
        output = merge_results(results).output
        match part.kind:
            case "output":
                return output._replace(text=output.text.rstrip("\n"))
            case "pipe":
                return output._replace(text="/dev/fd/63")
            case "arithmetic":
                # Bash evaluates a variable's text as an expression, which can run a command.
                names = re.findall(r"[A-Za-z_]\w*", re.sub(r"\$\([\w +%-]*\)", " ", part.text))
                terms = [*map(state.get_variable, names), *(result.output for result in results)]
                if all(term.text.isdigit() for term in terms):
                    return Value("0")
            case "variable" | "derived":
                value = state.get_variable(part.text)
                if part.text not in dict(state.variables):
                    self._visitor.check_environment_read(part.text)
                if part.kind == "variable" or (part.text in NUMERIC_VARIABLES):
                    return value
                is_resolved = expansion.is_resolved_value(value)
                text = (
                    expansion.apply_trim_pattern(value.text, part.modifier)
                    if is_resolved
                    else UNKNOWN
                )
                return Value(text, is_downloaded=value.is_downloaded or output.is_downloaded)
        self._visitor.add_escalation_reason(
            "it has an expansion that may set a variable or run a command"
        )
        return Value()


def _mask_metacharacters(part: WordPart, value: Value) -> str:
    """Return the text of `value`, masking the metacharacters that are inactive in `part`."""
    if part.is_quoted:
        return value.text.translate(MASK_ALL)
    return value.text if part.kind == "text" else value.text.translate(MASK_BRACES)
