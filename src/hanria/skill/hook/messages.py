"""Messages for the user and the agent when a call is escalated or denied."""

from __future__ import annotations

import os
import shlex
import shutil
import sys

from ..constants import Outcome
from ..credentials.scanner import mask_credentials
from ..errors import quote_text
from ..policy.action import Operation
from .analysis_result import AnalysisResult, format_permit_hint, remove_url_query
from .hosts import DEFAULT_HOST
from .options import DEFAULT_MANDATE
from .permit_matches import PermitError, plan_call_permit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..guard.call import Ruling
    from .options import HookOptions
    from .tool_calls import ToolCall

_MAX_HINTS = 3
_MAX_QUOTED_LENGTH = 2000
_SHELL_ESCAPES = str.maketrans({"\\": r"\\", "'": r"\'", "\n": r"\n", "\t": r"\t"})


def format_reason(ruling: Ruling, call: ToolCall, options: HookOptions) -> str:
    """Return the deciding operation and the reason. An escalation also says how to avoid it."""
    analysis = call.analysis
    if not ruling.action or ruling.outcome == Outcome.ERROR or analysis.denial:
        return ruling.reason
    if ruling.decision.found_credential:  # The target may contain the credential.
        return ruling.reason
    redacted = Operation.from_dict(remove_url_query(ruling.action)["operation"])
    clause = analysis.mandate.find_matching_clause(Operation.from_dict(ruling.action["operation"]))
    subject = f"{redacted.verb} {redacted.target}"
    is_escalation = ruling.outcome == Outcome.ESCALATE
    reasons = list(analysis.escalation_reasons)[:1]
    sentences = [f"It isn't certain what the call does: {reason}." for reason in reasons]
    if is_escalation and not clause:  # The ruling's list of near matches is too long for a prompt.
        sentences.insert(0, f"No clause covers {subject}.")
    elif not (is_escalation and reasons and clause and clause.effect == Outcome.PERMIT):
        sentences = [f"{subject}: {ruling.reason}", ruling.clause_note or ""]
    if is_escalation:
        sentences.append(_format_permit_advice(call, options))
    return " ".join(filter(None, sentences))


def _format_permit_advice(call: ToolCall, options: HookOptions) -> str:
    """Return the command or the mandate change that would prevent this escalation."""
    analysis = call.analysis
    if hints := _list_reason_hints(analysis):
        return f"To stop this question, {hints}."
    if analysis.escalation_reasons:
        return "`hanria hook permit` can't stop this question, since no narrow clause would."
    try:
        matches, removals = plan_call_permit(analysis)
    except PermitError as error:
        return f"`hanria hook permit` can't stop this question: {error}."
    if not (matches or removals):
        operations = map(Operation.from_dict, analysis.operations)
        clauses = filter(None, map(analysis.mandate.find_matching_clause, operations))
        hints = _join_hints(
            [
                f"raise the limits of clause {clause.quoted_id}"
                for clause in clauses
                if clause.limits
            ]
        )
        return hints and f"To stop this question, {hints}."
    if call.shell_line:
        return (
            f"To stop this question, the operator can run: {_format_permit_command(call, options)}"
        )
    changes = [f"remove {prefix} from clause {quote_text(name)}" for name, prefix in removals]
    changes += map(_format_match_hint, matches)
    return (
        f"To stop this question, {_join_hints(changes)}. "
        "`hanria hook suggest` offers a permit for a call that you have allowed twice."
    )


def _list_reason_hints(analysis: AnalysisResult) -> str:
    """Return the hints of the escalation reasons, or "" unless each reason has one."""
    hints = list(analysis.escalation_reasons.values())
    return _join_hints(hints) if all(hints) else ""


def _join_hints(hints: list[str]) -> str:
    hints = list(dict.fromkeys(hints))
    return "; and ".join(hints[:_MAX_HINTS]) + (", and more" if hints[_MAX_HINTS:] else "")


def _format_match_hint(match: dict[str, Any]) -> str:
    hint = format_permit_hint(match["kind"][0], match["verb"][0], match["target_prefix"][0])
    return ", target_name ".join([hint, *match.get("target_name", ())])


def _format_permit_command(call: ToolCall, options: HookOptions) -> str:
    """Return the `hook permit` command for `call`, to run in the project's root directory."""
    line, project = call.shell_line, os.environ.get("CLAUDE_PROJECT_DIR") or call.directory
    argv = [*_get_program_argv(), "hook", "permit"]
    argv += ["--host", options.host] if options.host != DEFAULT_HOST else []
    if os.path.abspath(options.mandate) != os.path.join(project, DEFAULT_MANDATE):
        argv += ["--mandate", os.path.abspath(options.mandate)]
    argv += ["--cwd", call.shell_directory] if call.shell_directory != project else []
    argv += ["--key", "KEY"] if options.signers else []
    argv += ["--"] if line.startswith("-") else []
    if (
        len(line) > _MAX_QUOTED_LENGTH
        or not line.translate(_SHELL_ESCAPES).isprintable()
        or mask_credentials([line]) != [line]
    ):
        return shlex.join([*argv, "LINE"])
    if not line.isprintable():  # A message is one line, so use Bash's ANSI-C quoting.
        return f"{shlex.join(argv)} $'{line.translate(_SHELL_ESCAPES)}'"
    return shlex.join([*argv, line])


def _get_program_argv() -> list[str]:
    """Return the argv that starts this program in the operator's shell."""
    program = os.path.abspath(sys.argv[0])
    if program.endswith(".py"):
        return [sys.executable, program]
    return ["hanria" if shutil.which("hanria") == program else program]


def format_approval_instructions(ruling: Ruling, options: HookOptions) -> str:
    """Return the agent's instructions for an escalation that the host cannot prompt for."""
    if not (ruling.approval and options.log):
        return "Ask the person to do it, since the hook can't ask here and has no log."
    argv = [*_get_program_argv(), "approvals", "decide", ruling.approval]
    argv += ["--log", options.log, "--mandate", options.mandate]
    argv += ["--decision", "approve", "--by", "NAME"]
    argv += ["--key", "KEY"] if options.signers else []
    return f"Ask the person to run `{shlex.join(argv)}`, and then make the same call again."
