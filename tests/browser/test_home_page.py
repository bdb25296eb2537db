"""The home page's first screen on a phone."""

import pytest

pytestmark = pytest.mark.full
VIEWPORT = {"width": 390, "height": 720}


@pytest.mark.parametrize(
    ("path", "phrases"),
    [
        ("", ["a program that acts for you", "free", "works today", "cannot stop an agent"]),
        ("ja/home/", ["行動するプログラム", "無料", "今すぐ使えます", "止めることはできません"]),
        ("zh/home/", ["替你做事的程序", "免费", "现在就能用", "无法阻止智能体"]),
        ("ko/home/", ["행동하는 프로그램", "무료", "지금 쓸 수", "막을 수는 없습니다"]),
    ],
)
def test_first_screen_states_purpose_price_and_limit(browser, preview_url, path, phrases):
    with browser.new_context(viewport=VIEWPORT) as context:
        page = context.new_page()
        page.goto(preview_url + path)
        visible_text = page.eval_on_selector_all(
            "main p",
            """(nodes) => nodes.filter((node) => node.getBoundingClientRect().bottom <= innerHeight)
              .map((node) => node.innerText).join(" ")""",
        )
    assert [phrase for phrase in phrases if phrase not in visible_text] == []
