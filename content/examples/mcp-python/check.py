"""Check an action over MCP, and verify the receipt: python check.py MANDATE ACTION"""

import asyncio
import json
import os
import sys
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

from mcp import Client
from receipt import verify

EXIT_CODES = {"permit": 0, "deny": 1, "escalate": 2}
FAULT = 3
TIMEOUT_SECONDS = 10


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    # The service refuses a repeated key, but would never see one that the parser dropped.
    fields = dict(pairs)
    if len(fields) != len(pairs):
        raise ValueError("an object repeats a key")
    return fields


def read(path: str) -> Any:
    try:
        return json.loads(Path(path).read_bytes(), object_pairs_hook=without_repeats)
    except ValueError as fault:
        raise ValueError(f"{path}: {fault}") from None


async def ask(url: str, mandate: Any, action: Any) -> Any:
    async with asyncio.timeout(TIMEOUT_SECONDS), Client(f"{url}/v1/mcp") as client:
        result = await client.call_tool("check_action", {"mandate": mandate, "action": action})
    return result.structured_content


def published_keys(url: str) -> Any:
    request = Request(f"{url}/.well-known/hanria-receipt-keys.json")
    request.add_header("User-Agent", "example-check")
    with urlopen(request, timeout=TIMEOUT_SECONDS) as reply:
        return json.load(reply)["keys"]


def main() -> int:
    url = os.environ.get("HANRIA_CHECK_URL", "").rstrip("/")
    if not url or len(sys.argv) != 3:
        raise ValueError("set HANRIA_CHECK_URL, and give a mandate file and an action file")
    mandate, action = map(read, sys.argv[1:])
    answer = asyncio.run(ask(url, mandate, action))
    if answer["outcome"] not in EXIT_CODES:
        raise ValueError(answer["reason"])
    verify(answer, mandate, action, published_keys(url))
    print(f"{answer['outcome']}: {answer['reason']}\nreceipt verified")
    return EXIT_CODES[answer["outcome"]]


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Exception as fault:
        while isinstance(fault, ExceptionGroup):  # as the SDK reports a failed connection
            fault = fault.exceptions[0]
        print(f"error: {str(fault) or type(fault).__name__}", file=sys.stderr)
        sys.exit(FAULT)
