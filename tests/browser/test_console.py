"""Grant, approve and revoke in Chromium, with a real gate in front of the demo server."""

import os
import re

import pytest

from hanria.gate.demo.scenario import SHOP_COMMAND
from tests.browser.test_in_chromium import AXE_AUDIT_SCRIPT, SIDEWAYS_SCROLL_SCRIPT
from tests.fixtures.paths import HANRIA_EXECUTABLE
from tests.hanria.console.client import create_signer, start_console
from tests.hanria.gate.gate_fixture import TIMEOUT_SECONDS, GateFixture, get_outcome, get_reply_text

pytestmark = pytest.mark.full
REFUND_ARGUMENTS = {"order_id": "1001", "currency": "EUR", "customer": "c-17"}


class KeyboardUser:
    """Operate a page by keyboard only, and collect script, accessibility and layout errors."""

    def __init__(self, page, axe_script):
        self.page, self.axe_script, self.errors = page, axe_script, []
        page.set_default_timeout(TIMEOUT_SECONDS * 1000)
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on(
            "console",
            lambda message: "Security Policy" in message.text and self.errors.append(message.text),
        )

    def tab_to(self, target):
        for _ in range(60):
            if target.evaluate("element => element === document.activeElement"):
                return
            self.page.keyboard.press("Tab")
        pytest.fail(f"Tab never reaches {target}")

    def fill_field(self, label, text):
        self.tab_to(self.page.get_by_label(label).locator("visible=true").first)
        self.page.keyboard.press("Control+A")
        self.page.keyboard.insert_text(text)

    def activate_element(self, role, name):
        self.tab_to(self.page.get_by_role(role, name=name))
        with self.page.expect_navigation():
            self.page.keyboard.press("Enter")

    def wait_for_text(self, text):
        self.page.locator("main").get_by_text(text).first.wait_for()

    def check_page(self, page_name):
        """Check the page at mobile and desktop widths, in the dark and light themes."""
        assert not re.search(r'[{}]|":', self.page.inner_text("main")), "the page displays JSON"
        self.page.evaluate(self.axe_script)
        for theme, width in (("dark", 320), ("light", 1100)):
            self.page.emulate_media(color_scheme=theme)
            self.page.set_viewport_size({"width": width, "height": 800})
            self.errors += [
                f"{page_name}, {theme}: {violation}"
                for violation in self.page.evaluate(AXE_AUDIT_SCRIPT)
            ]
            self.errors += [f"{page_name} scrolls sideways"] * self.page.evaluate(
                SIDEWAYS_SCROLL_SCRIPT
            )
            if directory := os.environ.get("SCREENSHOTS"):
                path = f"{directory}/{page_name}-{theme}.png"
                self.page.screenshot(path=path, full_page=True, caret="initial")


def test_grant_approve_and_revoke(browser, node_modules, tmp_path):
    key, signers = create_signer(tmp_path, "owner")
    with GateFixture(tmp_path) as gate_fixture, browser.new_context() as context:
        gate_fixture.mandate_path.unlink()
        agent = gate_fixture.start_gate(
            "--signers", str(signers), "--agent", "support-agent", server=SHOP_COMMAND
        )
        assert "refund" not in agent.list_tools()
        page = context.new_page()
        user = KeyboardUser(page, (node_modules / "axe-core/axe.min.js").read_text())
        options = [
            "--mandate",
            gate_fixture.mandate_path,
            "--log",
            gate_fixture.log_path,
            "--signers",
            signers,
            "--key",
            key,
        ]
        with start_console(HANRIA_EXECUTABLE, *options) as login_url:
            page.goto(login_url)
            user.check_page("nothing")
            grant_mandate(user)
            tools = agent.list_tools()
            assert "120 EUR in any 24 hours" in tools["refund"]
            assert "delete_customer" not in tools
            approve_request(user, agent)

            user.activate_element("link", "Mandate")
            user.activate_element("link", "Revoke")
            user.check_page("revoke")
            user.activate_element("button", "Revoke the mandate")
            user.wait_for_text("The mandate is revoked")
            assert "refund" not in agent.list_tools()
            assert (
                get_outcome(agent.call_tool("refund", **REFUND_ARGUMENTS, amount="1.00")) == "error"
            )

            user.activate_element("button", "Change it")
            user.fill_field("Budget a day", "300")
            user.activate_element("button", "Continue")
            user.activate_element("button", "Continue")
            user.check_page("changes")
        page.get_by_text("The console has stopped").wait_for()
    assert user.errors == []


def grant_mandate(user):
    user.activate_element("link", "Grant a mandate")
    user.check_page("start")
    user.activate_element("button", "Continue")
    user.fill_field("Most each time", "60")
    user.fill_field("Budget a day", "1,20")
    user.activate_element("button", "Continue")
    user.wait_for_text("no commas")
    user.check_page("bounds")
    user.fill_field("Budget a day", "120")
    user.activate_element("button", "Continue")
    user.fill_field("Problem", "Customers wait days for small refunds.")
    user.check_page("intent")
    user.activate_element("button", "Continue")
    user.check_page("review")
    user.activate_element("button", "Sign and grant")
    user.wait_for_text("Signed by owner")
    user.check_page("mandate")


def approve_request(user, agent):
    user.activate_element("link", "Inbox")
    user.page.evaluate("window.notReloaded = true")
    assert "Refunded 20.00" in get_reply_text(
        agent.call_tool("refund", **REFUND_ARGUMENTS, amount="20.00")
    )
    assert get_outcome(agent.call_tool("refund", **REFUND_ARGUMENTS, amount="75.00")) == "escalate"
    user.wait_for_text("refund 75.00 EUR")
    assert user.page.evaluate("window.notReloaded")
    user.check_page("inbox")
    user.activate_element("link", "refund 75.00 EUR")
    user.fill_field("Your name", "owner")
    user.page.keyboard.press("Enter")  # Enter in a text field must not approve the request.
    user.fill_field("Note", "The parcel was lost.")
    user.check_page("request")
    user.activate_element("button", "Approve once")
    user.activate_element("link", "Activity")
    user.wait_for_text("20 of 120 EUR used")
    assert "Refunded 75.00" in get_reply_text(
        agent.call_tool("refund", **REFUND_ARGUMENTS, amount="75.00")
    )
    user.wait_for_text("95 of 120 EUR used")
    user.check_page("activity")
