"""Start or connect to the servers in a client's settings, as the client would, to list tools."""

import asyncio
import os
import re
from collections.abc import Sequence
from pathlib import Path

from hanria.gate.mandate_generator import fetch_tool_names
from hanria.gate.server import create_http_connector, create_stdio_connector
from hanria.gate.setup.server_entries import ServerEntry, build_header_variables
from hanria.gate.upstream_connection import Connector
from hanria.skill.errors import HanriaError, UsageError

_MAX_CONCURRENT_SERVERS = 8
_VARIABLE_REFERENCE_PATTERN = re.compile(r"\$\{(?:env:)?([^{}]+?)(?::-([^{}]*))?\}")


async def list_server_tools(
    servers: Sequence[ServerEntry], settings_path: str, timeout: float
) -> list[list[str] | HanriaError]:
    """Return the tool names of each of `servers`, or the error that prevented listing them."""
    semaphore = asyncio.Semaphore(_MAX_CONCURRENT_SERVERS)
    directory = Path(settings_path).absolute().parent
    directory = directory.parent if directory.name in (".vscode", ".cursor") else directory

    async def list_tools(server: ServerEntry) -> list[str] | HanriaError:
        async with semaphore:
            try:
                connect = _create_connector(server, server.project or str(directory))
                return await fetch_tool_names(connect, timeout)
            except HanriaError as error:
                return error
            except ValueError:
                return UsageError("Its command or `env` has a character that a process can't take")

    return await asyncio.gather(*map(list_tools, servers))


def _create_connector(server: ServerEntry, directory: str) -> Connector:
    variables = {**os.environ, "workspaceFolder": directory, "userHome": str(Path.home())}

    def substitute_variable(match: re.Match[str]) -> str:
        if (value := variables.get(match[1], match[2])) is None:
            raise UsageError(f"{match[0]} has no value outside the client")
        return value

    def expand_variables(value: object) -> str:
        return _VARIABLE_REFERENCE_PATTERN.sub(substitute_variable, str(value))

    fields = server.fields
    if fields.get("disabled") is True:
        raise UsageError("It is disabled")
    if server.is_remote:
        variables_by_header = build_header_variables(server)
        return create_http_connector(
            expand_variables(fields["url"]),
            [f"{name}={variable}" for name, variable in variables_by_header.items()],
            {
                variable: expand_variables(fields["headers"][name])
                for name, variable in variables_by_header.items()
            },
        )
    environment = fields["env"] if isinstance(fields.get("env"), dict) else {}
    return create_stdio_connector(
        list(map(expand_variables, [fields["command"], *fields.get("args", [])])),
        os.environ | {name: expand_variables(value) for name, value in environment.items()},
        os.path.join(directory, expand_variables(fields.get("cwd") or "")),
    )
