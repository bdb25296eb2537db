"""Send `list_changed` notifications on a mandate change, even if the server lacks support."""

from hanria.gate import jsonrpc
from hanria.gate.jsonrpc import Frame, get_nested_object
from hanria.gate.tool_listing import LIST_KINDS
from hanria.gate.upstream_connection import ClientStream, PendingRequest

_ACKNOWLEDGED_METHOD = "notifications/subscriptions/acknowledged"


class ListChangeNotifier:
    """Track which lists a proxy's session and its `subscriptions/listen` requests subscribe to."""

    def __init__(self, session_stream: ClientStream | None) -> None:
        self.subscriptions: set[PendingRequest] = set()
        self._session_stream = session_stream
        self._session_list_kinds: list[str] = []

    def subscribe_session(self, capabilities: Frame) -> None:
        """Subscribe the session to each list that the server's `capabilities` declare."""
        self._session_list_kinds = [kind for kind in LIST_KINDS if kind in capabilities]

    def forward_notification(self, subscription: PendingRequest, frame: Frame) -> None:
        """Send `frame` to the subscriber. Add the requested list kinds to an acknowledgement."""
        if frame["method"] == _ACKNOWLEDGED_METHOD:
            self.subscriptions.add(subscription)
            accepted_notifications = get_nested_object(frame, "params", "notifications")
            added_notifications = {
                f"{kind}ListChanged": True for kind in _get_subscribed_kinds(subscription)
            }
            frame["params"]["notifications"] = accepted_notifications | added_notifications
        subscription.stream.put_frame(frame)

    def acknowledge_subscription(self, subscription: PendingRequest) -> None:
        """Acknowledge `subscription` for a server that does not support subscriptions."""
        acknowledgement = _build_notification(subscription, _ACKNOWLEDGED_METHOD)
        self.forward_notification(subscription, acknowledgement)

    def notify_subscribers(self) -> None:
        """Send a `list_changed` notification for each subscribed list."""
        if self._session_stream:
            for kind in self._session_list_kinds:
                method = f"notifications/{kind}/list_changed"
                self._session_stream.put_frame(jsonrpc.build_message(method, {}))
        for subscription in self.subscriptions:
            for kind in _get_subscribed_kinds(subscription):
                method = f"notifications/{kind}/list_changed"
                subscription.stream.put_frame(_build_notification(subscription, method))


def _get_subscribed_kinds(subscription: PendingRequest) -> list[str]:
    requested_notifications = get_nested_object(subscription.request, "params", "notifications")
    return [
        kind for kind in LIST_KINDS if requested_notifications.get(f"{kind}ListChanged") is True
    ]


def _build_notification(subscription: PendingRequest, method: str) -> Frame:
    meta = {jsonrpc.SUBSCRIPTION_KEY: subscription.request["id"]}
    return jsonrpc.build_message(method, {"_meta": meta})
