"""Converts a host's tool call into operations and escalation reasons."""

from __future__ import annotations

import os
import re

from ..errors import DocumentError
from . import gemini_paths
from .analysis_result import AnalysisResult
from .files import traversal
from .files.analyzer import FileAnalyzer
from .files.protected_paths import ProtectedPaths
from .shell.expansion import SearchScope, expand_braces

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..policy.mandate import Mandate

MAX_COMMAND_LENGTH = 1_000_000

# Each list has Claude Code's tool names, then Gemini CLI's, Cursor's and Codex's.
_SHELL_TOOL_NAMES = ("Bash", "Monitor", "PowerShell", "run_shell_command", "Shell")
_FILE_VERBS = {
    **dict.fromkeys(("Read", "NotebookRead", "LSP", "read_file", "view_image"), "read"),
    **dict.fromkeys(
        ("Write", "Edit", "MultiEdit", "NotebookEdit", "write_file", "replace"), "write"
    ),
    **dict.fromkeys(("LS", "list_directory"), "list"),
    "Delete": "delete",
}
_PATH_FIELDS = ("file_path", "notebook_path", "filePath", "dir_path", "path")
_SESSION_TOOLS = """
    TodoWrite TodoRead TaskCreate TaskGet TaskList TaskUpdate TaskOutput TaskStop BashOutput
    KillShell Task Agent Skill ToolSearch AskUserQuestion EnterPlanMode ExitPlanMode
    ListMcpResourcesTool CronList WaitForMcpServers StructuredOutput
    ListAgents ReportFindings ScheduleWakeup
    write_todos ask_user enter_plan_mode exit_plan_mode update_topic complete_task activate_skill
    get_internal_docs list_mcp_resources invoke_agent list_background_processes
    tracker_create_task tracker_update_task tracker_get_task tracker_list_tasks tracker_visualize
    tracker_add_dependency read_background_output
    update_plan request_user_input spawn_agent wait_agent close_agent tool_search
    send_input resume_agent list_agent_models get_goal create_goal update_goal
""".split()
# Codex prefixes a tool's name with its namespace, without a separator.
_CODEX_NAMESPACE_PATTERN = r"^(?:multi_agent_v1|goals|message_user)"
# A SendMessage recipient that is not a subagent may be another session.
_SUBAGENT_ID_PATTERN = r"a[0-9a-f]{16}"


class ToolCall:
    """One tool call from a host's event. Construction fills `analysis`."""

    def __init__(self, event: dict[str, Any], mandate: Mandate, guard_paths: list[str]) -> None:
        """`guard_paths` is the result of `Guard.list_protected_paths`, with the mandate first."""
        self.tool = _require_string(event, "tool_name")
        self.arguments = event.get("tool_input")
        roots = event.get("workspace_roots")
        default_directory = roots[0] if isinstance(roots, list) and roots else os.curdir
        self.directory = os.path.abspath(
            _require_string({"cwd": event.get("cwd") or default_directory}, "cwd")
        )
        self.shell_line = ""  # Set for a shell tool whose syntax `hook permit` parses.
        self.shell_directory = self.directory
        self.analysis = AnalysisResult(mandate, self.tool)
        project = os.environ.get("CLAUDE_PROJECT_DIR") or self.directory
        base_directories = [self.directory, os.path.dirname(guard_paths[0])]
        self._file_analyzer = FileAnalyzer(
            self.analysis, ProtectedPaths(guard_paths), project, base_directories
        )
        is_builtin = self._analyze_builtin_tool()
        if self.tool in mandate.tools or not is_builtin:
            self._analyze_mapped_tool()

    @property
    def approval_payload(self) -> dict[str, Any]:
        """The data that identifies the call in an approval request.

        A shell command's `description` is omitted, since it changes on a retry.
        """
        arguments = self.arguments
        if self.tool in _SHELL_TOOL_NAMES and isinstance(arguments, dict):
            arguments = {name: value for name, value in arguments.items() if name != "description"}
        # Stored approvals hash these keys.
        return {"tool": self.tool, "arguments": arguments, "folder": self.directory}

    def _analyze_builtin_tool(self) -> bool:
        """Analyze the call if the tool is built into a host. Return whether it is."""
        tool, analysis = self.tool, self.analysis
        if tool in _SHELL_TOOL_NAMES and (tool != "Monitor" or self._get_argument("command")):
            self._analyze_shell_command(_require_string(self.arguments, "command"))
        elif tool in _FILE_VERBS:
            verb = _FILE_VERBS[tool]
            for path in self._collect_paths(os.curdir if verb == "list" else None):
                self._file_analyzer.check_path(verb, path)
        elif tool in ("Grep", "grep_search", "search_file_content"):
            self._analyze_grep()
        elif tool in ("Glob", "glob"):
            self._analyze_glob("list", _require_string(self.arguments, "pattern"))
        elif tool == "read_many_files":
            for pattern in self._get_argument("include") or [None]:
                self._analyze_glob("read", _require_string({"include": pattern}, "include"))
        elif tool == "apply_patch":
            self._file_analyzer.check_patch(
                _require_string(self.arguments, "command"), self.directory
            )
        elif tool == "WebFetch":
            self._analyze_fetch(_require_string(self.arguments, "url"))
        elif tool == "web_fetch":
            text = self._get_argument("url") or _require_string(self.arguments, "prompt")
            for url in re.findall(r"\w+://\S+", text) or ["web-fetch/"]:
                self._analyze_fetch(url)
        elif tool in ("WebSearch", "google_web_search"):
            analysis.add_operation("network", "search", "web-search/")
        elif tool == "EnterWorktree":
            analysis.add_operation_variants(
                "process", [("run", "git/worktree/add/"), ("call", f"tools/{tool}/")]
            )
            for path in self._collect_paths() if self._get_argument("path") else ():
                self._file_analyzer.check_path("list", path)
        elif self._is_session_tool():
            names = tool, re.sub(_CODEX_NAMESPACE_PATTERN, "", tool)
            variants = [("call", f"tools/{name}/") for name in names]
            analysis.add_operation_variants("process", variants, needs_permit=False)
        else:
            return False
        return True

    def _is_session_tool(self) -> bool:
        """Return whether the call affects only the host's own session."""
        if self.tool == "SendMessage":
            return bool(re.fullmatch(_SUBAGENT_ID_PATTERN, str(self._get_argument("to"))))
        if self.tool == "ExitWorktree":
            return bool(self._get_argument("action") == "keep")
        return re.sub(_CODEX_NAMESPACE_PATTERN, "", self.tool) in _SESSION_TOOLS

    def _analyze_mapped_tool(self) -> None:
        """Analyze the call by the mandate's `tools` mapping, or as an unknown tool."""
        from ..policy.directory_scan import MOVE_VERBS, find_restricted_contents
        from ..policy.tool_mapping import map_tool_call

        analysis, mandate = self.analysis, self.analysis.mandate
        mapped_call = map_tool_call(
            mandate, self.tool, self.arguments, self._file_analyzer.resolver.resolve_path
        )
        analysis.operations += mapped_call.operations
        analysis.aliases += mapped_call.aliases
        analysis.denial = analysis.denial or mapped_call.denial
        for reason in find_restricted_contents(
            mandate, mapped_call.operations, self._file_analyzer.resolver
        ):
            analysis.add_escalation_reason(reason)
        if self.tool not in mandate.tools:
            analysis.escalate_unlisted_target(
                "call", f"tools/{self.tool}/", "the tool is not known"
            )
        for operation in mapped_call.operations + mapped_call.aliases:
            if operation["kind"] == "file":
                verb = operation["verb"].lower()
                self._file_analyzer.check_protected_path(
                    verb, operation["target"], is_move=verb in MOVE_VERBS
                )

    def _get_argument(self, *names: str) -> Any:
        """Return the first non-empty argument among `names`, or None."""
        fields = self.arguments if isinstance(self.arguments, dict) else {}
        return next(filter(None, map(fields.get, names)), None)

    def _collect_paths(self, default: str | None = None) -> list[str]:
        """Return the absolute paths in all path fields, since the host may use any of them."""
        raw_paths = [
            self._get_argument(name) for name in _PATH_FIELDS if self._get_argument(name)
        ] or [default]
        paths = []
        for path in (_require_string({"path": value}, "path") for value in raw_paths):
            paths.append(self._make_absolute(path))
            if self.tool in gemini_paths.PATH_TOOL_NAMES:
                paths += gemini_paths.get_candidate_paths(self.tool, path, self.directory)
        return list(dict.fromkeys(paths))

    def _make_absolute(self, path: str) -> str:
        return os.path.join(self.directory, os.path.expanduser(path.strip()))

    def _analyze_shell_command(self, command: str) -> None:
        from .command_analyzer import CommandAnalyzer

        if len(command) > MAX_COMMAND_LENGTH:
            raise DocumentError(f"The command is longer than {MAX_COMMAND_LENGTH:,} characters")
        directory = (
            self._get_argument("dir_path", "working_directory", "workdir", "cwd") or self.directory
        )
        directory = os.path.normpath(
            self._make_absolute(_require_string({"directory": directory}, "directory"))
        )
        if self.tool == "PowerShell":
            self.analysis.add_escalation_reason("PowerShell syntax is not parsed")
            command = command.replace("\\", "/")
        else:
            self.shell_line, self.shell_directory = command, directory
        CommandAnalyzer(self.analysis, self._file_analyzer).analyze_line(command, directory)

    def _analyze_grep(self) -> None:
        globs = str(self._get_argument("glob", "include_pattern", "include") or "").split()
        globs = [part for glob in globs for part in ([glob] if "{" in glob else glob.split(","))]
        traversal_flags = "" if self._get_argument("no_ignore") else "ignored"
        types = [str(self._get_argument("type"))] if self._get_argument("type") else []
        for path in self._collect_paths(os.curdir):
            self._file_analyzer.check_search(
                "read",
                traversal.apply_glob_filters(SearchScope(path, traversal_flags), globs, types),
            )

    def _analyze_glob(self, verb: str, patterns: str) -> None:
        for directory in self._collect_paths(os.curdir):
            for pattern in map(os.path.expanduser, expand_braces(patterns)):
                literal_prefix = re.split(r"[*?\[(!\\]", pattern)[0]
                root = (
                    os.path.dirname(literal_prefix) if literal_prefix != pattern else literal_prefix
                )
                if re.search(r"\.\.(?:/|$)|[(|][/~]|\\", pattern[len(root) :]):
                    self.analysis.add_escalation_reason(
                        "its pattern may match outside the directory"
                    )
                is_simple_glob = literal_prefix != pattern and "(" not in pattern
                scope = traversal.apply_glob_filters(
                    SearchScope(os.path.join(directory, root)), [pattern] * is_simple_glob
                )
                if "/" in pattern and "**" not in pattern:
                    scope = scope._replace(max_depth=pattern[len(root) :].strip("/").count("/") + 1)
                self._file_analyzer.check_search(verb, scope)

    def _analyze_fetch(self, url: str) -> None:
        self.analysis.add_operation("network", "get", url)
        https_url = re.sub(r"(?i)^http://([^/?#]*?)(?::80)?(?=[/?#]|$)", r"https://\1", url)
        # The host may upgrade the request to HTTPS, so restrictions apply to that URL too.
        self.analysis.add_restricted_operation("network", "get", https_url)
        # Clients normalize spaces, control characters and backslashes differently.
        if not re.match(r"(?i)https?://", url) or re.search(r"[\0- \\]", url):
            self.analysis.add_escalation_reason("its URL is not a well-formed HTTP URL")


def _require_string(fields: object, name: str) -> str:
    """Return `fields[name]`. Raise DocumentError unless it is a non-blank string without NUL."""
    value = fields.get(name) if isinstance(fields, dict) else None
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise DocumentError(f"The tool call's {name} must be a non-blank string without NUL")
    return value
