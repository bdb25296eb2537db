"""Find the servers in a client's settings, and compute the edits that wrap and unwrap them."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from hanria.gate.setup.jsonc import Document, Edit, Node, format_value

_HEADER_VARIABLE_PREFIX = "HANRIA_HEADER_"
# `wrap_server` omits the space after the comma, so `unwrap_server` can detect an added `args`.
_ADDED_ARGS = ',"args": '
_UNSUPPORTED_REMOTE_KEYS = ("oauth", "auth", "headersHelper", "env", "args")


class ServerEntry(NamedTuple):
    """One server in the settings."""

    name: str
    node: Node
    project: str | None  # The project directory, if the server is listed under `projects`.

    @property
    def fields(self) -> dict[str, Any]:
        """The entry's value, or an empty object if it is not an object."""
        return self.node.value if isinstance(self.node.value, dict) else {}

    @property
    def is_remote(self) -> bool:
        """Whether the entry has no command."""
        return "command" not in self.fields

    @property
    def is_gated(self) -> bool:
        """Whether the entry's command is `hanria gate`."""
        arguments = self.fields.get("args")
        is_hanria = os.path.basename(str(self.fields.get("command"))) == "hanria"
        return is_hanria and isinstance(arguments, list) and arguments[:1] == ["gate"]


def iterate_servers(document: Document) -> Iterator[ServerEntry]:
    """Yield the servers at the top level, under VS Code's `mcp`, and in Claude Code's projects."""
    root = document.get_members(document.root)
    containers: list[tuple[str | None, dict[str, Node]]] = [(None, root)]
    containers.append((None, document.get_members(root.get("mcp"))))
    for project, node in document.get_members(root.get("projects")).items():
        containers.append((project, document.get_members(node)))
    for directory, members in containers:
        for key in ("mcpServers", "servers"):
            for name, node in document.get_members(members.get(key)).items():
                yield ServerEntry(name, node, directory)


def find_unsupported_reason(server: ServerEntry) -> str | None:
    """Return why `server` can't be wrapped, or None."""
    fields = server.fields
    if not server.is_remote:
        arguments = fields.get("args", [])
        if not isinstance(fields["command"], str) or not fields["command"].strip():
            return "its `command` is not a non-empty string"
        if not isinstance(arguments, list) or not all(isinstance(item, str) for item in arguments):
            return "its `args` is not a list of strings"
        return "it has both `command` and `url`" if "url" in fields else None
    if not isinstance(fields.get("url"), str):
        return "it has neither `command` nor `url`"
    if fields.get("type", "http") != "http":
        return 'its `type` is not "http"'
    if not isinstance(fields.get("headers", {}), dict):
        return "its `headers` is not an object"
    key = next((key for key in _UNSUPPORTED_REMOTE_KEYS if key in fields), None)
    return key and f"it has `{key}` as well as `url`"


def build_header_variables(server: ServerEntry) -> dict[str, str]:
    """Return the environment variable that carries each header of a remote `server`."""
    headers = server.fields.get("headers", {})
    return {name: f"{_HEADER_VARIABLE_PREFIX}{number}" for number, name in enumerate(headers, 1)}


def wrap_server(document: Document, server: ServerEntry, gate_argv: Sequence[str]) -> list[Edit]:
    """Return the edits that start `server` through the command line `gate_argv`."""
    members = document.get_members(server.node)
    program, *arguments = [*gate_argv, f"--server={server.name}"]
    if not server.name.startswith("-"):
        arguments[-1:] = "--server", server.name
    if server.is_remote:
        variables = build_header_variables(server)
        for name, variable in variables.items():
            arguments += "--header-from-env", f"{name}={variable}"
        arguments += "--upstream", members["url"].value
        command = f"{format_value(program)}{_ADDED_ARGS}{format_value(arguments)}"
        url = members["url"]
        edits = [_rename_key(url, "command"), (url.start, url.end, command)]
        edits += [_replace_value(members["type"], "stdio")] if "type" in members else []
        if headers := members.get("headers"):
            edits.append(_rename_key(headers, "env"))
            nodes = document.get_members(headers)
            edits += [_rename_key(node, variables[name]) for name, node in nodes.items()]
        return edits
    command_node = members["command"]
    arguments_json = format_value([*arguments, "--", command_node.value])
    if not (args := members.get("args")):
        return [
            (
                command_node.start,
                command_node.end,
                format_value(program) + _ADDED_ARGS + arguments_json,
            )
        ]
    insertion = arguments_json[1:-1] + ", " * bool(args.value)
    return [_replace_value(command_node, program), (args.start + 1, args.start + 1, insertion)]


def unwrap_server(document: Document, server: ServerEntry) -> list[Edit] | None:
    """Return the edits that undo `wrap_server`, or None if `server` has another form."""
    members = document.get_members(server.node)
    command, args = members["command"], members["args"]
    argv = args.value
    if "--" not in argv[:-1]:
        return _unwrap_remote_server(document, members)
    command_index = argv.index("--") + 1
    edits = [_replace_value(command, argv[command_index])]
    if command_index == len(argv) - 1 and document.text[command.end : args.start] == _ADDED_ARGS:
        return [*edits, (command.end, args.end, "")]
    end = document.get_items(args)[command_index].end
    end += len(match[0]) if (match := re.match(r", ?", document.text[end : end + 2])) else 0
    if not match and command_index < len(argv) - 1:  # The comma is after whitespace or a comment.
        end = document.get_items(args)[command_index + 1].start
    return [*edits, (args.start + 1, end, "")]


def _unwrap_remote_server(document: Document, members: dict[str, Node]) -> list[Edit] | None:
    command, args = members["command"], members["args"]
    options = list(zip(args.value, map(str, args.value[1:]), strict=False))
    urls = [value for option, value in options if option == "--upstream"]
    header_options = [value for option, value in options if option == "--header-from-env"]
    headers_by_variable = {
        value.partition("=")[2]: value.partition("=")[0] for value in header_options
    }
    variable_nodes = document.get_members(members.get("env"))
    if len(urls) != 1 or variable_nodes.keys() != headers_by_variable.keys():
        return None
    edits = [_rename_key(command, "url"), _replace_value(command, urls[0])]
    nodes = list(members.values())
    index = nodes.index(args)
    if index:
        edits.append((nodes[index - 1].end, args.end, ""))
    else:
        edits.append((args.key_start, nodes[1].key_start, ""))
    edits += [_replace_value(members["type"], "http")] if "type" in members else []
    edits += [_rename_key(members["env"], "headers")] if "env" in members else []
    return edits + [
        _rename_key(node, headers_by_variable[variable])
        for variable, node in variable_nodes.items()
    ]


def _rename_key(node: Node, key: str) -> Edit:
    return node.key_start, node.key_end, format_value(key)


def _replace_value(node: Node, value: str) -> Edit:
    return node.start, node.end, format_value(value)
