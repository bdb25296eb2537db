"""Rendering of the social card."""

import struct
from pathlib import Path

import pytest

from factsite.outputs import social_card
from factsite.outputs.social_card.text_layout import Font, TextBox

TEMPLATE_FILE = "site/layouts/social-card.svg"
SERIF_FONT_PATH = Path(social_card.__file__).with_name("fonts") / "NotoSerif-Regular.ttf"
ICON_ELEMENT = '<image href="/favicon.svg" width="96" height="96"/>'


def add_icon_to_card(site):
    site.copy_theme_layout("social-card.svg")
    site.edit_file(TEMPLATE_FILE, "</svg>", f"{ICON_ELEMENT}</svg>")


def build_card(site):
    """Build `site`, and return the card's PNG bytes and the findings."""
    result = site.build_site("--no-audit")
    assert result.exit_code == 0, result.stdout
    return (site.dist / "assets/social-card.png").read_bytes(), result.findings


def test_card_changes_with_product_name_and_icon(blank_site):
    add_icon_to_card(blank_site)
    original_card, warnings = build_card(blank_site)
    assert (original_card[1:4], struct.unpack(">II", original_card[16:24]), warnings) == (
        b"PNG",
        (1200, 630),
        [],
    )
    blank_site.edit_file("data/facts.yaml", "name: Sprout", "name: Růže & <Сад>")
    renamed_card, warnings = build_card(blank_site)
    assert (renamed_card != original_card, warnings) == (True, [])
    blank_site.edit_file("data/facts.yaml", "name: Růže & <Сад>", "name: Sprout")
    assert build_card(blank_site)[0] == original_card
    blank_site.edit_file("site/static/favicon.svg", "#1c6b45", "#000")
    assert build_card(blank_site)[0] != original_card


def test_cached_build_does_not_render_card(blank_site, monkeypatch):
    original_card = build_card(blank_site)
    monkeypatch.setattr("factsite.outputs.social_card.output.render_card", None)
    blank_site.edit_file("content/index.md", "## The parts", "## Parts")
    assert build_card(blank_site) == original_card


@pytest.mark.parametrize(("name", "expected_message"), [("芽", "no “芽”"), ("W" * 90, "too long")])
def test_unrenderable_text_reports_warning(blank_site, name, expected_message):
    blank_site.edit_file("data/facts.yaml", "name: Sprout", f"name: {name}")
    warning = build_card(blank_site)[1][0]
    assert (warning["file"], warning["rule"], warning["text"]) == (
        TEMPLATE_FILE,
        "social-card",
        name,
    )
    assert expected_message in warning["message"]


def test_custom_font_is_used_and_not_published(blank_site):
    original_card, _ = build_card(blank_site)
    blank_site.copy_theme_layout("social-card.svg")
    blank_site.write_file("site/fonts/Own.ttf", SERIF_FONT_PATH.read_bytes())
    blank_site.edit_file(TEMPLATE_FILE, "<text ", '<text font-family="Own.ttf" ')
    assert build_card(blank_site)[0] != original_card
    assert not list(blank_site.dist.rglob("*.ttf"))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("</svg>", ""),
        ("<text ", '<text font-family="Arial" '),
        ("</text>", "<tspan/></text>"),
        ('font-size="88"', 'font-size="big"'),
        ("/favicon.svg", "/a.css"),
    ],
)
def test_invalid_template_is_rejected(blank_site, old, new):
    add_icon_to_card(blank_site)
    blank_site.write_file("site/static/a.css", "a {}")
    blank_site.edit_file(TEMPLATE_FILE, old, new)
    assert [(finding["file"], finding["rule"]) for finding in blank_site.build_site().findings] == [
        (TEMPLATE_FILE, "bad-template")
    ]


def test_text_wraps_and_shrinks_to_fit_box():
    box = TextBox(x=100, y=500, font_size=80, spacing=0, width=300, max_lines=2, anchor=0)
    path = Font(SERIF_FONT_PATH.read_bytes()).build_text_outline("Keep every plant alive", box)
    coordinates = list(map(float, path.translate(dict.fromkeys(b"MLQCZ", " ")).split()))
    assert 100 <= min(coordinates[::2]) < 350 < max(coordinates[::2]) <= 400
    assert 340 < min(coordinates[1::2]) < 420
