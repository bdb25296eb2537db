"""A temporary mandate and log, gate processes that use them, and a raw stdio client."""

import json
import os
import queue
import re
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from threading import Thread

from hanria.skill.guard.guard import Guard
from tests.fixtures.paths import HANRIA_EXECUTABLE

TOOLS_DIRECTORY = Path(__file__).with_name("tools")
TIMEOUT_SECONDS = 60
META_PREFIX = "io.modelcontextprotocol/"
REFUND_ARGUMENTS = {"order_id": "7", "amount": "40.00", "currency": "EUR"}


def build_clause(name, effect, kind, *prefixes, **fields):
    """Build a clause that matches `kind` and, if any are given, the target `prefixes`."""
    match = {"kind": [kind]} | ({"target_prefix": list(prefixes)} if prefixes else {})
    return {"id": name, "effect": effect, "match": match | fields.pop("match", {}), **fields}


def build_initialize_params(name="tester", **capabilities):
    """Build the parameters of `initialize` for a client with `capabilities`."""
    client_info = {"name": name, "version": "1"}
    return {
        "protocolVersion": "2025-11-25",
        "capabilities": capabilities,
        "clientInfo": client_info,
    }


def build_stateless_meta(name="tester", **capabilities):
    """Build the `_meta` of a request of revision 2026-07-28."""
    return {
        META_PREFIX + "protocolVersion": "2026-07-28",
        META_PREFIX + "clientCapabilities": capabilities,
        META_PREFIX + "clientInfo": {"name": name, "version": "1"},
    }


def get_reply_text(reply):
    """Return the text of a tool result, or the message of an error."""
    return reply["result"]["content"][0]["text"] if "result" in reply else reply["error"]["message"]


def get_decision(reply):
    """Return the gate's decision. A response from the server implies a permit."""
    if "error" in reply:
        return reply["error"]["data"]["ai.hanria/decision"]
    return reply["result"].get("_meta", {}).get("ai.hanria/decision", {"outcome": "permit"})


def get_outcome(reply):
    """Return the outcome of the gate's decision."""
    return get_decision(reply)["outcome"]


def wait_until(condition):
    """Poll `condition` until it is true, and fail after `TIMEOUT_SECONDS`."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    """Return whether process `pid` exists and is not a zombie."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except FileNotFoundError, ProcessLookupError:
        return False


class GateFixture(ExitStack):
    """Starts gates. The mandate denies `erase`, escalates `publish` and budgets `refund`."""

    def __init__(self, directory):
        super().__init__()
        self.directory = directory = directory.resolve()
        self.mandate_path, self.log_path = directory / "mandate.json", directory / "log.jsonl"
        self.record_path = directory / "received.jsonl"
        self.recorder_command = [
            sys.executable,
            "-S",
            str(TOOLS_DIRECTORY / "recorder.py"),
            str(self.record_path),
        ]
        self.guard = Guard(self.mandate_path, self.log_path)
        self.write_mandate()

    def write_mandate(self, **overrides):
        """Atomically write the default mandate, with its top-level keys replaced by `overrides`."""
        amount_limit = {"max_amount": {"value": "50.00", "currency": "EUR"}}
        limits = [{"per": "day", "amount": {"value": "100.00", "currency": "EUR"}}]
        amount = {"value": "{amount}", "currency": "{currency}"}
        refund_operation = {"kind": "transaction", "verb": "refund", "target": "orders/{order_id}"}
        mandate = {
            "schema_version": "0.3-draft",
            "mandate_id": "gate-test",
            "purpose": "Try the gate.",
            "not_valid_after": "2099-01-01T00:00:00Z",
            "default": "deny",
            "tools": {
                "refund": [refund_operation | {"amount": amount}],
                "read": [{"kind": "file", "verb": "read", "target": "{path}"}],
                "move": [{"kind": "file", "verb": "move", "target": "{path}"}],
            },
            "clauses": [
                build_clause("no-erasing", "deny", "process", "tools/erase/", "prompts/rude/"),
                build_clause("no-secrets", "deny", "file", f"{self.directory}/secrets/"),
                build_clause("ask-first", "escalate", "process", "tools/publish/"),
                build_clause("refunds", "permit", "transaction", match=amount_limit, limits=limits),
                build_clause("files", "permit", "file", f"{self.directory}/"),
                build_clause("calls", "permit", "process"),
            ],
        }
        (temporary_path := self.directory / "new.json").write_text(json.dumps(mandate | overrides))
        os.replace(temporary_path, self.mandate_path)

    def build_command(self, *options, server=None):
        """Build a gate command line. The default `server` is the recorder."""
        server_arguments = (
            [] if "--upstream" in options else ["--", *map(str, server or self.recorder_command)]
        )
        file_options = ["--mandate", str(self.mandate_path), "--log", str(self.log_path)]
        return [HANRIA_EXECUTABLE, "gate", *file_options, *options, *server_arguments]

    def start_gate(self, *options, server=None, initialize=True, env=None, **capabilities):
        """Start a gate on stdio, and return a `StdioClient` connected to it."""
        client = StdioClient(self.build_command(*options, server=server), env)
        self.callback(client.close)
        if initialize:
            client.initialize_response = client.send_request(
                "initialize", build_initialize_params(**capabilities)
            )
            client.send_message(method="notifications/initialized")
        return client

    def start_http_gate(self, *options, server=None, env=None):
        """Start a gate on HTTP, and return its URL."""
        return self.enter_context(
            start_listener(self.build_command("--listen", "0", *options, server=server), env)
        )

    def list_upstream_messages(self, method="tools/call"):
        """Return the messages with `method` that the recorder has received."""
        lines = self.record_path.read_bytes().splitlines() if self.record_path.exists() else []
        return [frame for frame in map(json.loads, lines) if frame.get("method") == method]

    def answer_approval(self, reply, is_approved=True, note=None):
        """Approve or deny the request that the escalated `reply` names."""
        self.guard.answer(get_decision(reply)["approval"], is_approved, by="operator", note=note)


@contextmanager
def start_listener(command, env=None):
    """Run `command`, and yield the URL that it prints to standard error."""
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=os.environ | (env or {})
    ) as process:
        copy_thread = Thread(target=sys.stderr.writelines, args=[process.stderr], daemon=True)
        try:
            url = next(
                match[0] for line in process.stderr if (match := re.search(r"http\S+", line))
            )
            copy_thread.start()
            yield url
        finally:
            process.terminate()
            process.wait(TIMEOUT_SECONDS)
            if copy_thread.is_alive():
                copy_thread.join(TIMEOUT_SECONDS)


class StdioClient:
    """A stdio client that can also send invalid messages."""

    def __init__(self, command, env=None):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = subprocess.Popen(command, env=os.environ | (env or {}), **pipes)
        self.unsolicited_frames = []
        self._lines = queue.SimpleQueue()
        self._id_counter = count(1000)
        self._stderr_text = None
        self._reader_thread = Thread(target=self._read_lines, daemon=True)
        self._reader_thread.start()

    def _read_lines(self):
        for line in self.process.stdout:
            self._lines.put(line)
        self._lines.put(b"")

    def write_line(self, data):
        """Write `data` as one line."""
        self.process.stdin.write((data.encode() if isinstance(data, str) else data) + b"\n")
        self.process.stdin.flush()

    def send_message(self, **message):
        """Send a JSON-RPC message with the given fields."""
        self.write_line(json.dumps({"jsonrpc": "2.0", **message}))

    def read_frame(self):
        """Return the next message, and keep its bytes in `last_line`."""
        self.last_line = self._lines.get(timeout=TIMEOUT_SECONDS)
        assert self.last_line, self.close()
        return json.loads(self.last_line)

    def start_request(self, method, params):
        """Send a request without waiting, and return its id."""
        self.send_message(id=(request_id := next(self._id_counter)), method=method, params=params)
        return request_id

    def send_request(self, method, params=None):
        """Send a request and return its response. Other messages go to `unsolicited_frames`."""
        request_id = self.start_request(method, params or {})
        while (frame := self.read_frame()).get("id") != request_id or "method" in frame:
            self.unsolicited_frames.append(frame)
        return frame

    def call_tool(self, tool, **arguments):
        """Call `tool`, and return the response."""
        return self.send_request("tools/call", {"name": tool, "arguments": arguments})

    def list_tools(self):
        """Return each tool's description by name, from every page."""
        descriptions, params = [], {}
        while True:
            page = self.send_request("tools/list", params)["result"]
            descriptions += [(tool["name"], tool["description"]) for tool in page["tools"]]
            if "nextCursor" not in page:
                assert len(dict(descriptions)) == len(descriptions)
                return dict(descriptions)
            params = {"cursor": page["nextCursor"]}

    def close(self):
        """Close stdin, wait for the process to exit, and return its standard error."""
        self.process.stdin.close()
        self.process.wait(TIMEOUT_SECONDS)
        if self._stderr_text is None:
            self._reader_thread.join(TIMEOUT_SECONDS)
            with self.process.stdout, self.process.stderr:
                self._stderr_text = self.process.stderr.read().decode()
        return self._stderr_text
