"""The matcher's rules, on single documents and on the labelled drift cases."""

import json
from pathlib import Path

import pytest

from factsite.tracking.document import Document
from factsite.tracking.matcher import Matcher
from factsite.tracking.model import Kind, TrackedFact

VERSION_FACT = TrackedFact(
    "version", "1.5.0", Kind.VERSION, ("1.4.2", "1.0.0", "0.3.1"), ("kettle",)
)
MINIMUM_FACT = TrackedFact("python", "3.12", Kind.MINIMUM, ("3.9", "3.6.3"), ("Python",))
TIMEOUT_FACT = TrackedFact("timeout", "10 min", Kind.VALUE, ("5 min",), ("lock timeout", "ロック"))
STAGE_FACT = TrackedFact(
    "sync", "stable", Kind.STAGE, ("preview",), ("folder syncing", "同步", "동기화")
)
NAME_FACT = TrackedFact("command", "pour", Kind.NAME, ("decant",))
MATCHER = Matcher([VERSION_FACT, MINIMUM_FACT, TIMEOUT_FACT, STAGE_FACT, NAME_FACT])


def find_texts_and_replacements(text, file="guide.md", matcher=MATCHER):
    return [(value.text, value.replacement) for value in find_stale_values(text, file, matcher)]


def find_stale_values(text, file="guide.md", matcher=MATCHER):
    return matcher.find_stale_values(Document(file, text))


@pytest.mark.parametrize(
    ("text", "value", "replacement"),
    [
        ("The lock timeout is 5 min.", "5 min", None),
        ("It has a 5-minute timeout, set by `KETTLE_LOCK_TIMEOUT`.", "5-minute", None),
        ("# Timeouts of locks\n\n## Default\n\nIt is 5 minutes.", "5 minutes", None),
        ("---\ntitle: Lock timeout\n---\n\nIt is 5 min.", "5 min", None),
        ("| Plan | Lock timeout |\n| - | - |\n| Free | 5 min |", "5 min", None),
        ("ロックは5分で解除されます。", "5分", None),
        ("Install kettle 1.4.2.", "1.4.2", "1.5.0"),
        ("最新版はkettle 1.4.2です。", "1.4.2", "1.5.0"),
        ("```\npip install kettle[all]==1.4.2\n```", "1.4.2", "1.5.0"),
        ("```\nFROM example.com/kettle:1.4.2-slim\n```", "1.4.2", "1.5.0"),
        ("<https://example.com/kettle/download/v1.4.2/a.zip>", "1.4.2", "1.5.0"),
        ("```\n- repo: https://example.com/kettle-hooks\n  rev: v1.4.2\n```", "1.4.2", "1.5.0"),
        ('```\nkettle = "0.3"\n```', "0.3", None),
        ("`kettle_build>=1.4.2,<2`", "1.4.2", "1.5.0"),
        ("`kettle_build>=1.4.2,<1.5`", "1.4.2", None),
        ("Use kettle 1.4.2 or 1.3.0.", "1.4.2", None),
        (f"`kettle:1.4.2@sha256:{'ab' * 32}`", "1.4.2", None),
        ("# Kettle\n\nThis is version 1.4.2.", "1.4.2", None),
        ("```\ncurl -O https://example.com/kettle/1.4.2.zip\nunzip 1.4.2.zip\n```", "1.4.2", None),
        ('<script src="https://a.test/kettle@1.4.2"\n integrity="sha384-H5Sr">', "1.4.2", None),
        (f"```\nurl: https://a.test/kettle/1.4.2\nsha256: {'ab' * 32}\n```", "1.4.2", None),
        ("Kettle 1.4.2 leaks.", "1.4.2", None),
        ("Install `kettle==0.3.1`.", "0.3.1", None),
        ("Pin it, e.g. `kettle:1.4.2`.", "1.4.2", "1.5.0"),
        ("To downgrade:\n\n```\npip install kettle==1.4.2\n```", "1.4.2", None),
        ("Get https://example.com/kettle/1.4.2.zip\n\n```\nunzip 1.4.2.zip\n```", "1.4.2", None),
        ("```\nasdf install kettle 1.4.2\n```", "1.4.2", "1.5.0"),
        ("# Installation\n\nBring Python >= 3.9.", "3.9", None),
        ("It runs on Python 3.9+.", "3.9", None),
        ("It requires Python 3.8.", "3.8", None),
        ("## Prerequisites\n\nPython 3.11", "3.11", None),
        ("Kettle benötigt Python 3.6.3 oder höher.", "3.6.3", None),
        ("需要Python 3.9以上。", "3.9", None),
        ("```\npython-version: [3.9, 3.12]\n```", "3.9", None),
        ("Support for syncing a folder is _experimental_.", "experimental", None),
        ("同步功能处于预览阶段。", "预览", None),
        ("동기화는 베타입니다.", "베타", None),
        ("Run `kettle decant`.", "decant", "pour"),
        ("See https://example.com/decant/.", "decant", None),
    ],
)
def test_stale_value_is_reported(text, value, replacement):
    assert find_texts_and_replacements(text) == [(value, replacement)]


@pytest.mark.parametrize(
    "text",
    [
        "The lock timeout is 15 min, or 2.5 min on a laptop.",
        "- The lock timeout is configurable.\n- Tea takes 5 min.",
        "# Lock timeout\n\nIt is configurable.\n\n# Tea\n\nIt takes 5 min.",
        "The lock timeout was 5 min.",
        "The lock timeout rose from 5 min to 10 min.",
        "Set the lock timeout to 5 min, 10 min or an hour.",
        "Since kettle 1.4.2, it whistles.",
        "Before v1.4.2, kettle is silent.",
        "Kettle 1.4.2 and earlier are silent.",
        "Whistling needs kettle 1.4.2 or later.",
        "kettle 1.4.2より前は鳴りません。",
        "## Changelog\n\n- kettle 1.4.2 whistles",
        "# Kettle\n\n`matplotlib>=1.4.2`",
        "Kettle works with Teapot 1.4.2.",
        "Install kettle 1.4.20, 11.4.2 or 1.4.2rc1.",
        '# Kettle\n\n```\ntomli = { version = "^1.4.2" }\n```',
        "# Kettle\n\n```\n- repo: https://example.com/other\n  rev: 1.4.2\n```",
        "```\nkettle clone --branch v1.0.0\n```",
        "It requires Python 3.12, or Python 3 on a server.",
        "Kettle 0.3.1 leaks.",
        "```\nCompiling kettle v1.4.2\n```",
        "It prints something like `kettle 1.4.2`.",
        "For example:\n\n```\nFROM kettle:0.3.1\n```",
        "Whistling needs `kettle>=1.4.2`.",
        "See https://example.com/kettle/blob/v1.4.2/main.py",
        "Python 3.9+ has generic lists.",
        "The `whistle` option requires Python 3.9.",
        "# Installation\n\nThis feature needs Python 3.9.",
        '# Installation\n\nSet `requires-python = ">=3.9"`.',
        "# Installation\n\n| Backend | Supported Python |\n| - | - |\n| teapot | 3.9+ |",
        "Drop support for Python 3.9.",
        "Python 3.9 is not supported.",
        "It needs Python 3.12; its plugins can target Python 3.3.",
        "```\nkettle set minimum-version := '1.4.2'\n```",
        "If your project needs Python 3.9, pin it.",
        "Python needs `matplotlib>=3.9`.",
        '```\nrequires-python = ">=3.9"\n```',
        "Support for [HTTP/2](https://python-kettle.example/http2/).",
        "Folder syncing ignores `--preview`.",
        "A preview shows the folder.",
        "Folder syncing is no longer experimental.",
        "Use a decanter, or `decant-all`.",
        "`decant` was renamed.",
    ],
)
def test_true_statement_is_not_reported(text):
    assert find_texts_and_replacements(text) == []


@pytest.mark.parametrize(
    "file", ["CHANGELOG.md", "docs/release-notes/a.md", "blog/a.md", "notes/2026-03-01.md"]
)
def test_history_file_is_skipped(file):
    assert find_texts_and_replacements("Install kettle 1.4.2.", file) == []


def test_document_with_front_matter_date_is_skipped_except_under_docs():
    text = "---\ndate: 2026-03-01\n---\nInstall kettle 1.4.2."
    assert not find_texts_and_replacements(text, "content/a.md")
    assert find_texts_and_replacements(text, "docs/a.md")


@pytest.mark.parametrize(
    ("file", "text", "location"),
    [
        ("a.rst", "Lock timeout\n====\n\nIt is 5 min.\n\nTea\n====\n\nIt is 5 min.", (4, 7)),
        ("a.rst", ".. option:: lock_timeout\n\n   Is 5 min.\n\nTea takes 5 min.", (3, 7)),
        ("a.html", "<h2>Lock timeout</h2>\n<p>Is 5 min.<h2>Tea</h2><p>Is 5 min.", (2, 7)),
        ("a.html", "<table><tr><th>Lock timeout<tr><td>5 min</table><p>5 min", (1, 36)),
        ("a.po", 'msgid "Lock timeout"\nmsgstr "5 分"\n\n#~ msgid "Lock timeout: 5 min"', (2, 9)),
        ("a.md", "```\n# Lock timeout\n```\n\n5 min\n\n> Lock timeout: 5 min", (7, 17)),
    ],
)
def test_blocks_and_headings_follow_the_format(file, text, location):
    assert [(value.line, value.column) for value in find_stale_values(text, file)] == [location]


@pytest.mark.parametrize(
    ("file", "exempt_text"),
    [
        ("a.md", "kettle 1.4.2 <!-- facts: ignore -->"),
        ("a.md", "<!-- facts: ignore -->\nUse\nkettle 1.4.2"),
        ("a.md", "<!-- facts: ignore (an example) -->\n\n```\na\n\nkettle==1.4.2\n```"),
        ("a.md", "```\nkettle==1.4.2  # facts: ignore\n```"),
        ("a.mdx", "{/* facts: ignore */}\n\nkettle 1.4.2"),
        ("a.rst", ".. facts: ignore\n\n.. code-block:: sh\n\n   a\n\n   kettle==1.4.2"),
        ("a.html", "<p>A.</p>\n<!-- facts: ignore -->\n<p>Use\nkettle 1.4.2</p>"),
        ("a.po", '# facts: ignore\nmsgid "kettle 1.4.2"'),
    ],
)
def test_exemption_covers_only_its_line_or_the_next_block(file, exempt_text):
    document = Document(file, f"{exempt_text}\n\nInstall kettle 0.3.1\n")
    assert [value.text for value in MATCHER.find_stale_values(document)] == ["0.3.1"]
    assert document.find_unused_exemptions() == []
    fixed_document = Document(file, document.text.replace("1.4.2", "1.5.0"))
    MATCHER.find_stale_values(fixed_document)
    assert [finding.warning for finding in fixed_document.find_unused_exemptions()] == [True]


def test_file_exemption_applies_unless_quoted():
    comment = "<!-- facts: ignore-file -->"
    assert not find_texts_and_replacements(f"kettle 1.4.2\n\n{comment}")
    assert find_texts_and_replacements(f"kettle 1.4.2\n\n`{comment}`")
    assert find_texts_and_replacements(f"kettle 1.4.2\n\n```\n{comment}\n```")


def test_prerelease_does_not_outdate_the_last_release():
    matcher = Matcher([VERSION_FACT._replace(value="1.5.0.dev0")])
    assert find_texts_and_replacements("kettle==1.4.2\n\nkettle==0.3.1", matcher=matcher) == [
        ("0.3.1", None)
    ]


def test_version_from_the_lock_stays_fixable_after_further_releases():
    matcher = Matcher([VERSION_FACT.add_previous(["0.3.1"])])
    assert find_texts_and_replacements("Install kettle 0.3.1.", matcher=matcher) == [
        ("0.3.1", "1.5.0")
    ]
    assert find_texts_and_replacements("Install kettle 0.3.1.") == [("0.3.1", None)]


def test_link_url_is_not_fixed_without_its_text():
    text = "It is part of [kettle 1.4.2](https://example.com/kettle/1.4.2)."
    assert find_texts_and_replacements(text) == [("1.4.2", None)] * 2


def test_minimum_of_another_component_is_not_stale():
    matcher = Matcher([MINIMUM_FACT, TrackedFact("plugin", "3.10", Kind.MINIMUM, (), ("Python",))])
    assert find_texts_and_replacements("The plugin requires Python 3.10.")
    assert not find_texts_and_replacements("The plugin requires Python 3.10.", matcher=matcher)


def test_drift_cases_meet_the_target_rates():
    reported_locations, locations_by_label = set(), {"stale": set(), "keep": set()}
    for line in Path(__file__).with_name("drift-cases.jsonl").read_text("utf-8").splitlines():
        case = json.loads(line)
        fact = TrackedFact("fact", **case["track"])
        for file, text in case["files"].items():
            stale_values = find_stale_values(text, file, Matcher([fact]))
            reported_locations |= {(case["name"], file, value.line) for value in stale_values}
        for label, locations in locations_by_label.items():
            locations.update((case["name"], *location) for location in case[label])
    assert (
        len(reported_locations & locations_by_label["stale"])
        >= 0.85 * len(locations_by_label["stale"])
        > 0
    )
    assert len(reported_locations & locations_by_label["keep"]) <= 0.15 * len(
        locations_by_label["keep"]
    )
    assert reported_locations <= locations_by_label["stale"] | locations_by_label["keep"]
