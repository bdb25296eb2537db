"""The console's steps with a real browser's Back and Forward buttons."""

import json

import pytest

from tests.fixtures.paths import HANRIA_EXECUTABLE
from tests.hanria.console.client import start_console

pytestmark = pytest.mark.full


def click_button(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).click()


def test_back_keeps_the_edits_and_reports_the_grant(browser, tmp_path):
    mandate_path = tmp_path / "mandate.json"
    options = "--mandate", mandate_path, "--log", tmp_path / "log.jsonl"
    with start_console(HANRIA_EXECUTABLE, *options) as url, browser.new_context() as context:
        page = context.new_page()
        page.goto(url)
        page.get_by_role("link", name="Grant a mandate").click()
        click_button(page, "Continue")
        page.fill("#rule1-ceiling", "20")
        page.fill("#rule1-amount-day", "40")
        page.select_option("#rule0-placing", "remove", force=True)
        click_button(page, "Continue")
        page.go_back()
        assert page.input_value("#rule0-ceiling") == "20"
        assert page.input_value("#rule0-placing") == ""
        click_button(page, "Continue")
        page.fill("#problem", "Slow.")
        click_button(page, "Continue")
        page.go_back()
        assert page.input_value("#problem") == "Slow."
        page.go_forward()
        click_button(page, "Grant")
        page.go_back()
        assert "It is the present mandate" in page.inner_text("main")
    clause, _ = json.loads(mandate_path.read_bytes())["clauses"]
    assert clause["match"]["max_amount"]["value"] == "20"
    assert clause["limits"][0]["amount"]["value"] == "40"
