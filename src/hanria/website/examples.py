"""Computed examples on a page: fences marked `run`, and `::answers`."""

import re
from dataclasses import replace
from typing import Any

from factsite.content.blocks import DirectiveError
from factsite.render.layouts import render_template
from factsite.render.placeholders import fill_placeholders
from factsite.render.resolve.call import MAX_ARGUMENTS, Call, Code, Directive
from factsite.render.resolve.code import reject_option_typos
from hanria.skill.errors import DocumentError
from hanria.skill.policy.mandate import evaluate_documents
from hanria.skill.strict_json import parse_json
from hanria.website.example_runner import (
    EXAMPLES_DIRECTORY,
    ExampleError,
    get_example_time,
    render_example_text,
    run_script,
)

_UNFILLED_EXPIRY_PATTERN = re.compile(r'"not_valid_after":\s*"\{\{\s*facts')


def evaluate_example(call: Call, code: Code) -> list[Code]:
    """Fill in an example file's placeholders, or run a `run` fence and append its output."""
    context = call.context
    reject_option_typos(code, "run")
    if code.source.startswith(f"{EXAMPLES_DIRECTORY}/"):
        code = replace(code, text=render_example_text(context, code.source, code.text))
    if "run" not in code.options:
        if _UNFILLED_EXPIRY_PATTERN.search(code.text):
            hint = (
                f"Put `facts` after the fence's language, or keep the file in {EXAMPLES_DIRECTORY}."
            )
            raise DirectiveError(f"This mandate's expiry would be published unfilled. {hint}")
        return [code]
    script = (
        code.text
        if "facts" in code.options
        else fill_placeholders(code.text, call.line + 1, context)
    )
    command = Code(script, code.language, attributes={"data-run": ""})
    if not context.scope.is_visible:
        render_template("blocks/output.txt", context, output={"hosted": False, "exit_code": 0})
        return []  # Not run, but rendering the caption extracts its translatable messages.
    output = run_script(script, call.files, context)
    if str(output.exit_code) != (expected := code.options.get("exit", "0")):
        raise ExampleError(
            f"This example exits with {output.exit_code}, not {expected}. Correct it, or put "
            f"`exit={output.exit_code}` on its fence if that is intended. It printed: {output.text}"
        )
    if not output.text:
        return [command]
    caption = render_template("blocks/output.txt", context, output=output).strip()
    language = "json" if output.text[0] == "{" else "text"
    attributes = {"data-exit": str(output.exit_code)}
    return [command, Code(output.text, language, caption=caption, attributes=attributes)]


def _render_answers(call: Call, names: list[str]) -> str:
    """Render a table of decisions. `names` is a mandate file, then action files."""
    if not call.context.scope.is_visible:
        return call.block("answers", rows=[])
    mandate, *actions = (call.files.get(name) or _read_document(call, name) for name in names)
    return call.block(
        "answers", rows=[_build_decision_row(call, mandate, action) for action in actions]
    )


def _read_document(call: Call, raw_path: str) -> str:
    text = call.includes.read_file(file := call.path(raw_path))
    return (
        render_example_text(call.context, file)
        if file.startswith(f"{EXAMPLES_DIRECTORY}/")
        else text
    )


def _build_decision_row(call: Call, mandate: str, action: str) -> dict[str, Any]:
    try:
        action_document: Any = parse_json(action)
        now = get_example_time(call.context)
        decision = evaluate_documents(parse_json(mandate), action_document, now).to_dict()
        operation = action_document["operation"]
        amount = "amount" in operation and "{value} {currency}".format_map(operation["amount"])
        return {
            "verb": operation["verb"],
            "target": operation["target"],
            "amount": amount,
            **decision,
        }
    except (DocumentError, KeyError, TypeError) as error:
        raise ExampleError(f"Give a mandate and then actions, as JSON: {error}") from None


ANSWERS_DIRECTIVE = Directive(_render_answers, "MANDATE ACTION…", range(2, MAX_ARGUMENTS))
