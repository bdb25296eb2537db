"""`gate install` and `gate uninstall`: one locked, atomic update of a client's settings."""

import asyncio
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from hanria.gate import mandate_generator
from hanria.gate.server_identity import validate_server_name
from hanria.gate.setup import jsonc, server_entries
from hanria.gate.setup.discovery import list_server_tools
from hanria.gate.setup.server_entries import ServerEntry
from hanria.gate.tool_names import qualify_tool_name
from hanria.skill import filesystem, strict_json
from hanria.skill.errors import DocumentError, HanriaError, UsageError, quote_text
from hanria.skill.policy.renewal import detect_encoding
from hanria.skill.policy.templates import format_mandate_json


def install_gate(
    settings_path: str, mandate_path: str, gate_argv: Sequence[str], timeout: float
) -> tuple[list[str], bool]:
    """Wrap each server with `gate_argv`, and draft a missing mandate.

    Return the report lines, and whether every server is now behind a gate.
    """
    servers = _list_valid_servers(_read_settings(settings_path)[0], settings_path)
    needs_mandate = not os.path.lexists(mandate_path)
    # Always list a remote server's tools: this detects OAuth, which the gate does not support.
    listed_servers = [
        server
        for server in servers
        if not (server.is_gated or server_entries.find_unsupported_reason(server))
        and (needs_mandate or server.is_remote)
    ]
    results = asyncio.run(list_server_tools(listed_servers, settings_path, timeout))
    report_lines, tool_names, errors_by_server = [], [], {}
    for server, result in zip(listed_servers, results, strict=True):
        if not isinstance(result, HanriaError):
            tool_names += [qualify_tool_name(server.name, tool) for tool in result]
        elif server.is_remote:
            errors_by_server[server.name, server.project] = (
                f"the gate can't list its tools. {result}"
            )
        else:
            report_lines.append(f"warning: no clauses were drafted for {server.name}. {result}.")
    with filesystem.lock_for_update(settings_path):  # Locked only now: listing tools is slow.
        document, encoding = _read_settings(settings_path)
        edits, is_complete = [], True
        for server in _list_valid_servers(document, settings_path):
            reason = server_entries.find_unsupported_reason(server)
            if server.is_gated:
                report_lines.append(f"{server.name} is behind a gate already, and is unchanged.")
            elif reason := reason or errors_by_server.get((server.name, server.project)):
                report_lines.append(f"warning: {server.name} is NOT behind the gate: {reason}.")
                is_complete = False
            else:
                edits += server_entries.wrap_server(document, server, gate_argv)
                report_lines.append(f"{server.name} is now behind the gate.")
        if not edits and not any(server.is_gated for server in servers):
            raise DocumentError(
                " ".join([f"{settings_path} was not modified.", *report_lines])[:-1]
            )
        if edits:
            if needs_mandate:  # Written first, so that the settings never name a missing file.
                report_lines += _create_mandate(mandate_path, tool_names, report_lines)
            filesystem.write_file(settings_path, document.apply_edits(edits).encode(encoding))
            report_lines.append(f"Restart the client to load {settings_path}.")
    return report_lines, is_complete


def uninstall_gate(settings_path: str) -> list[str]:
    """Restore each wrapped server's own command or URL. Return the report."""
    lines, edits = [], []
    with filesystem.lock_for_update(settings_path):
        document, encoding = _read_settings(settings_path)
        for server in server_entries.iterate_servers(document):
            if not server.is_gated:
                continue
            if server_edits := server_entries.unwrap_server(document, server):
                edits += server_edits
                lines.append(f"{server.name} is no longer behind the gate.")
            else:
                reason = "its `args` and `env` are not as `gate install` writes them"
                lines.append(f"warning: {server.name} is unchanged: {reason}.")
        if edits:
            filesystem.write_file(settings_path, document.apply_edits(edits).encode(encoding))
            lines.append("The mandate and the log are unchanged. Restart the client.")
    return lines or [f"No server in {settings_path} is behind a gate."]


def _read_settings(path: str) -> tuple[jsonc.Document, str]:
    """Return the parsed settings and their encoding."""
    if path.endswith(".toml"):
        raise UsageError(f"{path} is not JSON. Copy the command from `hanria gate init` into it")
    with open(path, "rb") as file:
        data = file.read(jsonc.MAX_BYTES + 1)
    try:
        if len(data) > jsonc.MAX_BYTES:
            raise DocumentError(f"it is larger than {jsonc.MAX_BYTES:,} bytes")
        strict_json.decode_text(data)  # Reports the line of an invalid byte.
        return jsonc.Document(data.decode(encoding := detect_encoding(data))), encoding
    except DocumentError as error:
        raise DocumentError(f"{path} was not modified: {error}") from None


def _list_valid_servers(document: jsonc.Document, path: str) -> list[ServerEntry]:
    """Return the servers. Raise DocumentError if there are none, or a name can't be used."""
    if not (servers := list(server_entries.iterate_servers(document))):
        raise DocumentError(f"{path} has no server under `mcpServers` or `servers`")
    names_by_prefix = {qualify_tool_name(server.name, ""): server.name for server in servers}
    for server in servers:
        try:
            validate_server_name(server.name)
            for prefix in _iterate_prefixes(qualify_tool_name(server.name, "")):
                if (other_name := names_by_prefix.get(prefix, server.name)) != server.name:
                    raise UsageError(f"a tool's name could be one of {quote_text(other_name)}")
        except UsageError as error:
            line = document.text.count("\n", 0, server.node.key_start) + 1
            message = f"{path} was not modified: line {line}: rename this server: {error}"
            raise DocumentError(message) from None
    return servers


def _iterate_prefixes(text: str) -> Iterator[str]:
    return (text[:length] for length in range(len(text) + 1))


def _create_mandate(path: str, tool_names: list[str], report: list[str]) -> list[str]:
    """Create the mandate and return its report lines, or no lines if `path` already exists."""
    if not tool_names:
        warnings = [line for line in report if line.startswith("warning:")]
        message = f"No server lists a tool, so {path} can't be drafted. Nothing was modified."
        raise DocumentError(" ".join([message, *warnings])[:-1])
    mandate = mandate_generator.generate_mandate(tool_names)
    os.makedirs(os.path.dirname(os.path.abspath(path)), exist_ok=True)
    with suppress(FileExistsError):
        filesystem.create_file(path, f"{format_mandate_json(mandate)}\n".encode())
        return mandate_generator.describe_draft(path, mandate)
    return []
