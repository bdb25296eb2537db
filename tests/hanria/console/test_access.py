"""Authentication, security headers and start-up validation."""

import subprocess

import pytest
from starlette.testclient import TestClient

from tests.fixtures.paths import HANRIA_EXECUTABLE
from tests.hanria.console.client import ORIGIN, ConsoleClient
from tests.hanria.gate.gate_fixture import TIMEOUT_SECONDS


def test_login_url_is_single_use(tmp_path):
    console = ConsoleClient(tmp_path, log_in=False)
    for unauthorized_url in (
        "/",
        "./",
        "inbox",
        "pulse",
        "site.css",
        "?token=",
        "?token=é",
        "?token=x",
    ):
        assert console.open(unauthorized_url).response.status_code == 403
    login_response = console.http_client.get(console.app.login_path, follow_redirects=False)
    cookie = login_response.headers["set-cookie"]
    path_prefix = console.base_url.removeprefix(ORIGIN)
    assert login_response.headers["location"] == path_prefix
    assert all(
        attribute in cookie for attribute in ("HttpOnly", "SameSite=strict", f"Path={path_prefix};")
    )
    assert TestClient(console.app, ORIGIN).get(console.app.login_path).status_code == 403
    # The client that has the session cookie can open the login URL again.
    assert "no mandate yet" in console.open(console.app.login_path).text


def test_cross_site_login_uses_refresh_header(tmp_path):
    console = ConsoleClient(tmp_path, log_in=False)
    response = console.http_client.get(
        console.app.login_path, headers={"sec-fetch-site": "cross-site"}
    )
    assert response.headers["refresh"] == f"0; {console.base_url.removeprefix(ORIGIN)}"


@pytest.mark.parametrize(
    ("headers", "padding", "status"),
    [
        ({"origin": ORIGIN}, 0, 200),
        ({}, 0, 403),
        ({"origin": "null"}, 0, 403),
        ({"origin": "http://127.0.0.1:8124"}, 0, 403),
        ({"origin": "http://example.com", "host": "example.com"}, 0, 421),
        ({"origin": ORIGIN, "cookie": "hanria-console=x"}, 0, 403),
        ({"origin": ORIGIN}, 2**20, 413),
    ],
)
def test_post_requires_same_origin_session_and_size_limit(console, headers, padding, status):
    form = {"digest": console.guard.load_mandate().digest, "padding": "x" * padding}
    response = console.http_client.post(console.base_url + "revoke", data=form, headers=headers)
    assert response.status_code == status
    assert console.request_refund("1").outcome == ("error" if status == 200 else "permit")


@pytest.mark.parametrize("url", ["./", "activity", "site.css", "live.js", "nothing", "/"])
def test_responses_forbid_caching_and_framing(console, url):
    headers = console.open(url).response.headers
    assert headers["cache-control"] == "no-store"
    policy = headers["content-security-policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("--log l", "--mandate"),
        ("--mandate no/m --log l", "parent directory does not exist"),
        ("--mandate m --log .", "must be a file"),
        ("--mandate m --log l --key k", "k: the file can't be read"),
        ("--mandate m --log l --owner ann", "--owner needs --signers"),
    ],
)
def test_invalid_option_is_reported_at_startup(tmp_path, arguments, expected):
    command = [HANRIA_EXECUTABLE, "console", *arguments.split()]
    result = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, timeout=TIMEOUT_SECONDS
    )
    assert (result.returncode, result.stdout) == (3, "")
    assert expected in result.stderr
