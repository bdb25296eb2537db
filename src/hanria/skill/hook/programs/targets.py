"""Builds a command's targets from its program, subcommands and the mandate's prefixes.

Targets are logged, so they omit all other arguments, which may contain credentials.
"""

from __future__ import annotations

import re

from ...constants import Outcome
from ...normalization import split_target_lenient
from .catalog import UNKNOWN_PROGRAM
from .narrow_targets import accepts_any_action, build_narrow_target, list_leading_operands

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ..analysis_result import AnalysisResult
    from .argument_parser import Invocation

_STANDALONE_OPTIONS = ("--version", "--help")  # Permitted only on a command without operands.


class TargetChecker:
    """Matches commands against the mandate's `process` clauses."""

    def __init__(self, analysis: AnalysisResult) -> None:
        self._analysis = analysis
        self._permit_prefixes: list[str] = []
        self._prefixes_with_names: set[str] = set()
        self._restrictions: list[tuple[str, list[str]]] = []
        for clause in analysis.mandate.clauses:
            if "process" not in clause.kinds:
                continue
            if clause.effect == Outcome.PERMIT:
                self._permit_prefixes += clause.prefixes
                self._prefixes_with_names.update(clause.prefixes if clause.target_names else ())
            else:
                self._restrictions += [
                    (prefix, split_target_lenient(prefix)[1:] or [""]) for prefix in clause.prefixes
                ]

    def check_invocation(
        self, invocation: Invocation, tasks: list[str], *, needs_permit: bool
    ) -> bool:
        """Add the command's operations, one for each task. Return whether all are permitted."""
        analysis = self._analysis
        for prefix, (program, *segments) in self._restrictions:
            if program.lower() in (
                invocation.raw_names[0].lower(),
                invocation.canonical_names[0],
            ) and _matches_restriction(invocation, segments):
                analysis.add_restricted_operation("process", "run", prefix)
        clauses = []
        task_count = len(invocation.get_role_values("task"))
        for task in tasks or [""]:
            base_targets = [
                "/".join([*path, task]).rstrip("/") + "/"
                for path in (invocation.canonical_names, invocation.raw_names)
            ]
            words = _list_target_words(invocation, task, task_count)
            candidates = [*self._find_specific_permits(invocation, task, words), *base_targets]
            if not task:
                candidates = [*self._find_named_targets(invocation), *candidates]
            if task == "other" or (not task and accepts_any_action(invocation)):
                analysis.broad_targets.update(candidates)
            clauses.append(
                analysis.add_operation_variants(
                    "process", [("run", target) for target in candidates], needs_permit
                )
            )
            if not clauses[-1]:
                narrow_targets = analysis.narrow_targets.setdefault(candidates[0], [])
                narrow_targets += [build_narrow_target(invocation, task, words)] * needs_permit
        return all(clause and clause.effect == Outcome.PERMIT for clause in clauses)

    def check_help_request(self, invocation: Invocation) -> bool:
        """Add `--help/PROGRAM/` for a permitted help request. Return whether it was added."""
        target = f"--help/{invocation.canonical_names[0]}/"
        if not (
            "--help/" in self._permit_prefixes
            and _is_help_request(invocation)
            and self._analysis.find_clause("process", "run", target)
        ):
            return False
        self._analysis.add_operation("process", "run", target)
        return True

    def find_mentioned_targets(self, words: set[str]) -> Iterator[str]:
        """Yield each restricted prefix whose segments all occur in `words`."""
        for prefix, segments in self._restrictions:
            if all(segment.lower() in words for segment in segments):
                yield prefix

    def _find_named_targets(self, invocation: Invocation) -> Iterator[str]:
        """Yield each permitted prefix plus the next word, if its `target_name` accepts the word."""
        words = [*invocation.canonical_names, *list_leading_operands(invocation)]
        for prefix in self._prefixes_with_names if invocation.entry.get("open") else ():
            index = prefix.count("/")
            if (
                len(invocation.canonical_names) <= index < len(words)
                and prefix == "/".join(words[:index]) + "/"
            ):
                target = f"{prefix}{normalize_task_name(words[index])}/"
                if self._analysis.find_clause("process", "run", target):
                    yield target

    def _find_specific_permits(
        self, invocation: Invocation, task: str, words: list[str]
    ) -> Iterator[str]:
        """Yield the permitted prefixes that also match the command's operands or options."""
        for path in {
            "/".join(invocation.canonical_names) + "/",
            "/".join(invocation.raw_names) + "/",
        }:
            full_target = path + "".join(f"{word}/" for word in words)
            for prefix in self._permit_prefixes:
                if not prefix.startswith(path) or len(prefix) <= len(path) + len(task) + 1:
                    continue
                word_prefix, dash, options = prefix.partition("/-")
                required_options = f"-{options}".split("/")[:-1] if dash else []
                is_standalone_valid = not (invocation.operands or invocation.inner_argv) or not set(
                    required_options
                ) & set(_STANDALONE_OPTIONS)
                if (
                    full_target.startswith(f"{word_prefix.rstrip('/')}/")
                    and is_standalone_valid
                    and all(map(invocation.has_option, required_options))
                ):
                    yield prefix


def _list_target_words(invocation: Invocation, task: str, task_count: int) -> list[str]:
    """Return the words that a permit may name after the command's subcommands."""
    words = list_leading_operands(invocation) if task_count <= 1 else []
    if task:
        return words if words[:1] == [task] and task_count == 1 else [task]
    return words


def _is_help_request(invocation: Invocation) -> bool:
    """Return whether a known program has only its subcommands and `--help` as arguments."""
    return (
        invocation.options == {"--help"}
        and [word.text for word in invocation.arguments] == [*invocation.raw_names[1:], "--help"]
        and invocation.entry is not UNKNOWN_PROGRAM
    )


def _matches_restriction(invocation: Invocation, segments: list[str]) -> bool:
    """Return whether the command may match a restriction's `segments`, under any alias."""
    if not all(invocation.has_option(segment) for segment in segments if segment.startswith("-")):
        return False
    required_segments = [segment.lower() for segment in segments if not segment.startswith("-")]
    words = [
        ({raw_name.lower(), canonical_name}, False)
        for raw_name, canonical_name in zip(
            invocation.raw_names, invocation.canonical_names, strict=True
        )
    ][1:]
    has_several_tasks = len(invocation.get_role_values("task")) > 1
    for index, word in enumerate(invocation.operands + invocation.inner_argv):
        may_be_skipped = index in invocation.ambiguous_operands or has_several_tasks
        components = [
            component for component in word.text.lower().split("/") if component not in ("", ".")
        ]
        words += [({component}, may_be_skipped) for component in components]
    for aliases, may_be_skipped in words:
        if required_segments and required_segments[0] in aliases:
            required_segments.pop(0)
        elif not may_be_skipped:
            break
    return not required_segments


def normalize_task_name(text: str) -> str:
    """Convert a script or make target name to one target segment, or to "other" if invalid."""
    name = text.removeprefix("./").replace("/", ":")
    return name if re.fullmatch(r"\w[\w:.@#-]{0,80}", name) and ".." not in name else "other"
