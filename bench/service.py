"""Time the check service with wrk on loopback, beside a bare JSON echo and OPA.

Usage: python bench/service.py [--seconds 5] [--rounds 3] [--workers 1] [--requests 200000]

Needs Linux and `wrk`. OPA is left out unless `opa` is on PATH. The echo is a Starlette route on
the same uvicorn. OPA gets the same bodies and only finds the first matching clause: it validates,
scans, digests and signs nothing. Each server may use as many cores as there are workers.
"""

import argparse
import json
import os
import re
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from factsite.facts.loader import load_facts
from hanria.resources import SOURCES_DIRECTORY
from hanria.service.descriptors.openapi import build_payments_example

OPA_POLICY = """package mandate
op := input.action.operation
listed(m, field, _) if not m[field]
listed(m, field, value) if value in m[field]
under(m) if not m.target_prefix
under(m) if strings.any_prefix_match(op.target, m.target_prefix)
party(m) if not m.counterparty
party(m) if op.counterparty in m.counterparty
within(m) if not m.max_amount
within(m) if {
    m.max_amount.currency == op.amount.currency
    to_number(op.amount.value) <= to_number(m.max_amount.value)
}
hits := [clause | some clause in input.mandate.clauses
    m := clause.match; op.kind in m.kind; listed(m, "verb", op.verb); under(m); party(m); within(m)]
answer := {"outcome": hits[0].effect, "clause": hits[0].id} if count(hits) > 0
else := {"outcome": input.mandate["default"]}
"""


async def _echo_json(request: Request) -> JSONResponse:
    return JSONResponse(await request.json())


echo = Starlette(routes=[Route("/", _echo_json, methods=["POST"])])


class Server(NamedTuple):
    """A running server's base URL and process id."""

    url: str
    pid: int


class Job(NamedTuple):
    """The request that a load test sends repeatedly to `server`."""

    server: Server
    path: str
    body: Any
    headers: tuple[str, ...] = ()


def build_workloads() -> dict[str, Any]:
    """Return each workload's mandate and action, by its name."""
    small_workload = build_payments_example(load_facts(SOURCES_DIRECTORY))
    directory = SOURCES_DIRECTORY / "data" / "examples" / "triage"
    files = {"mandate": "mandate.json", "action": "read-ticket.json"}
    triage_workload = {
        name: json.loads((directory / file).read_text()) for name, file in files.items()
    }
    for key in ("schema_version", "not_valid_after"):  # Placeholders in the example file.
        triage_workload["mandate"][key] = small_workload["mandate"][key]
    team_clauses = [
        {
            "id": f"t{n}",
            "effect": "permit",
            "match": {"kind": ["file"], "target_prefix": [f"/{n}/"]},
        }
        for n in range(199)
    ]
    large_workload = small_workload | {
        "mandate": small_workload["mandate"]
        | {"clauses": team_clauses + small_workload["mandate"]["clauses"]}
    }
    return {
        "payments, 1 clause": small_workload,
        "support triage": triage_workload,
        "200 clauses": large_workload,
    }


def build_jobs(servers: dict[str, Server], documents: Any) -> dict[str, Job]:
    """Return the job that sends `documents` to each route, by the route's name."""

    def build_rpc_request(method: str, params: Any) -> Any:
        return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}

    service, call = servers["hanria"], {"name": "check_action", "arguments": documents}
    message = {"messageId": "m", "role": "ROLE_USER", "parts": [{"data": documents}]}
    meta = {"protocolVersion": "2026-07-28", "clientCapabilities": {}}
    call_with_meta = call | {"_meta": {f"io.modelcontextprotocol/{k}": v for k, v in meta.items()}}
    routing_headers = (
        "MCP-Protocol-Version: 2026-07-28",
        "Mcp-Method: tools/call",
        "Mcp-Name: check_action",
    )
    jobs_by_route = {
        "echo": Job(servers["echo"], "/", documents),
        "/v1/check": Job(service, "/v1/check", documents),
        "A2A": Job(
            service,
            "/v1/a2a",
            build_rpc_request("SendMessage", {"message": message}),
            ("A2A-Version: 1.0",),
        ),
        "MCP 2026-07-28": Job(
            service, "/v1/mcp", build_rpc_request("tools/call", call_with_meta), routing_headers
        ),
        "MCP 2025": Job(service, "/v1/mcp", build_rpc_request("tools/call", call)),
    }
    if "opa" in servers:
        jobs_by_route["OPA, unsigned"] = Job(
            servers["opa"], "/v1/data/mandate/answer", {"input": documents}
        )
    return jobs_by_route


@contextmanager
def start_server(command: str, directory: Path, workers: int) -> Iterator[Server]:
    """Run the `command` template in `directory` on a free loopback port, until the block exits."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    path_variables = {"PATH": path, "PYTHONPATH": str(Path(__file__).resolve().parent)}
    process = subprocess.Popen(
        command.format(port=port, workers=workers).split(),
        cwd=directory,
        env={**os.environ, **path_variables, "GOMAXPROCS": str(workers)},
        stdout=subprocess.DEVNULL,
    )
    try:
        while process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        else:
            sys.exit(f"This did not start: {command}")
        time.sleep(2)  # The port opens before all workers have started.
        yield Server(f"http://127.0.0.1:{port}", process.pid)
    finally:
        process.terminate()
        process.wait()


def read_resource_usage(pid: int) -> tuple[float, float]:
    """Return the total CPU seconds and resident MiB of process `pid` and its children."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    stats = [
        Path(f"/proc/{process_id}/stat").read_text().rpartition(")")[2].split()
        for process_id in (pid, *children)
    ]
    ticks = sum(int(stat[11]) + int(stat[12]) for stat in stats)
    pages = sum(int(stat[21]) for stat in stats)
    return ticks / os.sysconf("SC_CLK_TCK"), pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def run_load(job: Job, seconds: int, directory: Path) -> tuple[int, float, float]:
    """Run wrk on `job`. Return the request count, requests/s and server CPU µs per request."""
    body, url = json.dumps(job.body), job.server.url + job.path
    headers = ("Content-Type: application/json", "Accept: application/json", *job.headers)
    request = urllib.request.Request(url, body.encode(), dict(h.split(": ") for h in headers))
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        if not re.search(rb'"(outcome|effect)":"permit"', response_body := response.read()):
            sys.exit(f"{url} gave no permit: {response_body[:200]!r}")
    (directory / "post.lua").write_text(f'wrk.method = "POST"\nwrk.body = [==[{body}]==]\n')
    options = [f"-d{seconds}s", "-t1", "-c32", "-spost.lua", *(f"-H{line}" for line in headers)]
    before = read_resource_usage(job.server.pid)[0]
    report = subprocess.check_output(["wrk", *options, url], cwd=directory, text=True)
    if "Non-2xx" in report or "Socket errors" in report:
        sys.exit(report)
    request_count = int(re.findall(r"(\d+) requests in", report)[0])
    rate = float(re.findall(r"Requests/sec:\s*([\d.]+)", report)[0])
    return (
        request_count,
        rate,
        (read_resource_usage(job.server.pid)[0] - before) / request_count * 1e6,
    )


def compare_routes(
    name: str, jobs_by_route: dict[str, Job], args: argparse.Namespace, directory: Path
) -> None:
    """Run each route's job for `args.rounds` rounds, and print its median rate and CPU time."""
    rounds = [
        {route: run_load(job, args.seconds, directory) for route, job in jobs_by_route.items()}
        for _ in range(args.rounds)
    ]
    for route in jobs_by_route:
        rate, cpu = (statistics.median(results[route][n] for results in rounds) for n in (1, 2))
        ratio = statistics.median(results[route][1] / results["echo"][1] for results in rounds)
        print(f"| {name} | {route} | {rate:,.0f} | {ratio:.2f} | {cpu:.0f} |", flush=True)


def main() -> None:
    """Parse the options, start the servers, and run the load tests."""
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in {"seconds": 5, "rounds": 3, "workers": 1, "requests": 200_000}.items():
        parser.add_argument(f"--{option}", type=int, default=default)
    args = parser.parse_args()
    commands = {
        "hanria": "hanria serve --key key.pem --port {port} --workers {workers}",
        "echo": "uvicorn service:echo --port {port} --workers {workers} --log-level error "
        "--no-access-log --no-proxy-headers --no-server-header",
    }
    if shutil.which("opa"):
        commands["opa"] = "opa run -s --skip-version-check -l error -a 127.0.0.1:{port} policy.rego"
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (directory / "policy.rego").write_text(OPA_POLICY)
        servers = {
            name: stack.enter_context(start_server(command, directory, args.workers))
            for name, command in commands.items()
        }
        jobs_by_workload = {
            name: build_jobs(servers, documents) for name, documents in build_workloads().items()
        }
        check_job = jobs_by_workload["support triage"]["/v1/check"]
        run_load(check_job, 1, directory)
        request_count, before = 0, read_resource_usage(check_job.server.pid)[1]
        while request_count < args.requests:
            request_count += run_load(check_job, 2, directory)[0]
        after = read_resource_usage(check_job.server.pid)[1]
        print(f"Memory: {before:.1f} MiB, and {after:.1f} MiB after {request_count:,} checks.\n")
        print("| Request | Route | Requests/s | × echo | CPU µs each |\n|---|---|--:|--:|--:|")
        for name, jobs_by_route in jobs_by_workload.items():
            compare_routes(name, jobs_by_route, args, directory)


if __name__ == "__main__":
    main()
