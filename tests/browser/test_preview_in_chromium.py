import socket

import pytest

from tests.fixtures.site import SiteFixture

pytestmark = pytest.mark.full


def test_page_follows_restart_and_scenario_and_bar_does_not_cover_footer(browser, tmp_path):
    SiteFixture(tmp_path).run_command("new", "blank", "--blank")
    site, page = (
        SiteFixture(tmp_path / "blank"),
        browser.new_page(viewport={"width": 400, "height": 500}),
    )
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = str(listener.getsockname()[1])
    with site.serve_site("--port", port) as url:
        page.goto(url)
    site.edit_file("content/index.md", "Keep every plant alive", "Water less")
    with site.serve_site("--port", port):
        page.wait_for_selector("h1:has-text('Water less')")
        page.wait_for_load_state()
        held_requests = []
        page.route("**/.preview/scenario", lambda route: held_requests.append(route))
        page.select_option(".preview-bar select", "components.pump.status=released")
        page.wait_for_selector(".preview-bar output:has-text('Building')")
        while not held_requests:
            page.wait_for_timeout(10)
        held_requests[0].continue_()
        page.wait_for_selector("text=pump is released")
        page.wait_for_load_state()
        assert not page.text_content(".preview-bar output")
        assert "Water less" in page.inner_text(".preview-bar details")
        page.evaluate("scrollTo(0, document.body.scrollHeight)")
        footer, bar = (
            page.locator(selector).bounding_box() for selector in ("footer", ".preview-bar")
        )
    assert footer["y"] + footer["height"] <= bar["y"] + 1
