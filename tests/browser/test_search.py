"""Search in Chromium, on a blank site with each index format and on HANRIA's site."""

import json
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.browser.test_in_chromium import AXE_AUDIT_SCRIPT
from tests.fixtures.site import SiteFixture

pytestmark = pytest.mark.full
CASES_FILE = Path(__file__).parents[1] / "cases/search-queries.jsonl"
FRONT_MATTER_TEMPLATE = "---\ntitle: {}\ndescription: Notes.\nabout: []\n---\n\n"
SEARCH_CONFIG = """help: /status/
synonyms:
  en:
    - bryophyte, green carpet => moss
    - shade, gloom
    - 委任状, 指示書
"""
MOSS_PAGE = """Moss likes shade. Cafés serve none.

## Watering {#water}

Use `<img src=x onerror=alert(1)>` sparingly, and `requires_human`.

## Spelling {#spelling}

Łódź, Tromsø and the Straße organised a colourful catalog at the center. Call `getSporeCount`.

## 委任状の書き方 {#ja}

エージェントはマンデートに従います。

## 授权 {#zh}

代理在执行操作之前检查授权书的签名。

## 한국어 {#ko}

위임장은 운영자가 씁니다. HANRIA 문서.
"""
RANKING_PAGES = {
    "code": ("Script", "```\nlichen lichen lichen lichen lichen\n```\n"),
    "prose": ("Walls", "```\nlichen --list\n```\n\nOld walls have lichen.\n"),
    "heading": ("Bark", "## Lichen\n\nIt is slow.\n"),
    "title": ("Lichen", "It is grey.\n"),
    "folded": ("Log", "## Entries\n\n<details><summary>Show</summary>\n\nBasalt.\n\n</details>\n"),
}
# The queries that must link to each fragment of the moss page.
QUERIES_BY_FRAGMENT = {
    "": ["moss", "ＳＨＡＤＥ cafe", "what does shade mean", "gloom", "green carpets", "bryophite"],
    "#water": ["wate", "watered", "sparingly requires_human", "sparignly", "requireshuman"],
    "#spelling": [
        *["lodz", "tromso", "strasse", "organization", "colorful", "catalogue", "centre"],
        *["spore", "getsporecount", "SporeCount", "cata log"],
    ],
    "#ja": [
        *["委任状", "マンデートを", "ﾏﾝﾃﾞｰﾄ", "エージェントのマンデート", "指示書"],
        "マンデートとは何ですか",
    ],
    "#zh": ["授权书", "签", "检查签名", "授权书是什么意思", "怎么检查签名呢"],
    "#ko": ["위임장", "위임장을", "운영자에게는", "HANRIA는", "위임장인가요", "위임장이 뭔가요"],
}
# A sliced index can't split `requireshuman`, because "human" is in another slice of the index.
FULL_TEXT_ONLY_QUERIES = {"requireshuman"}


@pytest.fixture(scope="module", params=["full_text", "sliced"])
def index_format(request):
    return request.param


@pytest.fixture(scope="module")
def site_url(index_format, tmp_path_factory):
    """The URL of a blank site that is served under a path prefix."""
    directory = tmp_path_factory.mktemp("search")
    SiteFixture(directory).run_command("new", "blank", "--blank")
    site = SiteFixture(directory / "blank")
    site.write_file("data/search.yaml", SEARCH_CONFIG)
    site.write_file("content/苔/moss.md", FRONT_MATTER_TEMPLATE.format("Moss") + MOSS_PAGE)
    for name, (title, body) in RANKING_PAGES.items():
        site.write_file(f"content/{name}.md", FRONT_MATTER_TEMPLATE.format(title) + body)
    for number in range(160 if index_format == "sliced" else 25):
        site.write_file(
            f"content/p{number}.md", FRONT_MATTER_TEMPLATE.format(f"Stone {number}") + "Granite."
        )
    with site.serve_site("--no-reload", "--base-url", "https://example.com/a") as url:
        yield url


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 390, "height": 720}) as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda log: "Security Policy" in log.text and errors.append(log.text))
        yield page
    assert errors == []


def run_query(page, query, selector="search ol a"):
    """Type `query`, wait for its results, and return the URLs of the links in `selector`."""
    page.evaluate("document.querySelector('[role=status]').textContent = ''")
    page.fill("search input", query)
    page.wait_for_selector("[role=status]:text-matches('[^…]')")
    return page.eval_on_selector_all(selector, "links => links.map(({href}) => decodeURI(href))")


def test_query_links_to_matching_section(page, site_url, index_format):
    page.goto(f"{site_url}search/")
    failed_queries = {
        query
        for fragment, queries in QUERIES_BY_FRAGMENT.items()
        for query in queries
        if f"{site_url}苔/moss/{fragment}" not in run_query(page, query)
        or "all of those" in page.inner_text("search")
    }
    assert failed_queries == (FULL_TEXT_ONLY_QUERIES if index_format == "sliced" else set())
    for query in ("parsnip", "what is a parsnip", "hade", "(.*[", "constructor", "__proto__"):
        assert run_query(page, query) == [], query
        assert "No page" in page.inner_text("[role=status]"), query


def test_ranking_prefers_title_then_heading_then_prose(page, site_url):
    page.goto(f"{site_url}search/")
    expected_urls = [f"{site_url}{name}/" for name in ("title", "heading", "prose", "code")]
    assert run_query(page, "lichen", "search h2 a") == expected_urls
    assert page.inner_text("search ol > li:nth-child(3) p") == "Old walls have lichen."


def test_empty_result_offers_nearest_word_and_help_page(page, site_url):
    page.goto(f"{site_url}search/")
    assert run_query(page, "grnete") == []
    assert page.locator(".search-hint a").all_inner_texts() == ["granite", "Status"]
    page.click(".search-hint a")
    page.wait_for_selector("search ol mark:text('Granite')")
    assert page.locator(".search-hint").count() == 0


def test_corrected_and_partial_results_are_labeled(page, preview_url):
    page.goto(f"{preview_url}search/")
    for query, expected_hints in {
        "mandate": [],
        "mandte": ["Showing results for: mandate"],
        "mandate parsnip": ["No page has all of those words. These have some."],
    }.items():
        assert run_query(page, query)
        assert page.locator(".search-hint").all_inner_texts() == expected_hints


def test_result_link_opens_details_with_match(page, site_url):
    page.goto(f"{site_url}folded/#entries")
    assert page.get_by_text("Basalt").is_hidden()
    page.goto(f"{site_url}search/#q=basalt")
    page.click("search ul a")
    page.wait_for_selector("main details[open]:has-text('Basalt')")


def test_index_loads_lazily_and_requests_omit_query(page, site_url):
    requests = []
    page.on(
        "request",
        lambda request: requests.append(f"{request.url.split('#')[0]} {request.post_data}"),
    )
    page.goto(f"{site_url}search/", wait_until="networkidle")
    assert [request for request in requests if "/index/" in request] == []
    assert run_query(page, "sparingly")
    page.keyboard.press("Enter")
    page.reload()
    page.wait_for_selector("search mark")
    assert 1 <= len({request for request in requests if "/index/" in request}) <= 2
    assert all(request.startswith(site_url.removesuffix("a/")) for request in requests)
    assert [request for request in requests if "spar" in request] == []


def test_results_are_not_parsed_as_html(page, site_url):
    page.goto(f"{site_url}search/")
    assert run_query(page, "<img src=x onerror=alert(1)>")
    assert "<img src=x onerror=alert(1)>" in page.inner_text("search ol")
    assert page.locator("search img").count() == 0


def test_keyboard_navigation_and_back_restore_position(page, site_url, node_modules):
    page.goto(f"{site_url}search/")
    page.wait_for_selector("input:focus")
    page.keyboard.type("granite")
    page.keyboard.press("Enter")
    page.wait_for_selector("li:first-child a:focus")
    page.evaluate((node_modules / "axe-core/axe.min.js").read_text())
    assert page.evaluate(AXE_AUDIT_SCRIPT) == []
    for key in [*["ArrowDown"] * 10, "Enter"]:
        page.keyboard.press(key)
    page.wait_for_selector("li:nth-child(11) a:focus")
    page.evaluate("scrollTo({top: 900, behavior: 'instant'})")
    page.keyboard.press("Enter")
    page.wait_for_selector("h1:has-text('Stone')")
    page.go_back()
    page.wait_for_selector("li:nth-child(11) a:focus")
    assert page.input_value("search input") == "granite"
    assert page.evaluate("scrollY") == 900


def test_failed_index_request_is_reported_and_retried(page, site_url):
    page.goto(f"{site_url}search/")
    page.route("**/index/*", lambda route: route.abort())
    assert run_query(page, "moss") == []
    assert "could not load" in page.inner_text("[role=status]")
    page.unroute("**/index/*")
    assert run_query(page, "shade")


def test_full_text_requests_do_not_depend_on_query(page, preview_url):
    urls = []
    page.goto(f"{preview_url}ko/search/")
    page.on(
        "request", lambda request: request.resource_type == "fetch" and urls.append(request.url)
    )
    assert run_query(page, "위임장을")[0].startswith(f"{preview_url}ko/")
    assert f"{preview_url}guides/langgraph-pre-action-check/" in run_query(page, "langgraph")
    assert sorted(urls) == [f"{preview_url}search/index/{code}.json" for code in ("en", "ko")]


def test_sample_queries_rank_expected_page_in_top_three(page, preview_url):
    cases = [json.loads(line) for line in CASES_FILE.read_text().splitlines()]
    failed_queries = []
    for case in cases:
        prefix = "" if case["language"] == "en" else f"{case['language']}/"
        page.goto(f"{preview_url}{prefix}search/")
        paths = [urlsplit(url).path for url in run_query(page, case["query"], "search h2 a")]
        if not set(paths[:3]) & set(case["expected"]):
            failed_queries.append(case["query"])
    assert len(failed_queries) <= len(cases) / 10, failed_queries


def test_language_switcher_keeps_query(page, preview_url):
    page.goto(f"{preview_url}search/")
    run_query(page, "escalate")
    page.locator("a[hreflang=ja]").first.dispatch_event("click")
    page.wait_for_url(f"{preview_url}ja/search/#q=escalate")
    page.wait_for_selector("search ol a[href^='/ja/']")
