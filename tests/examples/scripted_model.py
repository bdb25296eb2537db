"""A mock of Anthropic's and OpenAI's HTTP APIs that responds with scripted tool calls."""

import json
from pathlib import Path

from tests.fixtures.loopback_server import Reply, Request, build_json_reply

FINAL_MESSAGE = "That is all."


class ScriptedModel:
    """Makes all `calls` in one turn, records each tool result, and then ends the turn."""

    def __init__(self, *calls: tuple[str, dict]) -> None:
        self._calls = {f"call_{number}": call for number, call in enumerate(calls)}
        self._results: dict[str, str] = {}

    @property
    def tool_results(self) -> list[str]:
        return [self._results[call_id] for call_id in self._calls]

    def __call__(self, request: Request) -> Reply:
        match request.path.partition("?")[0]:
            case "/v1/messages":
                return self._handle_anthropic_request(json.loads(request.body))
            case "/v1/responses":
                return self._handle_openai_request(json.loads(request.body))
        return build_json_reply({}, 404)

    def _handle_anthropic_request(self, request_body: dict) -> Reply:
        for message in request_body["messages"]:
            for block in message["content"]:
                if isinstance(block, dict) and block["type"] == "tool_result":
                    self._results[block["tool_use_id"]] = json.dumps(block["content"])
        # Claude Code names an MCP tool `mcp__<server>__<tool>`.
        tool_names = {
            tool["name"].split("__")[-1]: tool["name"] for tool in request_body.get("tools", [])
        }
        blocks, stop_reason = [{"type": "text", "text": FINAL_MESSAGE}], "end_turn"
        if tool_names and not self._results:
            stop_reason = "tool_use"
            blocks = [
                {
                    "type": "tool_use",
                    "id": call_id,
                    "name": tool_names.get(name, name),
                    "input": tool_input,
                }
                for call_id, (name, tool_input) in self._calls.items()
            ]
        message = {
            "id": f"msg_{stop_reason}",
            "type": "message",
            "role": "assistant",
            "model": request_body["model"],
            "content": blocks,
            "stop_reason": stop_reason,
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }
        return (
            _build_event_stream(message)
            if request_body.get("stream")
            else build_json_reply(message)
        )

    def _handle_openai_request(self, request_body: dict) -> Reply:
        for item in request_body["input"]:
            if item.get("type") == "function_call_output":
                self._results[item["call_id"]] = json.dumps(item["output"])
        output = [
            {
                "type": "function_call",
                "call_id": call_id,
                "name": name,
                "arguments": json.dumps(tool_input),
            }
            for call_id, (name, tool_input) in self._calls.items()
        ]
        if self._results:
            text = [{"type": "output_text", "text": FINAL_MESSAGE, "annotations": []}]
            message = {"type": "message", "id": "msg", "role": "assistant", "status": "completed"}
            output = [message | {"content": text}]
        return build_json_reply({"id": "resp", "object": "response", "output": output})


def _build_event_stream(message: dict) -> Reply:
    events = [{"type": "message_start", "message": message | {"content": [], "stop_reason": None}}]
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty_content, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            tool_input = json.dumps(block["input"])
            empty_content, delta = (
                {"input": {}},
                {"type": "input_json_delta", "partial_json": tool_input},
            )
        events += [
            {"type": "content_block_start", "index": index, "content_block": block | empty_content},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    final_delta = {"delta": {"stop_reason": message["stop_reason"]}, "usage": message["usage"]}
    events += [{"type": "message_delta", **final_delta}, {"type": "message_stop"}]
    text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return Reply(text.encode(), content_type="text/event-stream")


def build_isolated_environment(model_url: str, home: Path) -> dict[str, str]:
    """Return an environment in which each SDK uses `model_url` and sends no telemetry."""
    home.mkdir(exist_ok=True)
    return {
        "PATH": "/usr/bin:/bin",
        "HOME": str(home),
        "TMPDIR": str(home),
        "ANTHROPIC_BASE_URL": model_url,
        "ANTHROPIC_API_KEY": "dummy",
        "CLAUDE_CONFIG_DIR": str(home / ".claude"),
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "LANGSMITH_TRACING": "false",
        "OPENAI_BASE_URL": f"{model_url}/v1",
        "OPENAI_API_KEY": "dummy",
        "OPENAI_AGENTS_DISABLE_TRACING": "true",
    }
