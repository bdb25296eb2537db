"""The views that list and answer approval requests."""

import getpass
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from hanria.console import formatting
from hanria.console.backend import Json
from hanria.console.responses import Download, Page, RequestContext
from hanria.skill.errors import DocumentError

_PAGE_SIZE = 20
_MAX_ANSWERED_REQUESTS = 5
_MAX_CALL_VALUES, _MAX_CALL_CHARACTERS = 200, 40_000  # Displayed on a request's page.
_MAX_SHORT_VALUE_LENGTH = 200


class CallValue(NamedTuple):
    """One leaf value of a tool call. `name` is its path."""

    name: str
    value: str
    is_text: bool  # Distinguishes the string "true" from the boolean.


def show_inbox(context: RequestContext) -> Page | str:
    """Show one page of pending requests, and the latest answered ones."""
    requests = [
        _expire_voided_approval(context, request) for request in context.backend.list_requests()
    ]
    if any(
        (request["id"], request["status"]) == (context.parameters.get("id"), "expired")
        for request in requests
    ):
        return "inbox"  # Drop the confirmation banner of an expired approval.
    pending_requests = context.backend.list_pending_requests(context.mandate_status)
    last_page_index = max(0, len(pending_requests) - 1) // _PAGE_SIZE
    page_index = min(context.get_integer("page"), last_page_index)
    answered_requests = sorted(
        (request for request in requests if "by" in request),
        key=lambda request: request["decided_at"],
    )
    variables = {
        "requests": pending_requests[page_index * _PAGE_SIZE :][:_PAGE_SIZE],
        "page_index": page_index,
        "last_page_index": last_page_index,
        "stale_count": sum(request["status"] == "pending" for request in requests)
        - len(pending_requests),
        "answered_requests": answered_requests[::-1][:_MAX_ANSWERED_REQUESTS],
    }
    return Page("inbox.html", variables)


def show_request(context: RequestContext, error: str = "") -> Page:
    """Show request `id`, with its call truncated to the display limits."""
    request = _expire_voided_approval(
        context, context.backend.guard.request(context.parameters.get("id", ""))
    )
    call_values, remaining_length = [], _MAX_CALL_CHARACTERS
    for call_value in islice(_flatten_call(request["call"] or {}), _MAX_CALL_VALUES + 1):
        call_values.append(
            call_value._replace(
                name=call_value.name[:remaining_length], value=call_value.value[:remaining_length]
            )
        )
        if (
            remaining_length := remaining_length - len(call_value.name) - len(call_value.value)
        ) < 0:
            break
    mandate = context.mandate_status.mandate
    variables = {
        "request": request,
        "call_values": call_values,
        "is_truncated": remaining_length < 0 or len(call_values) > _MAX_CALL_VALUES,
        "is_current": mandate and mandate.digest == request["mandate_digest"],
        "approver_name": context.parameters.get("by", _get_default_approver_name(context)),
        "error": error,
    }
    return Page("request.html", variables, 409 if error else 200)


def download_call(context: RequestContext) -> Download:
    """Return the complete call of request `id` as a text file."""
    request = context.backend.guard.request(context.parameters.get("id", ""))
    lines = (
        f"{call_value.name}: {call_value.value}"
        for call_value in _flatten_call(request["call"] or {})
    )
    return Download(
        f"request-{request['id']}.txt", "\n".join(map(formatting.escape_invisible, lines)) + "\n"
    )


def answer_request(context: RequestContext) -> Page | str:
    """Record the posted approval or denial of request `id`."""
    backend, parameters = context.backend, context.parameters
    if parameters.get("decision") not in ("approve", "refuse"):
        return show_request(context, "Choose Approve or Refuse")
    approver_name, note = (
        parameters.get("by", "").strip(),
        parameters.get("note", "").strip().replace("\r\n", "\n"),
    )
    is_approved = parameters["decision"] == "approve"
    try:
        request = backend.guard.answer(
            parameters.get("id", ""), is_approved, approver_name, note or None, backend.key_path
        )
    except DocumentError as error:
        return show_request(context, str(error))
    backend.last_approver_name = approver_name
    return f"inbox?done={request['status']}&id={request['id']}"


def _expire_voided_approval(context: RequestContext, request: Json) -> Json:
    """Return `request`, marked expired if the mandate changed or expired after its approval."""
    mandate = context.mandate_status.mandate
    if not mandate or (request["status"], request["mandate_id"]) != ("approved", mandate.id):
        return request
    is_void = request["mandate_digest"] != mandate.digest or mandate.is_expired()
    return request | {"status": "expired"} if is_void else request


def _get_default_approver_name(context: RequestContext) -> str:
    approvers = context.mandate_status.mandate.approvers if context.mandate_status.mandate else ()
    names = [context.backend.last_approver_name, *context.mandate_status.signed_by, *approvers]
    with suppress(OSError, KeyError):  # The OS account may have no user name.
        names.append(getpass.getuser())
    return next((name for name in names if name and (not approvers or name in approvers)), "")


def _rank_by_size(field: tuple[object, object]) -> int:
    """Return a sort key for a dict item: short scalars, long scalars, then containers."""
    value = field[1]
    return 2 if isinstance(value, dict | list) else len(str(value)) > _MAX_SHORT_VALUE_LENGTH


def _flatten_call(value: object, name: str = "") -> Iterator[CallValue]:
    """Yield each leaf of `value`, named by its path below `name`."""
    if isinstance(value, dict | list) and (value or not name):
        items = value.items() if isinstance(value, dict) else enumerate(value, 1)
        # Short fields come first, so that truncation cannot remove the tool's name.
        for key, child in sorted(items, key=_rank_by_size) if isinstance(value, dict) else items:
            yield from _flatten_call(child, f"{name} › {key}" if name else str(key))
    elif isinstance(value, str) and value:
        yield CallValue(name, value, True)
    elif isinstance(value, int | float):
        yield CallValue(name, str(value).lower(), False)
    else:
        yield CallValue(name, "no value" if value is None else "empty", False)
