"""Argument parsers for the programs whose syntax the catalog format cannot express."""

from __future__ import annotations

import os
import re
from itertools import pairwise

from ..shell.expansion import UNKNOWN, SearchScope, Value
from . import catalog, gh_api, task_runners

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .argument_parser import Invocation

_SED_ADDRESS_PATTERN = r"(?:[\d$~+]+|/(?:\\.|[^\\/\n])*/[IM]*)"
_SED_FILTER_COMMAND_PATTERN = (
    rf"(?s)[\s;]*(?:{_SED_ADDRESS_PATTERN}(?:\s*,\s*{_SED_ADDRESS_PATTERN})?)?\s*!?\s*"
    r"(?:[sy]([^\\\n])(?:\\.|(?!\1)[^\\])*\1(?:\\.|(?!\1)[^\\])*\1[gpiImM\d]*(?=[\s]*(?:[;}\n]|$))"
    r"|[{}=dDgGhHlnNpPqQxz]\d*|[aic](?:\\.|[^\\\n])*|[:btT] *\w*|$)"
)
_AWK_SIDE_EFFECTS_PATTERN = r"system|getline|ENVIRON|ARGV|@"
_AWK_OUTPUT_REDIRECT_PATTERN = r"print[^;}]*[>|]"
_JQ_SIDE_EFFECTS_PATTERN = r"""(?<![\w.$"])env\b(?!\s*:)|\$ENV\b|\b(?:import|include)\s*["]"""
_YQ_SIDE_EFFECTS_PATTERN = r"\b(?:env|strenv|load\w*|eval)\s*\(|envsubst|\$ENV\b"
_FIND_TESTS_WITH_VALUE = "-name -iname -path -ipath -regex -iregex -printf -newer -lname".split()
_JAVASCRIPT_RUNNERS = ("node", "npm", "pnpm", "yarn", "bun", "deno")
_MODULE_OPTION_SUFFIXES = ("-r", "-require", "-import", "-loader", "-reporter", "-setup", "-plugin")
_COMMIT_SELECTION_OPTIONS = (
    "-- -n --max-count --all --count --reverse --no-merges --first-parent --since"
)


def apply_custom_parser(invocation: Invocation, directory: str, stdin: Value) -> None:
    """Update `invocation` according to its catalog fields `special`, `language` and `looking`."""
    operand_texts = [operand.text for operand in invocation.operands]
    scripts = (value.text for value in invocation.get_role_values("pattern"))
    if (language := invocation.entry.get("language")) and not all(
        map(_PURE_FILTER_CHECKS[language], scripts)
    ):
        invocation.escalation_reasons.append(
            f"its {language} script may {_SIDE_EFFECT_DESCRIPTIONS[language]}"
        )
    if _may_load_module_url(invocation):
        invocation.escalation_reasons.append("it may load code from a URL")
    match invocation.entry.get("special"):
        case "history" if invocation.canonical_names[1:] == [
            "rev-list"
        ] and _has_only_selection_options(invocation):
            invocation.entry = invocation.entry | {"prints": "word"}
        case "xargs":
            _parse_xargs(invocation, stdin)
        case "checkout":
            _parse_checkout(invocation, directory)
        case "gh_api":
            invocation.entry = invocation.entry | {"access": gh_api.classify_access(invocation)}
        case name if name in task_runners.PARSERS:
            task_runners.PARSERS[name](invocation)
        case "config" if len(invocation.canonical_names) == 2:
            invocation.options.add(
                "--get"
                if len(operand_texts) == 1 and not _has_config_edit_option(invocation)
                else "--set"
            )
        case "shell" if (
            invocation.options == {"-n"} and operand_texts and not operand_texts[0].startswith("+")
        ):
            invocation.entry = {}  # `-n` only checks the script's syntax.
            invocation.role_values = [("read", invocation.operands[0])]
        case "tar":
            _parse_tar(invocation)
        case "date" if all(re.fullmatch(r"\+(%\w|[-_:T])+", text) for text in operand_texts):
            invocation.entry = invocation.entry | {"prints": "word"}
        case "source" if operand_texts and operand_texts[0].endswith("/bin/activate"):
            invocation.entry = {"free": True}
            invocation.role_values = [("read", invocation.operands[0])]
        case "ps" if "-E" in invocation.options or re.fullmatch(
            r"[a-z]*e[a-z]*", "".join(operand_texts[:1])
        ):
            invocation.escalation_reasons.append("it may print the environment")
        case "yq" if any(re.search(_YQ_SIDE_EFFECTS_PATTERN, text) for text in operand_texts):
            invocation.escalation_reasons.append(
                f"its yq script may {_SIDE_EFFECT_DESCRIPTIONS['jq']}"
            )
        case "ln" if len(operand_texts) == 1:
            invocation.role_values.append(("into", Value(os.curdir)))
        case "package_manager" if not (
            operand_texts
            or invocation.inner_argv
            or invocation.options
            or invocation.canonical_names[1:]
        ):
            invocation.entry = invocation.entry | {
                "installs": invocation.canonical_names == ["yarn"]
            }
        case "npx" if invocation.inner_argv:
            entry = catalog.find_program(invocation.inner_argv[0].text)[1]
            if entry is not catalog.UNKNOWN_PROGRAM and entry.get("tool") != "node":
                invocation.escalation_reasons.append(
                    "it may download a package that has a known program's name"
                )
    read_only_options = invocation.entry.get("looking", "").split()
    if (
        read_only_options
        and read_only_options[0] in invocation.options
        and invocation.options.difference(read_only_options)
    ):
        invocation.escalation_reasons.append("its other options may have side effects")


def _may_load_module_url(invocation: Invocation) -> bool:
    """Return whether a JavaScript tool may load a module from a web or `data:` URL."""
    if (
        invocation.canonical_names[0] not in _JAVASCRIPT_RUNNERS
        and invocation.entry.get("tool") != "node"
    ):
        return False
    words = ["".join(word.text.lower().split()) for word in invocation.arguments]
    return any(
        text.startswith(("data:text/", "data:application/"))
        or (
            previous.endswith(_MODULE_OPTION_SUFFIXES)
            and text.startswith(("data:", "http:", "https:"))
        )
        for previous, text in pairwise("=".join(["", *words]).split("="))
    )


def _has_only_selection_options(invocation: Invocation) -> bool:
    return all(
        option[1:].isdigit()
        for option in invocation.options - set(_COMMIT_SELECTION_OPTIONS.split())
    )


def _parse_tar(invocation: Invocation) -> None:
    first_argument = invocation.arguments[0].text if invocation.arguments else ""
    if first_argument.isalpha():  # Options without a dash, as in `tar tzf`.
        invocation.options.update(
            "--list" if character == "t" else f"-{character}" for character in first_argument
        )
    if any(":" in word.text.partition("/")[0] for word in invocation.arguments):
        invocation.escalation_reasons.append("its archive may be on a remote host")


def _has_config_edit_option(invocation: Invocation) -> bool:
    return any(option.startswith(("--un", "--re", "--e", "-e")) for option in invocation.options)


def _is_pure_sed_script(script: str) -> bool:
    offset, match_command = 0, re.compile(_SED_FILTER_COMMAND_PATTERN).match
    while offset < len(script) and (match := match_command(script, offset)):
        offset = match.end()
    return offset == len(script) and UNKNOWN not in script


def _is_pure_awk_script(script: str) -> bool:
    code = re.sub(r'"(?:\\.|[^\\"])*"', "", script)
    # A quote inside a /regex/ starts no string, so check such a script with its strings intact.
    code = script if re.search(r'/[^/\s]*"', script) and "/" in code else code
    has_side_effects = re.search(_AWK_SIDE_EFFECTS_PATTERN, code) or re.search(
        _AWK_OUTPUT_REDIRECT_PATTERN, code
    )
    return not has_side_effects and UNKNOWN not in script


def _is_pure_jq_script(script: str) -> bool:
    return not re.search(_JQ_SIDE_EFFECTS_PATTERN, script)


_PURE_FILTER_CHECKS = {
    "sed": _is_pure_sed_script,
    "awk": _is_pure_awk_script,
    "jq": _is_pure_jq_script,
}
_SIDE_EFFECT_DESCRIPTIONS = {
    **dict.fromkeys(("sed", "awk"), "run a command or open another file"),
    "jq": "print the environment or open another file",
}


def _parse_xargs(invocation: Invocation, stdin: Value) -> None:
    items = Value(
        may_split=True, name_scopes=() if invocation.get_role_values("read") else stdin.name_scopes
    )
    placeholders = [value.text for value in invocation.get_role_values("placeholder")] or [
        "{}"
    ] * invocation.has_option("-i")
    inner_argv = invocation.inner_argv or [Value("echo")]
    invocation.inner_argv = (
        _substitute_placeholder(inner_argv, placeholders[0], items)
        if placeholders
        else [*inner_argv, items]
    )


def _substitute_placeholder(argv: list[Value], placeholder: str, items: Value) -> list[Value]:
    return [
        items._replace(may_split=False)
        if word.text == placeholder
        else word._replace(text=word.text.replace(placeholder, UNKNOWN))
        for word in argv
    ]


def _parse_checkout(invocation: Invocation, directory: str) -> None:
    """Treat `git checkout` of a path, as opposed to a branch, as `git restore`."""
    operand_texts = [operand.text for operand in invocation.operands]
    is_path = any(
        os.path.lexists(os.path.join(directory, text))
        or re.search(r"\.(?!x$)[a-z]+$|[*:]|/$", text)
        for text in operand_texts
    )
    is_path = is_path or not all(operand.is_known for operand in invocation.operands)
    if (
        operand_texts
        and (is_path or operand_texts[1:] or "--" in invocation.options)
        and "-b" not in invocation.options
    ):
        invocation.inner_argv = [Value("git"), Value("restore"), Value("--"), *invocation.operands]


def parse_find_command(invocation: Invocation, directory: str) -> tuple[Value, list[list[Value]]]:
    """Assign the roles in `invocation`. Return the output of `find` and the commands it runs."""
    remaining = invocation.arguments[::-1]
    follows_links = False
    while remaining and remaining[-1].text in ("-H", "-L", "-P", "-E"):
        follows_links |= remaining.pop().text == "-L"
    roots = []
    while remaining and not remaining[-1].text.startswith(("-", "(", "!")):
        roots.append(remaining.pop())
    invocation.role_values = [("list", root) for root in roots or [Value(os.curdir)]]
    tests, commands = _parse_find_expression(invocation, remaining)
    include_patterns, exclude_patterns = _extract_find_filters(tests)
    depth = next((value for test, value in pairwise(tests) if test == "-maxdepth"), "")
    traversal_flags = "links" if follows_links or "-follow" in tests else ""
    scopes = [
        SearchScope(
            os.path.join(directory, root.text),
            traversal_flags,
            include_patterns,
            tuple(
                pattern
                for pattern in exclude_patterns
                if root.text == "." or not pattern.startswith("./")
            ),
            int(depth) if depth.isdecimal() and len(depth) < 4 else -1,
        )
        for root in invocation.get_role_values("list")
    ]
    output = Value(name_scopes=tuple(scopes) if all(root.is_known for root in roots) else ())
    invocation.role_values += [("delete", output)] if "-delete" in tests else []
    return output, [_substitute_placeholder(command, "{}", output) for command in commands]


def _parse_find_expression(
    invocation: Invocation, remaining: list[Value]
) -> tuple[list[str], list[list[Value]]]:
    """Consume the reversed arguments. Return the expression's tokens and its `-exec` commands."""
    tests: list[str] = []
    commands: list[list[Value]] = []
    while remaining:
        word = remaining.pop()
        is_value = tests[-1:] and tests[-1] in _FIND_TESTS_WITH_VALUE
        if not word.is_known and (word.may_split or not is_value):
            invocation.escalation_reasons.append("part of its expression is unknown until run time")
        tests.append(text := word.text)
        if is_value:
            continue
        invocation.options.add("-execdir" if text == "-okdir" else text)
        if text in ("-exec", "-execdir", "-ok", "-okdir"):
            command: list[Value] = []
            commands.append(command)
            while remaining and (argument := remaining.pop()).text != ";":
                if argument.text == "+" and command[-1:] == [Value("{}")]:
                    break
                command.append(argument)
        elif text.startswith(("-fprint", "-fls")) and remaining:
            invocation.role_values.append(("write", remaining.pop()))
    return tests, [command for command in commands if command]


def _extract_find_filters(tests: list[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the include and exclude patterns. A filter that may not always apply is dropped."""
    action_indexes = [
        index for index, test in enumerate(tests) if re.match("-(exec|ok|delete|print|fpr)", test)
    ]
    tests = [
        "!" if test == "-not" else test
        for test in tests[: action_indexes[0] if action_indexes else None]
    ]
    if "," in tests or any(UNKNOWN in test for test in tests) or len(action_indexes) > 1:
        return (), ()
    if any(pair in (("!", "("), ("!", "!")) for pair in pairwise(tests)):
        return (), ()
    alternatives: list[list[str]] = [[]]
    exclude_patterns = []
    for previous, test, value in zip(["", *tests], tests, [*tests[1:], ""], strict=False):
        if test in ("-o", "-or"):
            alternatives.append([])
        elif test in ("-name", "-iname") and previous != "!":
            alternatives[-1].append(value)
        elif previous == "!" and (test == "-name" or (test == "-path" and value[:1] in ".*")):
            exclude_patterns.append(value)
    if "-prune" in tests[:3] and action_indexes and tests[3:4] == ["-o"]:
        alternatives, exclude_patterns = (
            alternatives[1:],
            [*exclude_patterns, f"{tests[1]}/*" if "/" in tests[1] else f"{tests[1]}/"],
        )
    names = tuple(names[0] for names in alternatives) if all(alternatives) else ()
    return names, tuple(exclude_patterns) if len(alternatives) == 1 else ()
