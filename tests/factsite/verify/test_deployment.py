"""`audit URL`, against loopback servers that simulate correct and misconfigured hosting."""

import socket
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from mimetypes import guess_type

import pytest

from factsite.core.filesystem import MAX_FILE_BYTES
from factsite.verify.http_client import FetchError, SiteClient
from tests.fixtures.site import read_directory


class StaticHost(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), StaticHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.redirects, self.slow_paths, self.headers, self.requested_paths = (
            {},
            {},
            set(),
            {},
            [],
        )
        self.shutdown_event = threading.Event()

    def handle_error(self, request, client_address):
        """Ignore the disconnect when the client times out."""


class StaticHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        host = self.server
        host.requested_paths.append(self.path)
        path = self.path + "index.html" * self.path.endswith("/")
        if self.path in host.redirects:
            self.send_response(301)
            self.send_header("Location", host.redirects[self.path])
        else:
            self.send_response(200 if path in host.files else 404)
            content_type = guess_type(path)[0] or "text/plain"
            for header in (
                {"Content-Type": f"{content_type}; charset=utf-8"} | host.headers
            ).items():
                self.send_header(*header)
        self.end_headers()
        while self.path in host.slow_paths and not host.shutdown_event.wait(0.05):
            self.wfile.write(b" ")
        self.wfile.write(host.files.get(path, b""))

    def log_message(self, *arguments):
        pass


@contextmanager
def start_host():
    with StaticHost() as host:
        threading.Thread(target=host.serve_forever, args=(0.01,)).start()
        try:
            yield host
        finally:
            host.shutdown_event.set()
            host.shutdown()


@pytest.fixture
def deploy_site(small_site):
    def start_deployment(base_path=""):
        host = stack.enter_context(start_host())
        assert small_site.build_site("--base-url", host.url + base_path).exit_code == 0
        host.files = {
            f"{base_path}/{path}": data for path, data in read_directory(small_site.dist).items()
        }
        lines = host.files.pop(f"{base_path}/_headers").decode().split("\n\n")[0].splitlines()
        host.headers = dict(line.strip().split(": ", 1) for line in lines if line.startswith(" "))
        return host

    with ExitStack() as stack:
        yield start_deployment


def get_paths_and_rules(result, host):
    return sorted(
        (finding["file"].removeprefix(host.url), finding["rule"]) for finding in result.findings
    )


@pytest.mark.parametrize("base_path", ["", "/docs/v1"])
def test_identical_deployment_passes_through_redirects(small_site, deploy_site, base_path):
    host = deploy_site(base_path)
    host.files[f"{base_path}/moved.txt"] = host.files.pop(f"{base_path}/llms.txt")
    host.redirects = {f"{base_path}/llms.txt": "moved.txt", "/old/": f"{base_path}/"}
    for url_path in (base_path, f"{base_path}/", "/old/"):
        result = small_site.audit_site(host.url + url_path, "--strict")
        assert (result.exit_code, result.findings) == (0, [])


def test_changed_page_is_reported_with_its_text(small_site, deploy_site):
    host = deploy_site()
    page = "/status/index.html"
    host.files[page] = host.files[page].replace(b"</main>", b"<p>The pump is now live.</p></main>")
    result = small_site.audit_site(host.url)
    assert result.exit_code == 1
    assert get_paths_and_rules(result, host) == [("/status/", "differs"), ("/status/", "suspect")]
    assert all("The pump is now live." in finding["text"] for finding in result.findings)


def test_deployment_from_before_fact_change_is_stale(small_site, deploy_site):
    host = deploy_site()
    small_site.edit_file("data/facts.yaml", "status: in_development", "status: released")
    result = small_site.audit_site(host.url)
    assert ("/llms.txt", "stale-claim") in get_paths_and_rules(result, host)
    assert "need only deploy again" in result.filter_findings("stale-claim")[0]["message"]


def test_page_listed_only_in_deployed_sitemap_is_audited(small_site, deploy_site):
    host = deploy_site()
    host.files["/old/index.html"] = b"<p>The pump is now live."
    entry = f"<url><loc>{host.url}/old/</loc></url></urlset>".encode()
    host.files["/sitemap.xml"] = host.files["/sitemap.xml"].replace(b"</urlset>", entry)
    assert {("/old/", "differs"), ("/old/", "suspect")} <= set(
        get_paths_and_rules(small_site.audit_site(host.url), host)
    )


def test_failed_fetch_is_one_finding_and_no_other_host_is_requested(small_site, deploy_site):
    host = deploy_site()
    del host.files["/status/index.html"]
    host.slow_paths = {"/llms.txt"}
    with start_host() as other_host:
        host.redirects = {"/robots.txt": f"{other_host.url}/robots.txt", "/index.md": "/index.md"}
        result = small_site.audit_site(host.url, "--timeout", "3")
        assert other_host.requested_paths == []
    expected_messages = {"/index.md": "redirects more", "/llms.txt": "3 seconds"}
    expected_messages |= {"/robots.txt": "another host", "/status/": "404"}
    assert get_paths_and_rules(result, host) == [
        (url_path, "not-deployed") for url_path in expected_messages
    ]
    assert all(
        expected_messages[finding["file"].removeprefix(host.url)] in finding["message"]
        for finding in result.findings
    )


def test_missing_headers_give_one_warning(small_site, deploy_site):
    host = deploy_site()
    host.headers = {}
    result = small_site.audit_site(host.url)
    assert result.exit_code == 0 and [finding["rule"] for finding in result.findings] == ["headers"]


def test_redirect_to_other_hostname_or_scheme_is_not_followed():
    with start_host() as host:
        host.files = {"/target": b"content"}
        for origin in (f"http://localhost:{host.server_port}", host.url.replace("http", "https")):
            host.redirects, host.requested_paths = {"/": f"{origin}/target"}, []
            with pytest.raises(FetchError, match="another host"):
                SiteClient(host.url, 20).fetch_path("/")
            assert host.requested_paths == ["/"]


def test_oversized_response_is_rejected():
    with start_host() as host:
        host.files = {"/large": bytes(MAX_FILE_BYTES + 1)}
        with pytest.raises(FetchError, match="larger than"):
            SiteClient(host.url, 20).fetch_path("/large")


def test_unreachable_server_is_one_finding(small_site):
    with socket.socket() as non_listening_socket:
        non_listening_socket.bind(("127.0.0.1", 0))
        result = small_site.audit_site(f"http://127.0.0.1:{non_listening_socket.getsockname()[1]}")
    assert result.exit_code == 1 and [finding["rule"] for finding in result.findings] == [
        "unreachable"
    ]
