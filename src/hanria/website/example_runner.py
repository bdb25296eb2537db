"""Run a page's example commands in a temporary directory, on the real evaluator."""

import io
import json
import re
import shlex
from contextlib import chdir, redirect_stderr, redirect_stdout
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

from factsite.content.blocks import DirectiveError
from factsite.core.diagnostics import SourceError
from factsite.render.context import Context, SourceLocation
from factsite.render.placeholders import fill_placeholders
from hanria.service.descriptors.openapi import MAX_BODY_BYTES
from hanria.skill.cli import scripts
from hanria.skill.constants import MAX_DEPTH
from hanria.skill.errors import DocumentError
from hanria.skill.policy.mandate import evaluate_documents
from hanria.skill.strict_json import parse_json
from hanria.website.bundle import SCRIPTS

EXAMPLES_DIRECTORY = "data/examples"
TEMPLATES_DIRECTORY = "data/templates"
BUNDLE_DIRECTORY = "hanria"
_BUNDLED_EXAMPLE_PATTERN = re.compile(rf"\b{BUNDLE_DIRECTORY}/examples/([\w./-]+)")
_DECODE_ERRORS = "surrogateescape"  # A command may write a binary file, which must round-trip.
_CAT_SUBSTITUTION_PATTERN = re.compile(r"\$\(cat ([^\s()]+)\)")

_SELF_CONTAINED_COMMANDS = (
    *("init", "validate", "renew", "brief", "test", "diff", "check", "log", "approvals"),
    *("verify", "revoke", "--help", "--version"),
)


class ExampleError(DirectiveError):
    """An example can't be run, or its result differs from what its fence declares."""

    rule = "bad-example"


class CommandOutput(NamedTuple):
    """A command's output and exit code. The `blocks/output.txt` layout reads these field names."""

    text: str
    exit_code: int
    hosted: bool = False


def render_example_text(context: Context, file: str, text: str | None = None) -> str:
    """Return the example `file`, or its excerpt `text`, with placeholders filled in for JSON."""
    context = context.copy_with_language(context.facts.source_language)
    context = context._replace(urls=context.site.urls, scope=context.scope._replace(file=file))
    rendered_text = fill_placeholders(
        text or context.text(file), 1, context, lambda value: json.dumps(value.text)[1:-1]
    )
    context.render_result.source_locations.append(SourceLocation(file, 1, rendered_text))
    return rendered_text


def get_example_time(context: Context) -> datetime:
    """Return 09:00 UTC on the facts file's own `updated` date, so output ignores the clock."""
    return datetime.fromisoformat(context.facts.settings["updated"]).replace(hour=9, tzinfo=UTC)


def run_script(script: str, files: dict[str, str], context: Context) -> CommandOutput:
    """Run `script` in a directory with `files` (text by name), and update `files` in place."""
    for name in _BUNDLED_EXAMPLE_PATTERN.findall(script):
        try:
            text = render_example_text(
                context, f"{EXAMPLES_DIRECTORY}/{_validate_relative_path(name)}"
            )
        except SourceError:
            raise ExampleError(
                f"There is no {EXAMPLES_DIRECTORY}/{name}. Check the name."
            ) from None
        files[f"{BUNDLE_DIRECTORY}/examples/{name}"] = text
    # A log's state is derived from the other inputs, and its bytes vary with SQLite's version.
    seed = repr((script, sorted(item for item in files.items() if ".state/" not in item[0])))
    output, resulting_files = context.render_result.compute_cached(
        seed, lambda: _run_in_temporary_directory(script, files, seed, context)
    )
    files.clear()
    files.update(resulting_files)
    return output


def _run_in_temporary_directory(
    script: str, files: dict[str, str], seed: str, context: Context
) -> tuple[CommandOutput, dict[str, str]]:
    rng = Random(seed)  # Request ids and HMAC keys must be the same in every build.
    try:
        with TemporaryDirectory() as directory, chdir(directory):
            for name, text in files.items():
                Path(_validate_relative_path(name)).parent.mkdir(parents=True, exist_ok=True)
                Path(name).touch(0o600)
                Path(name).write_bytes(text.encode(errors=_DECODE_ERRORS))
            outputs = [
                _run_with_redirection(command, context, rng) for command in _split_commands(script)
            ]
            paths = filter(Path.is_file, Path().rglob("*"))
            resulting_files = {
                str(file): file.read_bytes().decode(errors=_DECODE_ERRORS) for file in paths
            }
            path_prefix = f"{Path.cwd()}/"  # Removed from the output: it differs in every build.
    except (OSError, ValueError) as error:
        raise ExampleError(f"This example can't be run: {error}. Correct it.") from None
    if not outputs:
        raise ExampleError("This fence has no command to run. Add one, or remove `run`.")
    return outputs[-1]._replace(
        text="".join(output.text for output in outputs).replace(path_prefix, "")
    ), resulting_files


def _run_with_redirection(command: list[str], context: Context, rng: Random) -> CommandOutput:
    if command[-2:-1] != [">"]:
        return _run_command(command, context, rng)
    output = _run_command(command[:-2], context, rng)
    Path(_validate_relative_path(command[-1])).write_text(output.text, encoding="utf-8")
    return output._replace(text="")


def _run_command(command: list[str], context: Context, rng: Random) -> CommandOutput:
    match command:
        case ["python3", script, *arguments] if script.startswith(f"{BUNDLE_DIRECTORY}/scripts/"):
            return _run_bundled_script(
                PurePosixPath(script).name,
                list(map(_validate_relative_path, arguments)),
                context,
                rng,
            )
        case ["curl", *arguments, "-d", body]:
            return _simulate_hosted_check(arguments, body, context)
        case ["cat", name]:
            return CommandOutput(_read_file(name), 0)
        case ["cp", source, target]:
            Path(_validate_relative_path(target)).write_text(_read_file(source), encoding="utf-8")
        case ["rm", name]:
            Path(_validate_relative_path(name)).unlink()
        case _:
            raise ExampleError(
                f"The build can't compute `{shlex.join(command)}`. It runs "
                f"`python3 {BUNDLE_DIRECTORY}/scripts/…`, `curl … -d BODY`, `cat`, `cp` and `rm`."
            )
    return CommandOutput("", 0)


def _run_bundled_script(
    name: str, arguments: list[str], context: Context, rng: Random
) -> CommandOutput:
    if name not in SCRIPTS or name == "detect_runtime.py":
        raise ExampleError(f"The build can't compute `{name}`. Name another bundled script.")
    if name == "hanria.py":
        _reject_host_access(arguments)
    for file in context.files(TEMPLATES_DIRECTORY):
        context.text(file)  # Rejects a symlink out of the site, which the script would follow.
    templates, stream = context.site.get_directory_path(TEMPLATES_DIRECTORY), io.StringIO()
    with redirect_stdout(stream), redirect_stderr(stream):
        exit_code = scripts.run_script(
            name,
            arguments,
            templates=templates,
            now=get_example_time(context),
            random_bytes=rng.randbytes,
        )
    return CommandOutput(stream.getvalue(), exit_code)


def _reject_host_access(arguments: list[str]) -> None:
    """Raise ExampleError if `hanria.py` would use the builder's settings, git or SSH agent."""
    command = next(iter(arguments), "--help")
    # argparse accepts any unambiguous prefix of `--key`.
    uses_key = any(re.match(r"--k(ey?)?(=|$)", argument) for argument in arguments)
    if command not in _SELF_CONTAINED_COMMANDS or uses_key:
        raise ExampleError(
            f"The build can't compute `hanria.py {shlex.join(arguments)}`, which may use settings "
            "or keys outside the example's directory. Remove `run`, or use one of these without "
            f"--key: {', '.join(_SELF_CONTAINED_COMMANDS)}."
        )


def _simulate_hosted_check(arguments: list[str], body: str, context: Context) -> CommandOutput:
    """Compute the service's response locally, without the receipt, which needs its key."""
    url = f"{context.facts['components.check.url']}/v1/check"
    if url not in arguments:
        raise ExampleError(f"The build computes `curl` only for {url}. Use that URL.")
    body = _read_file(body[1:]) if body.startswith("@") else body
    body = _CAT_SUBSTITUTION_PATTERN.sub(lambda match: _read_file(match[1]), body)
    try:
        request = parse_json(body, max_bytes=MAX_BODY_BYTES, max_depth=MAX_DEPTH + 1)
    except DocumentError as error:
        raise ExampleError(f"The service would reject this body: {error}. Correct it.") from None
    if not isinstance(request, dict) or request.keys() != {"mandate", "action"}:
        raise ExampleError("The body must contain `mandate` and `action`, and nothing else.")
    outcome = evaluate_documents(
        request["mandate"], request["action"], get_example_time(context)
    ).to_dict()
    return CommandOutput(json.dumps(outcome, indent=2, ensure_ascii=False) + "\n", 0, hosted=True)


def _split_commands(script: str) -> list[list[str]]:
    """Split on the line ends that are neither escaped nor inside quotes."""
    lines = re.findall(
        r"""(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|#.*|[^\n])+""", script.replace("\\\n", "")
    )
    return [command for line in lines if (command := shlex.split(line, comments=True))]


def _validate_relative_path(name: str) -> str:
    if re.search(r"(^|=)[/~]|(^|[/=])\.\.(/|$)", name):
        raise ExampleError(f"`{name}` is outside the example's directory. Use a plain file name.")
    return name


def _read_file(name: str) -> str:
    return Path(_validate_relative_path(name)).read_text(encoding="utf-8")
