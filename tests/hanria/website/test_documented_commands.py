"""The commands on the built pages, run in a real shell, print the output that the pages show."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.fixtures.external_tools import find_tool
from tests.fixtures.site import read_directory

HOSTED_URL = "https://check.hanria.ai"
# Matches output that varies between runs: timestamps, log digests and random request ids.
NONDETERMINISTIC_TEXT_PATTERN = re.compile(
    r'20[2-8]\d-\d\d-\d\d[T\d:.+Z ]*|(?<!_digest": ")\b[0-9a-f]{64}\b|\b[0-9a-f]{16}\b'
)


def extract_code_blocks(markdown):
    """Return the language, the preceding paragraph and the content of each fenced block."""
    tokens = MarkdownIt().parse(markdown)
    return [
        (
            token.info,
            tokens[index - 2].content if tokens[index - 1].tag == "p" else "",
            token.content,
        )
        for index, token in enumerate(tokens)
        if token.type == "fence"
    ]


def run_shell(script, directory):
    assert "hanria.ai" not in script
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        ["sh", "-c", script],
        cwd=directory,
        env={"PATH": path, "HOME": f"{directory}-home"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def run_page_commands(markdown, directory, is_selected, service=""):
    """Run the page's `sh` blocks that match `is_selected`, check their output, and count them."""
    code_blocks, command_count = extract_code_blocks(markdown), 0
    for (language, preceding_paragraph, code), (_, caption, output) in zip(
        code_blocks, [*code_blocks[1:], ("",) * 3], strict=False
    ):
        if re.fullmatch(r"[\w-]+\.json", preceding_paragraph):
            (directory / preceding_paragraph).write_text(code)
        if language != "sh" or not is_selected(code):
            continue
        process, command_count = (
            run_shell(code.replace(HOSTED_URL, service), directory),
            command_count + 1,
        )
        if caption.startswith("The answer"):
            response = json.loads(process.stdout)
            assert response.pop("receipt")["outcome"] == response["outcome"]
            assert response == json.loads(output)
        elif caption.startswith("Output"):
            assert NONDETERMINISTIC_TEXT_PATTERN.sub(
                "…", process.stdout
            ) == NONDETERMINISTIC_TEXT_PATTERN.sub("…", output), code
            assert str(process.returncode) == caption.split()[-1], code
        elif "npm publish" in code:  # The guide's example of a denied command.
            assert (process.returncode, "\ndeny: run npm/publish/" in process.stdout) == (1, True)
        else:
            assert process.returncode == 0, code + process.stdout
    return command_count


def read_english_pages(built_site):
    return {
        path: data.decode()
        for path, data in read_directory(built_site.dist).items()
        if path.endswith(("index.md", "-full.txt")) and not re.match("(ja|zh|ko)/", path)
    }


def is_skill_command(code):
    return "hanria/scripts/" in code


def test_skill_commands_print_documented_output(built_site, bundle, tmp_path):
    command_count = 0
    for index, text in enumerate(read_english_pages(built_site).values()):
        directory = tmp_path / str(index)
        directory.mkdir()
        if re.search(r"zipfile .*\n *python3 hanria/", text):
            for path in built_site.dist.glob("skill/hanria-skill.zip*"):
                shutil.copy(path, directory)
        else:
            (directory / "hanria").symlink_to(bundle)
        command_count += run_page_commands(text, directory, is_skill_command)
    assert command_count >= 20


def test_pages_say_to_save_each_file_that_a_command_reads(built_site):
    files_without_save_step = []
    for path, text in read_english_pages(built_site).items():
        for _, name, content in extract_code_blocks(text):
            if not re.fullmatch(r"[\w-]+\.json", name):
                continue
            text_before, _, text_after = text.partition(content)
            command = re.search(rf"(?s)```sh\n[^`]*(?<![\w/-]){re.escape(name)}", text_after)
            if command:
                section = text_before.rpartition("\n## ")[2] + text_after[: command.start()]
                if not re.search(r"(?i)\bsave\b", section):
                    files_without_save_step.append((path, name))
    assert files_without_save_step == []


@pytest.mark.full
@pytest.mark.parametrize("is_corrupt", [False, True])
@pytest.mark.parametrize("page", ["developers", "guides/claude-code-hook"])
def test_archive_is_extracted_only_if_checksum_matches(built_site, tmp_path, page, is_corrupt):
    find_tool("curl")
    find_tool("shasum")
    source_directory = shutil.copytree(built_site.dist / "skill", tmp_path / "source/skill")
    if is_corrupt:  # A trailing byte changes the checksum but leaves the archive extractable.
        with (source_directory / "hanria-skill.zip").open("ab") as archive:
            archive.write(b"\0")
    working_directory = tmp_path / "project"
    working_directory.mkdir()
    text = built_site.read_file(f"dist/{page}/index.md")
    (script,) = [code for *_, code in extract_code_blocks(text) if "zipfile" in code]
    if "curl" not in script:
        for path in source_directory.glob("hanria-skill.zip*"):
            shutil.copy(path, working_directory)
    script = script.replace("https://hanria.ai", source_directory.parent.as_uri())
    result = run_shell(script, working_directory)
    assert (result.returncode != 0) == is_corrupt, result.stdout
    assert (working_directory / "hanria").exists() != is_corrupt


def test_misquoted_output_is_detected(built_site, bundle, tmp_path):
    (tmp_path / "hanria").symlink_to(bundle)
    text = built_site.read_file("dist/permit-deny-escalate/index.md")
    with pytest.raises(AssertionError):
        run_page_commands(text.replace('"deny"', '"permit"'), tmp_path, is_skill_command)


def test_skill_instructions_commands_succeed(bundle, tmp_path):
    directory = shutil.copytree(bundle, tmp_path / "hanria")
    shutil.copy(directory / "examples/triage/mandate.json", directory)
    assert run_page_commands((directory / "SKILL.md").read_text(), directory, bool) == 2


def test_html_and_translations_have_same_code_as_markdown(built_site):
    from selectolax.lexbor import LexborHTMLParser

    for page in built_site.dist.rglob("index.html"):
        source = "developers" if page.parent.name in ("ja", "zh", "ko") else page.parent
        markdown_blocks = [
            code
            for *_, code in extract_code_blocks((built_site.dist / source / "index.md").read_text())
        ]
        assert [
            node.text() for node in LexborHTMLParser(page.read_text()).css("pre")
        ] == markdown_blocks


@pytest.mark.full
def test_curl_examples_print_documented_response(built_site, service, tmp_path):
    find_tool("curl")
    texts = read_english_pages(built_site).values()
    assert (
        sum(
            run_page_commands(
                text, tmp_path, lambda code: f"{HOSTED_URL}/v1/check" in code, service
            )
            for text in texts
        )
        >= 3
    )


@pytest.mark.full
def test_download_commands_extract_bundle(site, bundle, tmp_path):
    find_tool("curl")
    with site.serve_site("--no-reload") as url:
        page = run_shell(f"curl -fsS {url}developers/index.md", tmp_path).stdout
        assert run_page_commands(page, tmp_path, lambda code: "hanria-skill.zip" in code) == 1
    assert (tmp_path / "hanria/SKILL.md").read_bytes() == (bundle / "SKILL.md").read_bytes()
