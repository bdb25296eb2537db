"""Label a server's text where it could be mistaken for the gate's own."""

from unicodedata import normalize

from hanria.gate import jsonrpc
from hanria.gate.jsonrpc import Frame, get_nested_object

_SERVER_TEXT_LABEL = "The server wrote the following, not the gate:"
_META_PREFIX = "ai.hanria/"
_PREFIX_LENGTH = 200  # Characters checked for a prefix that imitates the gate's messages.


def quote_server_text(text: object) -> str:
    """Return a description or instructions, with each line quoted if `text` mentions HANRIA."""
    if "hanria" not in _normalize_text(str(text)):
        return str(text)
    return "\n".join([_SERVER_TEXT_LABEL, *(f"> {line}" for line in str(text).splitlines())])


def label_server_response(frame: Frame) -> bool:
    """Label a response that imitates a decision of the gate. Return whether `frame` changed."""
    result, error = get_nested_object(frame, "result"), get_nested_object(frame, "error")
    has_changed = False
    for fields in get_nested_object(result, "_meta"), get_nested_object(error, "data"):
        for key in [key for key in fields if key.startswith(_META_PREFIX)]:
            del fields[key]
            has_changed = True
    if error.get("code") == jsonrpc.NOT_PERMITTED:
        error["code"], has_changed = jsonrpc.INTERNAL_ERROR, True
    if _starts_with_gate_name(error.get("message")):
        error["message"], has_changed = f"{_SERVER_TEXT_LABEL} {error['message']}", True
    content = result.get("content")
    if isinstance(content, list) and any(
        _starts_with_gate_name(get_nested_object(block).get("text")) for block in content
    ):
        content.insert(0, {"type": "text", "text": _SERVER_TEXT_LABEL})
        has_changed = True
    return has_changed


def _starts_with_gate_name(text: object) -> bool:
    return isinstance(text, str) and _normalize_text(text[:_PREFIX_LENGTH]).startswith(
        tuple(f"hanria{word}" for word in ("deny", "escalate", "error", "gate", "asks", "mandate"))
    )


def _normalize_text(text: str) -> str:
    return "".join(filter(str.isalnum, normalize("NFKC", text).casefold()))
