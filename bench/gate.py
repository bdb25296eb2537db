"""What the gate adds to a tool call, beside FastMCP's proxy; its memory; and long lists of tools.

python bench/gate.py [latency] [memory] [tools]

It needs Linux, for /dev/shm and /proc. FastMCP is installed into .cache/tools on the first run.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from hanria.gate.demo import scenario  # noqa: E402
from hanria.gate.mandate_generator import generate_mandate  # noqa: E402
from tests.fixtures.external_tools import TOOL_CACHE_DIRECTORY, create_virtual_environment  # noqa: E402

CALL_COUNT, WARM_UP_CALL_COUNT = int(os.environ.get("CALLS", 2000)), 50
HANRIA_EXECUTABLE = str(Path(sys.executable).with_name("hanria"))
FASTMCP_PROXY_SCRIPT = """
import sys
from fastmcp.client.transports import StdioTransport
from fastmcp.server import create_proxy
create_proxy(StdioTransport(sys.argv[1], sys.argv[2:])).run(show_banner=False, log_level="ERROR")
"""
GET_ORDER_CALL = {"name": "get_order", "arguments": {"order_id": "1001"}}
REFUND_ARGUMENTS = {"order_id": "1001", "amount": "0.0001", "currency": "EUR", "customer": "c-17"}
CALLS_BY_LABEL = {
    "a plain call": GET_ORDER_CALL,
    "a budgeted refund": {"name": "refund", "arguments": REFUND_ARGUMENTS},
}


class Client:
    """Raw JSON-RPC on stdio, one request at a time."""

    def __init__(self, stack, command):
        environment = os.environ | {"FASTMCP_CHECK_FOR_UPDATES": "off"}
        start_time, pipes = (
            time.perf_counter(),
            {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE},
        )
        self.process = stack.enter_context(subprocess.Popen(command, env=environment, **pipes))
        stack.callback(self.process.stdin.close)
        stack.callback(self.process.terminate)
        self._id = 0
        client_fields = {"capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
        self.send_request("initialize", {"protocolVersion": "2025-11-25", **client_fields})
        self._send_message(method="notifications/initialized")
        self.send_request("tools/list", {})
        self.startup_seconds = time.perf_counter() - start_time

    def _send_message(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def send_request(self, method, params):
        """Send a JSON-RPC request, and return its result, which must not be a tool error."""
        self._id += 1
        self._send_message(id=self._id, method=method, params=params)
        while (reply := json.loads(self.process.stdout.readline())).get("id") != self._id:
            pass
        assert not reply["result"].get("isError"), reply
        return reply["result"]

    def read_cpu_milliseconds(self):
        """Return the CPU time of all of the process's threads."""
        threads = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e6

    def read_resident_megabytes(self):
        """Return the process's resident set size."""
        pages = int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def start_gate(stack, parent_directory, mandate=None, server=scenario.SHOP_COMMAND):
    """Start a gate for `server`, with its files under `parent_directory`. Return its client."""
    directory = Path(stack.enter_context(TemporaryDirectory(dir=parent_directory)))
    (directory / "mandate.json").write_text(json.dumps(mandate or scenario.build_refund_mandate()))
    files = ["--mandate", directory / "mandate.json", "--log", directory / "log.jsonl"]
    return Client(stack, [HANRIA_EXECUTABLE, "gate", *files, "--server", "shop", "--", *server])


def measure_latency(stack):
    """Interleave the variants call by call, so that background load affects all equally."""
    python = create_virtual_environment(Path(__file__).with_name("fastmcp.txt")) / "bin/python"
    clients = {
        "direct": Client(stack, scenario.SHOP_COMMAND),
        "FastMCP's proxy": Client(
            stack, [python, "-c", FASTMCP_PROXY_SCRIPT, *scenario.SHOP_COMMAND]
        ),
        "gate, log in memory": start_gate(stack, "/dev/shm"),
        "gate, log on disk": start_gate(stack, TOOL_CACHE_DIRECTORY),
    }
    print("ready after: " + ", ".join(f"{n} {c.startup_seconds:.2f} s" for n, c in clients.items()))
    for label, call in CALLS_BY_LABEL.items():
        times = {name: [] for name in clients}
        for index in range(WARM_UP_CALL_COUNT + CALL_COUNT):
            if index == WARM_UP_CALL_COUNT:
                cpu_before = {
                    name: client.read_cpu_milliseconds() for name, client in clients.items()
                }
            for name, client in clients.items():
                start_time = time.perf_counter()
                client.send_request("tools/call", call)
                times[name].append((time.perf_counter() - start_time) * 1000)
        medians = {
            name: statistics.median(samples[WARM_UP_CALL_COUNT:]) for name, samples in times.items()
        }
        direct_median = medians.pop("direct")
        print(f"{label}: {direct_median:.2f} ms direct, the median of {CALL_COUNT:,}")
        for name, median in medians.items():
            ratio = (median - direct_median) / (medians["FastMCP's proxy"] - direct_median)
            cpu = (clients[name].read_cpu_milliseconds() - cpu_before[name]) / CALL_COUNT
            print(
                f"  {name:20} adds {median - direct_median:.2f} ms, {ratio:.2f}×; CPU {cpu:.2f} ms"
            )


def measure_memory(stack):
    """Print one gate's resident memory and CPU time over 100,000 calls."""
    client = start_gate(stack, "/dev/shm")
    for call_count in range(1, 100_001):
        client.send_request(
            "tools/call", CALLS_BY_LABEL["a budgeted refund" if call_count % 2 else "a plain call"]
        )
        if call_count in (1000, 10_000, 50_000, 100_000):
            size, cpu = client.read_resident_megabytes(), client.read_cpu_milliseconds() / 1000
            print(f"after {call_count:7,} calls: {size:.1f} MB resident, {cpu:.1f} s of CPU")


def measure_tool_listing(stack):
    """Time long tool lists, with one clause per tool as `gate init` generates."""
    for tool_count in (100, 1000):
        mandate = generate_mandate([f"tool_{number}" for number in range(tool_count)])
        for clause in mandate["clauses"]:
            clause["effect"] = "permit"
        server = [
            sys.executable,
            ROOT / "tests/hanria/gate/tools/recorder.py",
            os.devnull,
            str(tool_count),
        ]
        client = start_gate(stack, "/dev/shm", mandate, server)
        cpu_before_listing = client.read_cpu_milliseconds()
        for _ in range(10):
            page = client.send_request("tools/list", {})
            while "nextCursor" in page:
                page = client.send_request("tools/list", {"cursor": page["nextCursor"]})
        cpu_after_listing = client.read_cpu_milliseconds()
        for _ in range(200):
            client.send_request("tools/call", {"name": f"tool_{tool_count - 1}"})
        listing_cpu_ms, call_cpu_ms = (
            (cpu_after_listing - cpu_before_listing) / 10,
            (client.read_cpu_milliseconds() - cpu_after_listing) / 200,
        )
        print(
            f"{tool_count:5,} tools: ready after {client.startup_seconds:.2f} s;"
            f" CPU {listing_cpu_ms:.1f} ms to list them, {call_cpu_ms:.2f} ms for a call"
        )


if __name__ == "__main__":
    for name, run_benchmark in {
        "latency": measure_latency,
        "memory": measure_memory,
        "tools": measure_tool_listing,
    }.items():
        if name in sys.argv[1:] or not sys.argv[1:]:
            with ExitStack() as stack:
                run_benchmark(stack)
