"""Starting, stopping, Host and Origin, and the documents that describe the service."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from urllib.parse import urlsplit

import httpx
import pytest

from factsite.facts.loader import apply_changes, load_facts
from hanria.resources import SOURCES_DIRECTORY
from hanria.service.descriptors.cards import build_service_documents
from hanria.service.descriptors.openapi import format_claims
from hanria.skill.constants import __version__
from hanria.website.service_facts import extract_service_facts
from tests.hanria.service import clients
from tests.hanria.service.clients import (
    PROTOCOL_PATHS,
    encode_documents,
    http_client,
    post_request,
    request_outcome,
    run_hanria,
)
from tests.hanria.service.service_fixture import build_isolated_environment, start_service

FACTS = load_facts(SOURCES_DIRECTORY)
HOSTED_URL = FACTS["components.check.url"]
SERVICE_FACTS = extract_service_facts(FACTS, SOURCES_DIRECTORY)
PUBLISHED_DOCUMENTS = build_service_documents(SERVICE_FACTS)


@pytest.fixture(scope="module")
def production_url(tmp_path_factory):
    options = ["--public-url", HOSTED_URL + "/", "--allow-origin", "https://app.example"]
    directory = tmp_path_factory.mktemp("production")
    with start_service(directory, *options, "--allow-host", "inner.example") as server:
        yield server.url


@pytest.mark.proves("check.access", "open")
@pytest.mark.parametrize("protocol", PROTOCOL_PATHS)
def test_anonymous_request_is_served_without_session(service, protocol):
    response = post_request(service, protocol, encode_documents())
    assert response.status_code == 200
    assert not {"www-authenticate", "set-cookie", "mcp-session-id"} & {*response.headers}
    assert clients.unwrap_response(response.json())["outcome"] == "permit"


@pytest.mark.parametrize("path", PUBLISHED_DOCUMENTS)
def test_cards_use_request_host_or_public_url(service, production_url, path):
    response = http_client.get(f"{service}/{path}")
    assert service in response.text and urlsplit(HOSTED_URL).netloc not in response.text
    assert response.json() == build_service_documents(SERVICE_FACTS, service)[path]
    assert (
        "http://localhost:9" in http_client.get(response.url, headers={"host": "localhost:9"}).text
    )
    assert http_client.get(f"{production_url}/{path}").json() == PUBLISHED_DOCUMENTS[path]
    assert HOSTED_URL in str(PUBLISHED_DOCUMENTS[path])


@pytest.mark.parametrize("path", PUBLISHED_DOCUMENTS)
def test_cards_reflect_version_and_changed_facts(path):
    document = PUBLISHED_DOCUMENTS[path]
    assert document.get("info", document)["version"] == __version__
    changed_facts = extract_service_facts(
        apply_changes(FACTS, {"components.check.status": "internal_test"}), SOURCES_DIRECTORY
    )
    text = str(build_service_documents(changed_facts)[path])
    assert format_claims(changed_facts, "components.check.status") in text
    assert FACTS.claims["check.status"].sentences["released"].text not in text


def test_mcp_card_is_served_under_mcp_endpoint(service):
    response = http_client.get(service + "/v1/mcp/server-card")
    assert response.headers["content-type"] == "application/mcp-server-card+json"
    assert response.json() == http_client.get(service + "/.well-known/mcp/server-card.json").json()
    assert response.json()["name"] == "ai.hanria/agent-mandate-check"
    assert len(response.json()["description"]) <= 100


@pytest.mark.parametrize("protocol", PROTOCOL_PATHS)
@pytest.mark.parametrize(
    ("header", "value", "default_status", "production_status"),
    [
        ("host", "LOCALHOST:1", 200, 200),
        ("host", urlsplit(HOSTED_URL).netloc, 421, 200),
        ("host", "inner.example:80", 421, 200),
        ("host", "localhost.other.example", 421, 421),
        ("host", 'localhost:1"@other.example', 421, 421),
        ("origin", "http://localhost:3000", 200, 200),
        ("origin", "https://app.example", 403, 200),
        ("origin", "https://other.example", 403, 403),
        ("origin", "null", 403, 403),
    ],
)
def test_host_and_origin_headers_are_checked_against_allowlists(
    service, production_url, protocol, header, value, default_status, production_status
):
    for url, status in ((service, default_status), (production_url, production_status)):
        assert (
            post_request(url, protocol, encode_documents(), headers={header: value}).status_code
            == status
        )


def test_allowed_origin_passes_cors_preflight(production_url):
    preflight_headers = {"origin": "https://app.example", "access-control-request-method": "POST"}
    response = http_client.options(production_url + "/v1/check", headers=preflight_headers)
    assert response.headers["access-control-allow-origin"] == "https://app.example"


def test_health_unknown_path_and_wrong_method_responses(service):
    assert (
        http_client.get(service + "/healthz", headers={"host": "pod.example"}).json()["status"]
        == "ok"
    )
    assert http_client.get(service + "/nowhere").json()["error"] == "not_found"
    for path in PROTOCOL_PATHS.values():
        response = http_client.get(service + path)
        assert (response.status_code, response.headers["allow"]) == (405, "POST")


def test_shutdown_completes_in_flight_request(tmp_path):
    body = encode_documents()
    with start_service(tmp_path) as server:
        with clients.open_post_connection(
            server.url, "/v1/check", f"Content-Length: {len(body)}"
        ) as connection:
            request_outcome(server.url)
            server.process.terminate()
            with pytest.raises(httpx.TransportError):
                for _ in range(500):
                    time.sleep(0.02)
                    http_client.get(server.url + "/healthz")
            connection.sendall(body)
            assert '"outcome":"permit"' in connection.makefile().read()
        assert server.process.wait(30) == 0
    assert server.read_metrics()[-1]["answers"]["/v1/check"]["check_action"]["permit"]["real"] == 2


def test_workers_stop_when_their_parent_is_killed(tmp_path):
    with start_service(tmp_path, "--workers", 2) as server:
        request_outcome(server.url)
        server.process.kill()
        try:
            with pytest.raises(ConnectionRefusedError):
                for _ in range(600):
                    socket.create_connection(("127.0.0.1", urlsplit(server.url).port)).close()
                    time.sleep(0.1)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.process.pid, signal.SIGKILL)


def test_cards_are_cacheable_and_keys_are_not(service):
    card = http_client.get(service + "/.well-known/agent-card.json")
    assert "max-age" in card.headers["cache-control"]
    conditional_headers = {"if-none-match": card.headers["etag"]}
    assert http_client.get(card.url, headers=conditional_headers).status_code == 304
    assert (
        http_client.get(card.url, headers=conditional_headers | {"host": "localhost:9"}).status_code
        == 200
    )
    assert http_client.get(service + clients.KEYS_PATH).headers["cache-control"] == "no-cache"


def test_startup_errors_are_reported_without_traceback(service, tmp_path):
    for options, message in {
        ("--port", urlsplit(service).port): "Try another --port",
        ("--port", 0, "--key", tmp_path): "can't be read",
        ("--port", 0, "--public-url", "check.example"): "expected a URL",
        ("--port", 70_000): "from 0 to 65535",
    }.items():
        result = run_hanria(tmp_path, "serve", *options)
        assert result.returncode == 3 and message in result.stdout + result.stderr
        assert "Traceback" not in result.stderr


def test_missing_extra_is_reported_and_cards_still_import(tmp_path):
    program = """
import sys
sys.modules.update(dict.fromkeys(["cryptography", "mcp", "starlette", "uvicorn", "pydantic_core"]))
import hanria.service.descriptors.cards
from hanria.cli.main import main
sys.argv[1:] = ["serve", "--port", "0", "--public-url", "https://check.example"]
sys.exit(main())
"""
    command, environment = [sys.executable, "-c", program], build_isolated_environment(tmp_path)
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)
    assert result.returncode == 3 and 'pip install ".[service]"' in result.stderr


def test_serving_process_imports_no_generator_module(tmp_path):
    program = """
import sys
from hanria.cli.main import main
sys.argv[1:] = ["serve", "--stdio"]
main()
print(*{name.partition(".")[0] for name in sys.modules})
"""
    command, environment = [sys.executable, "-c", program], build_isolated_environment(tmp_path)
    packages = set(subprocess.check_output(command, env=environment, input="", text=True).split())
    assert "mcp" in packages and not packages & {"factsite", "jinja2", "pygments"}


def test_server_info_reflects_edited_facts_file(tmp_path):
    checkout = tmp_path / "checkout"
    for name in ("src/hanria", "data", "schemas"):
        shutil.copytree(SOURCES_DIRECTORY / name, checkout / name)
    facts_file = checkout / "data/facts.yaml"
    environment = build_isolated_environment(tmp_path) | {"PYTHONPATH": str(checkout / "src")}

    def initialize_with_facts(facts_text):
        facts_file.write_text(facts_text)
        options = {"env": environment, "capture_output": True, "text": True, "timeout": 60}
        request = json.dumps(clients.INITIALIZE)
        return subprocess.run(
            [clients.HANRIA_EXECUTABLE, "serve", "--stdio"], input=request, **options
        )

    result = initialize_with_facts(facts_file.read_text().replace("page: /check/", "page: /moved/"))
    assert json.loads(result.stdout)["result"]["serverInfo"]["websiteUrl"].endswith("/moved/")
    result = initialize_with_facts("product: [")
    assert (result.returncode, result.stdout) == (3, "") and "facts.yaml:" in result.stderr
