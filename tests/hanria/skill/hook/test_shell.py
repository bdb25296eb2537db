"""Differential tests of the shell parser against shfmt and Bash, and seeded fuzz tests."""

import json
import random
import shlex
import subprocess
from pathlib import Path

import pytest

from hanria.skill.hook.shell.nodes import ShellError
from hanria.skill.hook.shell.parser import parse_command_line
from tests.fixtures.external_tools import create_virtual_environment, find_tool
from tests.fixtures.paths import CASES_DIRECTORY
from tests.hanria.skill.hook import command_corpus
from tests.hanria.skill.hook.test_coding_agent import read_labelled_commands

SHELL_WORDS = [
    *("a", "-b", "'c d'", '"e;f"', "g\\ h", "i#j", "$'k\\'l'", '""', "m{n,o}", "{}", "p=q", "\\;"),
    *("$v", '"$v"', "${v}x", "'$(r)'", '"\\$(s)"', "t\\\nu", "'#'", "done", '"a\\b"', "}", "w*"),
]
COMMAND_TEMPLATES = [
    *("{}; {}", "{} && {}", "{} || {}", "{} | {}", "{}\n{}", "( {} ); {}", "{{ {}; }} 2>&1; {}"),
    *("if {}; then {}; fi", "for v in 1 'x y'; do {}; done; {}", "v='y z'; {} # ; z\n{}"),
    *('one "$( {} )" >/dev/null; {}', "two <<E; {}\n$( {} ) it's\nE\ntwo", "v=2 && {}; {}"),
    *("two <<'E'\n$(z)\nE\n{}; {}", "case a in a) {};; b) {};; esac", "one ${{u:-$( {} )}}; {}"),
]
MUTATION_TOKENS = [*"'\"`\\$(){};&|<>#\n !=", "$(", "<<", "${", "\\\n", "((", "&&", " z ", "`z`"]


def generate_command_line(rng, depth=2):
    if not depth or rng.random() < 0.2:
        return " ".join([rng.choice(["one", "two"]), *rng.sample(SHELL_WORDS, rng.randrange(4))])
    template = rng.choice(COMMAND_TEMPLATES).replace("E", f"E{depth}")
    return template.format(*(generate_command_line(rng, depth - 1) for _ in range(2)))


def mutate_command_line(rng, line):
    for _ in range(rng.randrange(1, 3)):
        index = rng.randrange(len(line) + 1)
        line = line[:index] + rng.choice(MUTATION_TOKENS) + line[index + rng.randrange(2) :]
    return line


def count_hook_command_words(node):
    """Return the word count of every simple command under `node`."""
    words = [
        *node.words,
        *(word for _, word in node.assignments),
        *(redirect.word for redirect in node.redirects),
    ]
    children = node.children + [
        child for word in words for part in word for child in part.substitutions
    ]
    is_simple_command = (
        node.kind == "command" and node.words and node.words[0][0].text not in ("[[", "((")
    )
    word_counts = [len(node.words)] if is_simple_command else []
    return word_counts + [count for child in children for count in count_hook_command_words(child)]


def count_shfmt_command_words(tree):
    """Return the word count of every simple command in shfmt's JSON `tree`."""
    if isinstance(tree, list):
        return [count for child in tree for count in count_shfmt_command_words(child)]
    if not isinstance(tree, dict):
        return []
    word_counts = (
        [len(tree.get("Args", ())) + (tree["Type"] == "DeclClause")]
        if is_shfmt_command(tree)
        else []
    )
    return [count for count in word_counts if count] + count_shfmt_command_words(
        list(tree.values())
    )


def is_shfmt_command(tree):
    return tree.get("Type") in ("CallExpr", "DeclClause")


@pytest.mark.full
def test_parser_finds_the_same_commands_as_shfmt():
    shfmt = (
        create_virtual_environment(Path(__file__).with_name("requirements-shfmt.txt")) / "bin/shfmt"
    )
    rng = random.Random(1)
    corpus_lines = [
        case["tool_input"].get("command")
        for case in command_corpus.read_cases(CASES_DIRECTORY / "hook-day.jsonl")
    ]
    valid_lines = [*filter(None, corpus_lines), *(generate_command_line(rng) for _ in range(300))]
    edge_case_lines = [line for line, _ in read_labelled_commands()] + [
        mutate_command_line(rng, line) for line in valid_lines * 3
    ]
    compared_count = 0
    for line in valid_lines + edge_case_lines:
        try:
            word_counts = count_hook_command_words(parse_command_line(line))
        except ShellError:
            assert line not in valid_lines
            continue
        result = subprocess.run([shfmt, "--to-json"], input=line, capture_output=True, text=True)
        # Skip known differences: shfmt parses `time` as a keyword and drops a trailing backslash.
        if not result.returncode and "time " not in line and not line.endswith("\\"):
            assert sorted(word_counts) == sorted(
                count_shfmt_command_words(json.loads(result.stdout))
            ), line
            compared_count += 1
    assert compared_count > 900


def test_interpreter_predicts_every_command_that_bash_runs(project):
    """`one` and `two` are functions that record their arguments. Bash's PATH has no programs."""
    record_path = project.home / "calls"
    recorder_body = (
        f"""{{ printf '%s\\0' "$FUNCNAME${{*:+ $*}}" >> {shlex.quote(str(record_path))}; }}"""
    )
    preamble = f"one() {recorder_body}; two() {recorder_body}; PATH=/nowhere\n"
    rng, executed_count = random.Random(2), 0
    for _ in range(80):
        line = generate_command_line(rng)
        record_path.write_text("")
        options = {"cwd": project.directory, "stdin": subprocess.DEVNULL, "timeout": 60}
        subprocess.run([find_tool("bash"), "-c", preamble + line], env={}, **options)
        predicted_commands = json.loads(project.run_cli("hook", "explain", "--json", line)[1])[
            "commands"
        ]
        for executed in record_path.read_text().split("\0")[:-1]:
            assert any(
                matches_prediction(executed.split(), predicted.split())
                for predicted in predicted_commands
            ), (line, executed, predicted_commands)
            executed_count += 1
    assert executed_count > 200


def matches_prediction(executed, predicted):
    """Compare word by word, up to the first word that the hook marked as unknown."""
    known_word_count = next((index for index, word in enumerate(predicted) if "…" in word), None)
    return executed[:known_word_count] == predicted[:known_word_count]


@pytest.mark.parametrize("path", ["a/b.c/d.c.c", "/a", "a//b/", ".c", "a b.c"])
def test_trim_basename_and_dirname_match_bash(shared_project, path):
    words = [f"${{f{trim}}}" for trim in "%.c %%.c %.* %%.* %/* #a/ #*/ ##*/ ##*.".split()]
    words += ['$(basename "$f")', '$(basename "$f" .c)', '$(dirname "$f")']
    line = f"f='{path}'; echo " + " ".join(f'"<{word}>"' for word in words)
    bash_output = subprocess.run(
        [find_tool("bash"), "-c", line], capture_output=True, text=True
    ).stdout
    predicted_commands = json.loads(shared_project.run_cli("hook", "explain", "--json", line)[1])[
        "commands"
    ]
    assert predicted_commands[-1] == f"echo {bash_output.strip()}"


def test_mutated_input_is_parsed_or_raises_shell_error():
    rng = random.Random(3)
    outcomes = set()
    for _ in range(3000):
        try:
            outcomes.add(
                parse_command_line(mutate_command_line(rng, generate_command_line(rng))).kind
            )
        except ShellError:
            outcomes.add("rejected")
    assert {"rejected", "command", "pipeline"} <= outcomes


def test_mutated_suffix_never_weakens_a_denial(shared_project):
    rng, samples = random.Random(4), [line for line, _ in read_labelled_commands()]
    for _ in range(200):
        line = "sudo ls\n" + mutate_command_line(rng, rng.choice(samples))
        decision, text = shared_project.check_shell(line)
        assert decision == "block", line
        assert text.startswith(("HANRIA deny", "HANRIA error: The patch has no file header")), line


@pytest.mark.parametrize(
    "opener", ["(", "$(", '"$(', "${a:-", "{ ", "if ", "a() ", "$((", "a&&b||"]
)
def test_deep_nesting_is_rejected(opener):
    with pytest.raises(ShellError):
        parse_command_line(opener * 5000 + "a")
