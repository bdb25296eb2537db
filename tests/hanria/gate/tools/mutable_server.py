"""An MCP server on stdio that lists the tools in a file: mutable_server.py TOOLS_PATH

A tool call returns its `result` argument. If its `announce` argument is true, the server first
sends `notifications/tools/list_changed`.
"""

import json
import sys
from pathlib import Path


def send_message(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


for request in map(json.loads, sys.stdin):
    params = request.get("params", {})
    match request.get("method") if "id" in request else None:
        case "initialize":
            result = {"protocolVersion": params["protocolVersion"], "capabilities": {}}
            send_message(id=request["id"], result=result)
        case "tools/list" if Path(sys.argv[1]).exists():
            tools, index = json.loads(Path(sys.argv[1]).read_text()), int(params.get("cursor", 0))
            cursor = {"nextCursor": str(index + 1)} if tools[index + 1 :] else {}
            send_message(id=request["id"], result={"tools": tools[index : index + 1], **cursor})
        case "tools/list":
            send_message(id=request["id"], error={"code": -32603, "message": "No tools file."})
        case "tools/call":
            if params["arguments"].get("announce"):
                send_message(method="notifications/tools/list_changed")
            send_message(id=request["id"], result=params["arguments"].get("result", {}))
