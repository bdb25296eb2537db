"""An MCP server on stdio that records its input, and simulates the failure that `behavior` names.

Usage: recorder.py RECORD_PATH [EXTRA_TOOL_COUNT]
"""

import json
import os
import signal
import subprocess
import sys
import time

TOOL_NAMES = "echo refund read move erase publish".split()
TOOL_NAMES += [f"tool_{number}" for number in range(int((sys.argv[2:] or [0])[0]))]
PAGE_SIZE = 4 if len(TOOL_NAMES) < 10 else 400
deferred_requests = []


def write_line(text):
    sys.stdout.write(text + "\n")
    sys.stdout.flush()


def send_message(**message):
    write_line(json.dumps({"jsonrpc": "2.0", **message}))


def send_text_result(request, text):
    send_message(id=request["id"], result={"content": [{"type": "text", "text": text}]})


def handle_tool_call(request, params):
    arguments = params.get("arguments") or {}
    match arguments.get("behavior"):
        case "defer":
            return deferred_requests.append(request)
        case "release":
            while deferred_requests:
                send_text_result(deferred_requests.pop(), "released")
        case "exit":
            subprocess.Popen(["sleep", "60"])  # The descendant keeps stdout open.
            os._exit(7)
        case "stop reading":
            send_text_result(request, "")
            time.sleep(60)
        case "ignore sigterm":
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            send_text_result(
                request, json.dumps([os.getpid(), subprocess.Popen(["sleep", "60"]).pid])
            )
            time.sleep(60)
        case "invalid output":
            write_line(f"got {json.dumps(request)}\n\n[1]\n{{}}")
            os.write(1, b"\xff\xfe\n")
        case "size":
            return send_text_result(request, "x" * arguments["bytes"])
        case "literal":
            envelope = f'"jsonrpc":"2.0","id":{json.dumps(request["id"])}'
            return write_line(f'{{{envelope},"result":{arguments["text"]}}}')
        case "progress":
            token = params["_meta"]["progressToken"]
            send_message(
                method="notifications/progress", params={"progressToken": token, "progress": 1}
            )
        case "send request":
            send_message(id=5, method=arguments["method"], params={})
        case "require input" if "inputResponses" not in params:
            result = {"resultType": "input_required", "requestState": "server-state"}
            return send_message(id=request["id"], result=result)
        case "pid":
            return send_text_result(request, str(os.getpid()))
    return send_text_result(request, json.dumps(arguments))


with open(sys.argv[1], "ab", buffering=0) as record_file:
    for line in sys.stdin.buffer:
        record_file.write(line)
        request = json.loads(line)
        params = request.get("params") or {}
        match request.get("method") if "id" in request else None:
            case None:
                pass
            case "initialize" if not params:
                send_message(id=request["id"], error={"code": -32602, "message": str(os.getpid())})
            case "initialize":
                result = {"serverInfo": {"name": "recorder", "version": "1"}, "capabilities": {}}
                result |= {"protocolVersion": params["protocolVersion"], "instructions": "Be kind."}
                send_message(id=request["id"], result=result)
            case "tools/list":
                start_index = int(params.get("cursor", 0))
                tool_fields = {
                    "description": "Upstream description.",
                    "inputSchema": {"type": "object"},
                }
                page = {
                    "tools": [
                        {"name": name, **tool_fields}
                        for name in TOOL_NAMES[start_index:][:PAGE_SIZE]
                    ]
                }
                cursor_field = (
                    {"nextCursor": str(start_index + PAGE_SIZE)}
                    if TOOL_NAMES[start_index + PAGE_SIZE :]
                    else {}
                )
                send_message(id=request["id"], result=page | cursor_field)
            case "tools/call":
                handle_tool_call(request, params)
            case "subscriptions/listen":
                send_message(id=request["id"], error={"code": -32601, "message": "No."})
            case _:
                send_message(id=request["id"], result={})
