"""The `review` command: list the passages that need review, and record decisions."""

import json
import os
import sys
from argparse import Namespace
from getpass import getuser
from pathlib import Path

from factsite.cli.diagnostics_output import format_count
from factsite.cli.review_output import ReviewFormatter
from factsite.core.diagnostics import escape_terminal_text, format_command, format_suggestion
from factsite.facts.conditions import ConditionError, parse_change
from factsite.review.ledger import PassageKey
from factsite.review.queue import QueueItem, ReviewQueue
from factsite.review.status import Review


class _UsageError(Exception):
    """An invalid argument. The message says what is wrong and how to fix it."""


def run_review_command(args: Namespace, root: Path, review: Review) -> int:
    """Run `review`. Return 1 if any passage needs review, 2 for a usage error, and else 0."""
    is_terminal = sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()
    has_decision_options = args.accept or args.accept_all or args.withdraw or args.prune
    try:
        scenarios, scenario_numbers = _select_scenarios(args, review)
        prefixes = [_resolve_prefix(path, root, review, args.prune) for path in args.paths]
        args.paths = prefixes or [""]
        queue = ReviewQueue(
            review, scenarios, scenario_numbers, include_hidden=args.rehearsed == []
        )
        _apply_decision_options(args, queue)
    except _UsageError as error:
        print(escape_terminal_text(str(error)), file=sys.stderr)
        return 2
    is_interactive = is_terminal and args.format == "text" and not has_decision_options
    if is_interactive:
        _prompt_for_decisions(queue, _select_items(args, queue))
    saved_count, pruned_count = queue.save_decisions(
        root, args.by or (getuser() if has_decision_options or is_interactive else "")
    )
    if saved_count:
        queue = ReviewQueue(
            review, scenarios, scenario_numbers, include_hidden=args.rehearsed == []
        )
    open_items, formatter = _select_items(args, queue), ReviewFormatter(queue)
    if args.format == "json":
        print(json.dumps({"passages": list(map(formatter.serialize_item, open_items))}, indent=2))
    elif not (is_interactive or args.accept or args.withdraw):
        for line in formatter.format_page_groups(open_items):
            print(line)
    summary = _format_summary(
        saved_count,
        pruned_count,
        open_items,
        0 if scenario_numbers != [0] else review.count_scenario_backlog(),
    )
    print(summary, file=sys.stderr if args.format == "json" else None)
    return int(bool(open_items))


def _select_scenarios(args: Namespace, review: Review) -> tuple[list[dict[str, str]], list[int]]:
    """Return all scenarios (current, declared, then any from `--if`) and the selected numbers."""
    facts, changes = review.facts, dict[str, str]()
    has_scenario_options = (
        args.changes or args.any is not None or args.rehearsed is not None or args.as_before
    )
    if args.accept_all and has_scenario_options:
        raise _UsageError(
            "--accept-all covers only the current facts. For other scenarios, pass --accept ID."
        )
    if not args.accept and (args.any is not None or args.as_before):
        raise _UsageError("--any and --as-before need --accept ID.")
    if args.changes and args.rehearsed is not None:
        raise _UsageError("Give either --if or --rehearsed.")
    for assignment in args.changes:
        try:
            path, value = parse_change(assignment)
        except ConditionError as error:
            raise _UsageError(error) from None
        if error_message := facts.check_value(path, value):
            raise _UsageError(error_message)
        if changes.setdefault(path, value) != value:
            raise _UsageError(f"--if sets `{path}` more than once. Accept once for each value.")
    # With --any, the other facts can take whatever values the rules require.
    if args.any is None:
        for when, required, reason in facts.find_violated_rules(changes):
            hint = f"While `{when}`, the facts need `{required}`. Add an --if for that."
            raise _UsageError(f"{reason} {hint}")
    for path in args.any or ():
        if path not in facts.settings:
            raise _UsageError(facts.describe_unsettable_path(path))
    scenarios = [{}, *facts.scenarios]
    if args.rehearsed is None:
        scenarios += [] if changes in scenarios else [changes]
        return scenarios, [scenarios.index(changes)]
    if not all(0 <= number < len(scenarios) for number in args.rehearsed):
        raise _UsageError(f"Scenarios are numbered from 0 (today) to {len(scenarios) - 1}.")
    return scenarios, args.rehearsed or list(range(len(scenarios)))


def _resolve_prefix(path: str, root: Path, review: Review, include_absent: bool) -> str:
    """Convert an `--in` path to a prefix of source paths. Raise _UsageError if none match."""
    files = {passage.file for passage in review.passages.values()}
    if include_absent:
        files.update(*map(review.ledger.get_files, review.ledger.records))
    prefix = path.removeprefix("./")
    if any(file.startswith(prefix) for file in files):
        return prefix
    for candidate in ((root / path).resolve(), Path(path).resolve()):
        if candidate.is_relative_to(root) and os.path.exists(candidate):
            return "" if candidate == root else candidate.relative_to(root).as_posix()
    raise _UsageError(
        f"--in {path} matches no source under {root}.{format_suggestion(prefix, files)}"
    )


def _select_items(args: Namespace, queue: ReviewQueue) -> list[QueueItem]:
    prefixes = tuple(args.paths)
    return [item for item in queue.items if item.pending_review.passage.file.startswith(prefixes)]


def _apply_decision_options(args: Namespace, queue: ReviewQueue) -> None:
    """Buffer `--prune`, `--withdraw`, `--accept-all` and `--accept` in `queue`."""
    review = queue.review
    keys_by_id: dict[str, PassageKey] = {passage_id: key for key, passage_id in review.ids.items()}
    if unknown_ids := [
        passage_id for passage_id in (*args.accept, *args.withdraw) if passage_id not in keys_by_id
    ]:
        hint = (
            format_suggestion(unknown_ids[0], keys_by_id)
            or " It may have been edited; list them again."
        )
        raise _UsageError(
            f"No passage has the id {', '.join(unknown_ids)}.{hint} Nothing was recorded."
        )
    if args.prune:
        queue.prune_records(tuple(args.paths))
    for passage_id in args.withdraw:
        queue.withdraw_passage(keys_by_id[passage_id])
    for item in _select_items(args, queue) if args.accept_all else ():
        if item.is_routine:
            queue.accept_passage(item.pending_review.key, [0])
    for passage_id in args.accept:
        any_value_paths = queue.changeable_facts if args.any == [] else args.any or ()
        queue.accept_passage(
            keys_by_id[passage_id],
            queue.scenario_numbers,
            any_value_paths,
            as_before=args.as_before,
        )


def _format_summary(
    saved_count: int, pruned_count: int, open_items: list[QueueItem], backlog_count: int
) -> str:
    parts = [f"Saved {format_count(saved_count, 'review record')}."] if saved_count else []
    if pruned_count:
        parts.append(
            f"Dropped {format_count(pruned_count, 'passage')} that the sources no longer have."
        )
    if open_items:
        suspect_count = sum(bool(item.pending_review.contradicted_facts) for item in open_items)
        parts.append(
            f"{format_count(len(open_items), 'passage')} open, {suspect_count:,} of them suspect."
        )
        parts.append(f"Correct each, or read it and run `{format_command('review --accept ID')}`.")
    else:
        parts.append("Nothing needs review.")
    if backlog_count:
        parts.append(
            f"For other scenarios, --rehearsed lists {format_count(backlog_count, 'passage')}."
        )
    return " ".join(parts)


def _prompt_for_decisions(queue: ReviewQueue, items: list[QueueItem]) -> None:
    """Prompt for each of `items`. Quitting, EOF and Ctrl-C all keep the decisions made so far."""
    formatter = ReviewFormatter(queue)
    if items:
        print(*formatter.format_legend(range(len(queue.scenarios))), sep="\n")
    for position, item in enumerate(items, start=1):
        print("", *formatter.format_item(item), sep="\n")
        choices = _list_choices(queue, item)
        question = "Does it say the same?" if item.pending_review.key.source else "Is it true?"
        while True:
            try:
                answer = input(f"{position}/{len(items)} {question} {' / '.join(choices)}: ")
            except EOFError, KeyboardInterrupt:
                return
            if (answer := answer.strip().lower()) in ("q", "quit"):
                return
            if _apply_answer(queue, item, answer, choices):
                break


def _list_choices(queue: ReviewQueue, item: QueueItem) -> list[str]:
    default_number = min(item.pending_by_scenario, default=0)
    if item.pending_review.key.source:
        return ["[y]es", "[n]o", "[q]uit"]
    return [
        f"[y]es {f'in scenario {default_number}' if default_number else 'today'}",
        "for [a]ny value",
        *(["all [r]ehearsed", "scenarios, as 0 1"] if len(queue.scenarios) > 1 else []),
        *(["as [b]efore"] if item.replaced_key else []),
        "[n]o",
        "[q]uit",
    ]


def _apply_answer(queue: ReviewQueue, item: QueueItem, answer: str, choices: list[str]) -> bool:
    """Buffer the decision that `answer` selects. Return False if it is not one of `choices`."""
    key, default_numbers = item.pending_review.key, [min(item.pending_by_scenario, default=0)]
    all_numbers, tokens = list(range(len(queue.scenarios))), answer.replace(",", " ").split()
    if tokens and set(tokens) <= set(map(str, all_numbers)):
        queue.accept_passage(key, list(map(int, tokens)))
    elif not answer or f"[{answer[0]}]" not in "".join(choices).replace("[q]", ""):
        return False
    elif answer[0] != "n":
        any_value_paths = queue.changeable_facts if answer[0] == "a" else ()
        queue.accept_passage(
            key,
            all_numbers if answer[0] == "r" else default_numbers,
            any_value_paths,
            as_before=answer[0] == "b",
        )
    return True
