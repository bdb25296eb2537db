"""An in-process HTTP client that uses the console's links and forms as a browser does."""

import json
import subprocess
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import urljoin

from selectolax.lexbor import LexborHTMLParser
from starlette.testclient import TestClient

from hanria.console.app import create_app
from hanria.console.backend import ConsoleBackend
from hanria.gate.authorization import CallAuthorizer
from hanria.gate.call_mapping import Permit
from hanria.gate.server_identity import identify_server
from hanria.skill.guard.guard import Guard
from tests.fixtures.external_tools import find_tool

ORIGIN = "http://127.0.0.1:8123"


def create_signer(directory, name):
    """Return the paths of a new SSH key and of an allowed-signers file that lists it as `name`."""
    key, signers = directory / f"{name}-key", directory / f"{name}-signers"
    subprocess.run(
        [find_tool("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key], check=True
    )
    signers.write_text(f"{name} {key.with_suffix('.pub').read_text()}")
    return key, signers


@contextmanager
def start_console(program, *options):
    """Run `program console` in a subprocess, and yield its login URL."""
    command = [program, "console", *map(str, options)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()
    assert process.returncode == 0


class GateResponse(NamedTuple):
    """The gate's response to a tool call. Truthy only for a permit."""

    outcome: str
    request_id: str | None = None
    message: str = ""

    def __bool__(self):
        return self.outcome == "permit"


class ConsoleClient:
    """A console on `directory`. `response`, `page` and `text` describe the latest page."""

    def __init__(self, directory, signers=None, key=None, log_in=True):
        self.mandate_path, self.log_path = directory / "mandate.json", directory / "log.jsonl"
        self.guard = Guard(self.mandate_path, self.log_path, signers)
        signers, key = (path and str(path) for path in (signers, key))
        self.app = create_app(
            ConsoleBackend(str(self.mandate_path), str(self.log_path), signers, (), key)
        )
        self.http_client = TestClient(self.app, ORIGIN)
        self.base_url = ORIGIN + self.app.login_path.partition("?")[0]
        if log_in:
            self.open(self.app.login_path)

    def write_mandate(self, document):
        """Write `document` to the mandate file, bypassing the console."""
        self.mandate_path.write_text(json.dumps(document))

    def read_mandate(self):
        """Parse the mandate file."""
        return json.loads(self.mandate_path.read_bytes())

    def open(self, url):
        """Load `url`, relative to the console's base URL."""
        return self._load_response(self.http_client.get(urljoin(self.base_url, url)))

    def follow_link(self, label):
        """Load the first link whose text contains `label`."""
        link = next(element for element in self.page.css("main a") if label in element.text())
        return self.open(link.attributes["href"])

    def press(self, label, field_values=None):
        """Submit the form of button `label`. `field_values` overrides the page's values."""
        form, button = next(
            (form, button)
            for form in self.page.css("form")
            for button in form.css("button")
            if label in button.text()
        )
        values = {}
        for element in [*form.css("input, select, textarea"), button]:
            if "name" in element.attributes and (value := _get_control_value(element)) is not None:
                values[element.attributes["name"]] = value
        assert (field_values or {}).keys() <= values.keys()
        url = self.base_url + (button.attributes.get("formaction") or form.attributes["action"])
        values |= field_values or {}
        if form.attributes.get("method") != "post":
            return self._load_response(self.http_client.get(url, params=values))
        return self._load_response(
            self.http_client.post(url, data=values, headers={"origin": ORIGIN})
        )

    def create_draft(self, template_name="present", bounds=None, intent=None):
        """Submit the editor's forms, and stop at the review page."""
        self.open("grant").press("Continue", {"from": template_name}).press("Continue", bounds)
        return self.press("Continue", intent)

    def call_tool(self, name, agent="agent", **arguments):
        """Authorize a call of tool `name` with the gate's CallAuthorizer."""
        params = {"name": name, "arguments": arguments}
        request = {"id": 1, "method": "tools/call", "params": params}
        server = identify_server("shop", ["refunds"], None)
        authorization = CallAuthorizer(self.guard, server, True).authorize_request(
            request, agent, {}
        )
        if isinstance(authorization, Permit):
            return GateResponse("permit")
        result = getattr(authorization, "response", authorization)["result"]
        decision = result["_meta"]["ai.hanria/decision"]
        return GateResponse(
            decision["outcome"], decision.get("approval"), result["content"][0]["text"]
        )

    def request_refund(self, amount, **overrides):
        """Call the `refund` tool for `amount`."""
        defaults = {"order_id": "1001", "currency": "EUR", "customer": "c-17"}
        return self.call_tool("refund", **defaults | {"amount": amount} | overrides)

    def _load_response(self, response):
        self.response, self.page = response, LexborHTMLParser(response.text)
        self.text = " ".join((self.page.css_first("main") or self.page.body).text().split())
        return self


def _get_control_value(control):
    if control.tag == "select":
        option = control.css_first("[selected]") or control.css_first("option")
        return option.attributes["value"] or ""
    if control.tag == "textarea":
        return control.text().replace("\n", "\r\n")
    if control.attributes.get("type") == "radio" and "checked" not in control.attributes:
        return None
    return (control.attributes.get("value") or "").replace("\n", "")
