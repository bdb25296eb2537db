"""The default theme in Chromium: accessibility, valid HTML, and use with and without scripts."""

import subprocess

import pytest

from tests.browser.test_in_chromium import collect_page_errors
from tests.fixtures.external_tools import find_tool
from tests.fixtures.site import SiteFixture

pytestmark = pytest.mark.full
URL_PATHS = ["", "guides/syntax/", "ja/guides/syntax/", "ar/guides/syntax/", "news/", "search/"]
SYNTAX_PAGE = """\
---
title: Syntax
about: []
translate: yes
---

Text with `code`, a [link](/status/), a footnote[^1] and $a^2$. <Badge type="warning" text="New" />

[^1]: The footnote.

## Tabs

=== "Linux"

    ```console
    $ brew \\
        --strong
    Brewing.
    $ pour
    ```

=== "Windows"

    Open the terminal.

## Alerts

!!! note

    A [link](/status/) and `code`.

??? tip "Collapsed"

    Hidden text.

::: warning
A [link](/status/).
:::

> [!IMPORTANT]
> A [link](/status/) and `code`.

> [!CAUTION]
> A [link](/status/).

### Code

```python title="kettle.py" hl_lines="2" linenums="1"
def boil(litres=2):
    return f"{litres} litres"  # A long comment, which makes this line wider than a phone's screen.
```

| Option | Default | Description |
| --- | --- | --- |
| `a_long_option_name_that_does_not_wrap` | `another_long_value` | A wide table scrolls. |

Term
: Its definition.

![Light](/favicon.svg#only-light){ width=40 } ![Dark](/favicon.svg#only-dark){ width=40 }
"""
TRANSLATIONS = {
    "ja": ("日本語", "構文の例", "タブ", "ターミナルを開きます。"),
    "ar": ("العربية", "أمثلة على الصياغة", "علامات التبويب", "افتح الطرفية."),
}
MESSAGES = [("title", "Syntax"), ("heading", "Tabs"), ("text", "Open the terminal.")]


@pytest.fixture(scope="module")
def themed_site(tmp_path_factory):
    site = SiteFixture.create_site(tmp_path_factory.mktemp("themed") / "site", "--blank")
    site.write_file("content/guides/syntax.md", SYNTAX_PAGE)
    site.edit_file("content/index.md", "translate: yes\n", "")
    site.edit_file("data/theme.yaml", '"#1c6b45"', '"#ffd000"\nrepository: https://a.example')
    for code, (name, *texts) in TRANSLATIONS.items():
        language = f"  {code}: {{ name: {name}, tag: {code} }}\n"
        site.edit_file("data/facts.yaml", "tag: en }\n", f"tag: en }}\n{language}")
        entries = (
            f'msgctxt "{context}"\nmsgid "{source}"\nmsgstr "{text}"\n'
            for (context, source), text in zip(MESSAGES, texts, strict=True)
        )
        site.write_file(f"locales/{code}/LC_MESSAGES/messages.po", "\n".join(entries))
    result = site.build_site("--no-audit")
    assert result.exit_code == 0, result.stdout
    return site


@pytest.fixture(scope="module")
def url(themed_site):
    with themed_site.serve_site("--no-reload") as served_url:
        yield served_url


@pytest.mark.parametrize(
    ("scheme", "width"), [("light", 320), ("dark", 320), ("light", 1280), ("dark", 1280)]
)
def test_pages_pass_accessibility_checks(browser, node_modules, url, scheme, width):
    url_paths = [*URL_PATHS, "404.html"]
    assert collect_page_errors(browser, node_modules, url, url_paths, scheme, width) == []


def test_pages_are_valid_html(node_modules, themed_site):
    jar = node_modules / "vnu-jar/build/dist/vnu.jar"
    options = ["--skip-non-html", "--errors-only", themed_site.dist]
    process = subprocess.run([find_tool("java"), "-jar", jar, *options], capture_output=True)
    assert (process.returncode, process.stderr.decode()) == (0, "")


def test_menu_tabs_and_languages_work_without_javascript(browser, url):
    viewport = {"width": 320, "height": 700}
    with browser.new_context(java_script_enabled=False, viewport=viewport) as context:
        page = context.new_page()
        page.goto(url)
        assert page.get_by_role("link", name="Syntax").is_hidden()
        page.get_by_role("button", name="Menu").click()
        page.get_by_role("link", name="Syntax").click()
        page.wait_for_url("**/syntax/")
        assert page.locator("main").get_by_text("Open the terminal.").is_hidden()
        page.locator("label", has_text="Windows").click()
        assert page.locator("main").get_by_text("Open the terminal.").is_visible()
        page.locator(".language-menu summary").click()
        page.get_by_role("link", name="日本語").click()
        page.wait_for_url(f"{url}ja/guides/syntax/")


def test_color_scheme_choice_persists_and_selects_images(browser, url):
    with browser.new_context(color_scheme="light") as context:
        page = context.new_page()
        page.goto(url)
        page.get_by_role("button", name="Dark mode", pressed=False).click()
        page.goto(f"{url}guides/syntax/")
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 22, 27)"
        assert page.locator("main img:visible").get_attribute("alt") == "Dark"
        page.emulate_media(media="print")
        assert page.locator("main img:visible").get_attribute("alt") == "Light"
        assert page.locator(".tab-panel:visible").count() == 2
        assert page.locator("nav:visible").count() == 0


def test_copy_button_omits_prompts_and_output(browser, url):
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        page = context.new_page()
        page.goto(f"{url}guides/syntax/")
        page.get_by_role("button", name="Copy").first.click()
        page.get_by_text("Copied").wait_for()
        assert page.evaluate("navigator.clipboard.readText()") == "brew \\\n    --strong\npour"


def test_header_search_does_not_send_query(browser, url):
    with browser.new_context() as context:
        page, requested_urls = context.new_page(), []
        page.on("request", lambda request: requested_urls.append(request.url))
        page.goto(f"{url}status/")
        page.keyboard.type("/footnote\n")
        page.locator(".search").get_by_role("link", name="Syntax").wait_for()
        assert [url for url in requested_urls if "footnote" in url.partition("#")[0]] == []
