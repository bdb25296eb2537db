import re
import socket
from urllib.error import HTTPError
from urllib.parse import urljoin
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from factsite.preview.static_host import StaticHost
from tests.fixtures.site import SiteFixture


def send_request(url, put_body=None, **headers):
    request = Request(url, put_body, headers, method="PUT" if put_body else "GET")
    try:
        response = build_opener(ProxyHandler({})).open(request, timeout=60)
    except HTTPError as error:
        response = error
    with response:
        return response.status, response.headers, response.read().decode()


def test_headers_file_is_applied(preview_url):
    _, headers, _ = send_request(preview_url)
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert send_request(f"{preview_url}llms.txt")[1]["Content-Type"] == "text/plain; charset=utf-8"
    assert send_request(preview_url, **{"If-None-Match": headers["ETag"]})[0] == 304


@pytest.mark.parametrize(
    ("accept", "media_type"),
    [
        ("text/markdown", "text/markdown"),
        ("text/markdown, text/html;q=0.9", "text/markdown"),
        ("text/html, text/markdown;q=0.5", "text/html"),
        ("text/markdown;q=0", "text/html"),
        ("*/*", "text/html"),
    ],
)
def test_accept_header_selects_markdown_alternate(preview_url, accept, media_type):
    _, headers, body = send_request(f"{preview_url}ja/", Accept=accept)
    assert headers["Content-Type"] == f"{media_type}; charset=utf-8"
    assert body.startswith("# " if media_type == "text/markdown" else "<!doctype")


@pytest.mark.parametrize("path", ["gone/", "_headers", "%2e%2e/%2e%2e/", "a%00b"])
def test_unknown_path_returns_404_in_four_languages(preview_url, path):
    status, _, body = send_request(preview_url + path)
    assert status == 404
    assert all(f'<div lang="{tag}">' in body for tag in ("en", "ja", "zh-Hans", "ko"))


def test_foreign_host_header_is_rejected(preview_url):
    assert send_request(preview_url, Host="example.com")[0] == 400


def get_build_id(url):
    return re.search(r'data-build="(\w+)"', send_request(url)[2])[1]


def wait_for_text(url, expected_text):
    """Long-poll for rebuilds, as a browser tab does, until the page contains `expected_text`."""
    for _ in range(5):
        build_id = get_build_id(url)
        if expected_text in (page := send_request(url)[2]):
            return page
        send_request(urljoin(url, f"/.preview/build?{build_id}"))
    raise AssertionError(f"{expected_text!r} did not appear")


def test_preview_rebuilds_lists_findings_and_switches_scenario(blank_site):
    with blank_site.serve_site("--base-url", "https://example.com/sub") as url:
        assert url.endswith("/sub/")
        assert "Findings" not in wait_for_text(f"{url}status", "pump is in development")
        send_request(urljoin(url, "/.preview/scenario"), b"components.pump.status=released")
        wait_for_text(url, "pump is released")
        blank_site.write_page("Hello {{ facts.<i> }}")
        page = wait_for_text(f"{url}sample/", "Hello")
        assert "content/sample.md:6</b> There is no `facts.&lt;i&gt;`" in page
        blank_site.write_file("data/facts.yaml", "a: [")
        wait_for_text(url, "data/facts.yaml:")


def test_if_option_selects_initial_scenario(blank_site):
    with blank_site.serve_site("--no-reload", "--if", "components.app.price=€4") as url:
        assert "The app costs €4." in send_request(url)[2]


def test_busy_port_error_names_port(blank_site):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        result = blank_site.run_command("serve", "--port", port)
    assert result.exit_code == 1
    assert f"Port {port} is in use. Choose another with --port" in result.stderr


@pytest.mark.parametrize(
    ("path", "status", "header", "value"),
    [
        ("/a", 308, "Location", "/a/"),
        ("/a/index.html", 308, "Location", "/a/"),
        ("/old", 301, "Location", "/a/"),
        ("/日本", 302, "Location", "/a/#b"),
        ("/blog/2027/x/y", 302, "Location", "/posts/x/y?year=2027"),
        ("/alias", 200, "content-type", "text/html; charset=utf-8"),
        ("/gone.md", 404, "content-type", "text/markdown"),
        ("/_redirects", 404, "content-type", "text/html; charset=utf-8"),
    ],
)
def test_static_host_matches_cloudflare_behavior(tmp_path, path, status, header, value):
    directory = SiteFixture(tmp_path)
    directory.write_file("a/index.html", "A")
    directory.write_file("_headers", "/*.md\n  Content-Type: text/markdown\n")
    rules = ["# /old /no", "/old /a/ 301", "/%E6%97%A5%E6%9C%AC /a/#b", "/alias /a/ 200"]
    directory.write_file(
        "_redirects", "\r\n".join([*rules, "/blog/:year/* /posts/:splat?year=:year"])
    )
    response = StaticHost(tmp_path, "").handle_request(path, "")
    assert (response.status, response.headers[header]) == (status, value)
