"""Derives a shell command line's process, file and network operations."""

from __future__ import annotations

import os
import re
from contextlib import AbstractContextManager, suppress
from functools import cached_property

from ..credentials import scanner as credentials
from ..errors import DocumentError
from ..policy.path_resolver import convert_path_to_target
from ..strict_json import encode_canonical_json
from .analysis_result import format_permit_hint
from .programs import catalog, custom_parsers, effects, variables
from .programs.argument_parser import Invocation
from .programs.argument_roles import ArgumentRoleChecker
from .programs.targets import TargetChecker, normalize_task_name
from .shell.expansion import UNKNOWN, Value
from .shell.interpreter import AbstractInterpreter
from .shell.nodes import Node, ShellError, get_literal_text
from .shell.parser import parse_command_line
from .shell.state import ShellState

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .analysis_result import AnalysisResult
    from .files.analyzer import FileAnalyzer
    from .programs.git_scope import GitScope

DOWNLOADED_CODE = "sh/downloaded-code/"
MAX_WRAPPER_DEPTH = 16  # Maximum nesting of commands that run other commands, such as `xargs`.
_SYSTEM_BIN_DIRECTORIES = ("/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin")
_PROJECT_BIN_DIRECTORIES = (".venv/bin", "venv/bin", "env/bin", "node_modules/.bin", "venv/Scripts")
_SUBSCRIPT_BUILTINS = ("test", "[", "[[", "read", "printf", "unset", "declare", "typeset")
_STATE_BUILTINS = ("cd", "pushd", "popd", "export", "read", "unset", "local", "readonly")


class CommandAnalyzer:
    """The interpreter's CommandVisitor: adds each command's operations to `analysis`."""

    def __init__(self, analysis: AnalysisResult, file_analyzer: FileAnalyzer) -> None:
        self._file_analyzer = file_analyzer
        self._analysis = analysis
        self._target_checker = TargetChecker(analysis)
        self._interpreter = AbstractInterpreter(self)
        self._wrapper_depth = 0

    @cached_property
    def _git_scope(self) -> GitScope:
        from .programs.git_scope import GitScope

        return GitScope(self._file_analyzer, self._analysis)

    def analyze_line(self, text: str, directory: str) -> None:
        """Analyze the command line `text`, which starts in `directory`."""
        tree = self._evaluate_script(text, directory)
        if not _is_single_literal_command(tree):
            self._analysis.add_restricted_operation("process", "run", "sh/")
        # A line of only exempt builtins adds no operation, but a decision needs at least one.
        if not self._analysis.operations:
            self._analysis.add_operation("process", "run", "true/" if tree else "sh/")

    def _evaluate_script(self, text: str, directory: str) -> Node | None:
        """Parse and evaluate `text`. Return its syntax tree, or None after a syntax error."""
        try:
            tree = parse_command_line(text)
        except ShellError as error:
            self.add_escalation_reason(f"invalid or unsupported shell syntax ({error})")
            self._scan_unparseable_script(text, directory)
            return None
        self._interpreter.evaluate_node(tree, [ShellState(directory)], Value())
        return tree

    def _scan_unparseable_script(self, text: str, directory: str) -> None:
        """Apply restrictions to fragments of `text`, so a syntax error cannot weaken a deny."""
        for fragment in re.split(r"[;\n(){}`]|\b(?:then|do|else)\b", text):
            for candidate in (fragment, re.sub(r"""["'$]|^[\s&|]+|[\s&|<>]+$|<<""", " ", fragment)):
                with suppress(ShellError), self._analysis.keep_only_restrictions():
                    self._interpreter.evaluate_node(
                        parse_command_line(candidate), [ShellState(directory)], Value()
                    )
                    break

    def check_assignment(self, name: str, value: Value, directory: str | None = None) -> None:
        """Check an assignment. With `directory`, also check `value` as paths relative to it."""
        if reason := variables.check_variable_assignment(name, value):
            self.add_escalation_reason(reason)
        if directory and value.is_known and "://" not in value.text:
            for path in value.text.split(":"):
                self._file_analyzer.check_possible_path(
                    path, directory, may_write=False, escalate_only=True
                )

    def check_file_access(self, verb: str, path: Value, directory: str) -> None:
        """Check a path that the shell itself accesses, as in a redirection or `cd`."""
        self._file_analyzer.check_named_path(verb, path, directory)

    def add_escalation_reason(self, reason: str, hint: str = "") -> None:
        """Record `reason` to escalate, with an optional `hint` on how to avoid it."""
        self._analysis.add_escalation_reason(reason, hint)

    def mark_repeated_operations(self) -> AbstractContextManager[None]:
        """Return a context whose commands may run any number of times."""
        return self._analysis.mark_repeated_operations()

    def check_environment_read(self, name: str) -> None:
        """Escalate if the environment variable `name` may contain a secret."""
        if variables.is_secret_variable(name):
            self.add_escalation_reason("it reads a variable that may contain a secret")

    def check_command(
        self, argv: list[Value], directory: str, stdin: Value, *, has_trusted_wrapper: bool = False
    ) -> Value:
        """Check a simple command, and return its abstract output.

        `has_trusted_wrapper` means that a permitted runner, such as `uv run`, starts it.
        """
        if self._wrapper_depth >= MAX_WRAPPER_DEPTH:
            raise DocumentError(
                f"Command wrappers are nested more than {MAX_WRAPPER_DEPTH} levels deep"
            )
        self._wrapper_depth += 1
        try:
            return self._check_invocation(argv, directory, stdin, has_trusted_wrapper)
        finally:
            self._wrapper_depth -= 1

    def _check_invocation(
        self, argv: list[Value], directory: str, stdin: Value, has_trusted_wrapper: bool
    ) -> Value:
        self._analysis.command_descriptions.append(
            " ".join(word.text.replace(UNKNOWN, "…") for word in argv)
        )
        name, is_local = self._resolve_program(argv[0], directory)
        invocation = Invocation(name, argv[1:])
        if invocation.entry.get("special") == "find":
            find_output, exec_commands = custom_parsers.parse_find_command(invocation, directory)
        else:
            custom_parsers.apply_custom_parser(invocation, directory, stdin)
            find_output, exec_commands = Value(), []
        role_checker = ArgumentRoleChecker(
            invocation, self._file_analyzer, self._analysis, directory
        )
        for setting in invocation.get_role_values("setting"):
            if not variables.is_harmless_git_setting(setting.text):
                self._require_exact_permit(
                    invocation.canonical_names[:1],
                    "-c",
                    "it changes a setting that can run a command",
                )
        # A local script, code on stdin and an opaque option are each permitted by a separate
        # target, so the program's target needs no permit.
        needs_exact_permit = (
            is_local or effects.is_stdin_executed(invocation) or invocation.list_opaque_options()
        )
        # A runner such as `npx` may download the program, whatever its arguments.
        is_help = self._wrapper_depth == 1 and self._target_checker.check_help_request(invocation)
        is_exempt = (
            is_help
            or effects.is_exempt_command(invocation)
            or needs_exact_permit
            or (has_trusted_wrapper and invocation.entry.get("tool"))
        )
        tasks = self._collect_tasks(invocation, role_checker.directory)
        with self._analysis.use_parameters(access=invocation.entry.get("access", "")):
            is_permitted = self._target_checker.check_invocation(
                invocation, tasks, needs_permit=not is_exempt
            )
        if not effects.is_exempt_command(invocation):
            self._file_analyzer.check_working_directory(role_checker.directory)
        scopes = role_checker.check_arguments()
        if invocation.canonical_names[0] == "git":
            self._git_scope.check_command(invocation, role_checker.directory)
        if effects.is_operator_command(invocation):
            self._analysis.set_denial_reason("that command is for the operator, not for the agent")
        if not is_help:
            self._check_side_effects(invocation)
        self._check_executed_code(invocation, role_checker.directory, stdin)
        for reason in invocation.escalation_reasons:
            self.add_escalation_reason(reason)
        with self.mark_repeated_operations():
            outputs = [
                self._check_wrapped_command(command, role_checker.directory, Value(), False)
                for command in exec_commands
            ]
        if invocation.inner_argv:
            is_trusted_wrapper = is_permitted and bool(invocation.entry.get("vouches"))
            if invocation.entry.get("special") != "xargs":
                return self._check_wrapped_command(
                    invocation.inner_argv, role_checker.directory, stdin, is_trusted_wrapper
                )
            with self.mark_repeated_operations():
                return self._check_wrapped_command(
                    invocation.inner_argv, role_checker.directory, Value(), is_trusted_wrapper
                )
        if find_output.name_scopes and not outputs and not invocation.options & {"-printf", "-ls"}:
            return find_output
        return effects.infer_output(invocation, role_checker.directory, stdin, scopes)

    def _resolve_program(self, word: Value, directory: str) -> tuple[str, bool]:
        """Return the program's name, and whether it is a local file that needs a permit by path."""
        text = word.text
        if word.is_downloaded:
            self._add_downloaded_code_operation()
        parent, name = os.path.split(text)
        if catalog.find_program(text)[1] is not catalog.UNKNOWN_PROGRAM:
            return text, False
        if not word.is_known or not re.fullmatch(r"[\w+@-][\w.+@:-]*", name):
            self.add_escalation_reason("its program name is not a literal word")
            return (name if UNKNOWN not in name and name.isalnum() else "sh"), False
        if not parent:
            return name, False
        parent = os.path.abspath(os.path.join(directory, parent))
        if parent.endswith(tuple(os.sep + suffix for suffix in _PROJECT_BIN_DIRECTORIES)):
            self._file_analyzer.check_path("list", parent)
        elif parent not in (*_SYSTEM_BIN_DIRECTORIES, *os.get_exec_path()):
            self._check_local_program(os.path.join(directory, text))
            return name, True
        return name, False

    def _check_local_program(self, path: str) -> None:
        target = convert_path_to_target(os.path.realpath(path)).rstrip("/") + "/"
        self._analysis.add_operation("process", "run", target)
        self._file_analyzer.check_path("read", path, needs_permit=False)
        if (clause := self._analysis.find_clause("process", "run", target)) and not clause.prefixes:
            self.add_escalation_reason(
                "it names its program by a path", format_permit_hint("process", "run", target)
            )

    def _collect_tasks(self, invocation: Invocation, directory: str) -> list[str]:
        """Return the normalized names of the scripts or make targets that the command runs."""
        tasks = []
        for task in invocation.get_role_values("task"):
            name, equals, text = task.text.partition("=")
            if equals:
                self.check_assignment(name, Value(text), directory)
            elif not task.text.isdigit():
                tasks.append(normalize_task_name(task.text))
        if tasks and 0 in invocation.ambiguous_operands and len(invocation.operands) > len(tasks):
            self.add_escalation_reason("it has an option that may hide which script runs")
        for script in (
            invocation.get_role_values("script")
            if invocation.entry.get("interprets") == "other"
            else ()
        ):
            path = os.path.normpath(script.text)
            if (
                script.is_known
                and path[0] not in "./"
                and os.path.isfile(os.path.join(directory, path))
            ):
                tasks.append(path)
        return tasks

    def _check_side_effects(self, invocation: Invocation) -> None:
        if invocation.entry.get("installs"):
            variants = [
                ("install", "/".join(path) + "/")
                for path in (invocation.canonical_names, invocation.raw_names)
            ]
            self._analysis.add_operation_variants("package", variants)
        for option in invocation.list_opaque_options():
            self._require_exact_permit(
                invocation.canonical_names,
                option,
                f"{option} can run any program or access any file",
            )
        if invocation.entry.get("inline"):
            self._require_exact_permit(
                invocation.canonical_names, "", "it runs a command from its arguments"
            )
        texts = [word.text for word in invocation.arguments]
        if invocation.canonical_names[0] in _SUBSCRIPT_BUILTINS and any(
            map(_has_subscript_substitution, texts)
        ):
            self.add_escalation_reason("the shell may run a command in an array's subscript")
        document = [" ".join([invocation.raw_names[0], *texts]).replace(UNKNOWN, "$VARIABLE")]
        if invocation.entry.get("open") and credentials.find_credential_problems(
            document, encode_canonical_json(document)
        ):
            self._analysis.set_denial_reason("its command line contains a credential")
        if invocation.entry.get("open") or invocation.list_opaque_options():
            words = {
                os.path.basename(word)
                for text in texts
                for word in re.split(r"[\s=;]+", text.lower())
            }
            for prefix in self._target_checker.find_mentioned_targets(words):
                if clause := self._analysis.find_restriction("process", "run", prefix):
                    self.add_escalation_reason(
                        f"it may run a command under clause {clause.quoted_id}"
                    )

    def _require_exact_permit(self, names: list[str], option: str, reason: str) -> None:
        """Add the target `names` plus `option`, which only a clause that lists it can permit."""
        self._analysis.add_exact_operation(
            "run", "/".join([*names, option]).rstrip("/") + "/", reason
        )

    def _check_executed_code(self, invocation: Invocation, directory: str, stdin: Value) -> None:
        """Check code that the command receives in an argument, a file or standard input."""
        language, scripts = invocation.entry.get("interprets"), invocation.get_role_values("script")
        sources = invocation.get_role_values("shell", "code", "script")
        if effects.is_stdin_executed(invocation):
            self._require_exact_permit(
                invocation.canonical_names, "-", "it runs code from its standard input"
            )
            sources = [stdin]
            if language == "shell" and stdin.is_known:
                self._check_nested_script(stdin.text, directory)
        elif language == "shell" and scripts:
            path = scripts[0]._replace(text=os.path.join(os.curdir, scripts[0].text))
            if path.is_known and not path.text.startswith("/dev/fd/"):
                self._check_local_program(os.path.join(directory, path.text))
            else:
                self.add_escalation_reason("it runs a script that is unknown until run time")
            if invocation.canonical_names == ["source"]:
                self.add_escalation_reason(
                    "a sourced script can change the working directory and any variable"
                )
        elif invocation.entry.get("special") == "apply_patch":
            if (patch := [*invocation.operands, stdin][0]).is_known:
                self._file_analyzer.check_patch(patch.text, directory)
            else:
                self.add_escalation_reason("its patch is unknown until run time")
        if any(source.is_downloaded for source in sources):
            self._add_downloaded_code_operation()
        if shell_arguments := invocation.get_role_values("shell"):
            self._check_nested_script(
                " ".join(argument.text for argument in shell_arguments), directory
            )

    def _check_nested_script(self, text: str, directory: str) -> None:
        self._analysis.add_restricted_operation("process", "run", "sh/")
        self._evaluate_script(text, directory)

    def _add_downloaded_code_operation(self) -> None:
        self._analysis.add_exact_operation("run", DOWNLOADED_CODE, "it runs code that it downloads")

    def _check_wrapped_command(
        self, argv: list[Value], directory: str, stdin: Value, has_trusted_wrapper: bool
    ) -> Value:
        """Check the leading `NAME=value` arguments of `argv`, and then the command after them."""
        argv = argv[::-1]
        while argv and "=" in argv[-1].text:
            name, _, text = argv.pop().text.partition("=")
            self.check_assignment(name, Value(text), directory)
        if not argv:
            self.add_escalation_reason("it may print the environment")
            return Value()
        if argv[-1].text in _STATE_BUILTINS:
            self.add_escalation_reason(
                "it may change the working directory or a variable through another command"
            )
        return self.check_command(
            argv[::-1], directory, stdin, has_trusted_wrapper=has_trusted_wrapper
        )


def _has_subscript_substitution(text: str) -> bool:
    return "[" in text and ("$(" in text or "`" in text)


def _is_single_literal_command(tree: Node | None) -> bool:
    """Return whether `tree` is one simple command without expansions or redirections."""
    if not tree or tree.kind != "command" or tree.redirects:
        return False
    words = tree.words + [word for _, word in tree.assignments]
    unquoted_text = "".join(part.text for word in words for part in word if not part.is_quoted)
    return all(get_literal_text(word) is not None for word in words) and not set(
        unquoted_text
    ) & set("*?[{~")
