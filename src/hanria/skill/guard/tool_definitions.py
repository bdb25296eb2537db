"""Record the definitions of an MCP server's tools in the log, and look up the accepted ones."""

from __future__ import annotations

from datetime import datetime, timezone

from .approvals import is_signed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from ..log.records import GuardRecord, ToolDefinition
    from ..policy.mandate import Mandate
    from .call import ServerIdentity
    from .store import Store

MAX_DEFINITION_LENGTH = 50_000  # Characters of one definition's `lines`, as JSON.
_MAX_TOOLS_PER_ENTRY = 100  # Keeps an entry below the log's maximum line length.


class ToolDefinitionStore:
    """The accepted definitions of one server's tools. Not thread-safe.

    A tool's first definition is accepted automatically, and a changed one needs an approval. With
    `signers_path`, that approval must be signed.
    """

    def __init__(self, store: Store, server: ServerIdentity, signers_path: str | None) -> None:
        self._store, self._server, self._signers_path = store, server, signers_path
        self._log_id, self._entry_count = "", 0
        self._definitions: dict[str, ToolDefinition] = {}
        self.approved_names: set[str] = set()  # As of the last lookup.

    def find_definition(self, name: str) -> ToolDefinition | None:
        """Return the accepted definition of the tool `name`, if there is one."""
        version = self._store.query_checkpoint(
            lambda state: (state.log_id, len(state.definition_offsets.get(self._server.key, ())))
        )
        if version != (self._log_id, self._entry_count) and (version[1] or self._entry_count):
            self._store.run_transaction(self._read_new_entries, None)
        return self._definitions.get(name)

    def record_first_definitions(
        self, mandate: Mandate, definitions: Sequence[ToolDefinition]
    ) -> None:
        """Log each of `definitions` whose tool has no definition in the log yet."""

        def append_entries(store: Store) -> None:
            self._read_new_entries(store)
            new_tools = [tool for tool in definitions if tool["name"] not in self._definitions]
            for start in range(0, len(new_tools), _MAX_TOOLS_PER_ENTRY):
                record: GuardRecord = {
                    "mandate_id": mandate.id,
                    "mandate_digest": mandate.digest,
                    "definitions": {
                        "server_key": self._server.key,
                        "server": self._server.summary,
                        "tools": new_tools[start : start + _MAX_TOOLS_PER_ENTRY],
                    },
                }
                store.append_entry(record, datetime.now(timezone.utc))

        if definitions:
            self._store.run_transaction(append_entries, None)

    def _read_new_entries(self, store: Store) -> None:
        if store.checkpoint.log_id != self._log_id:  # The log was rotated or replaced.
            self._log_id, self._entry_count = store.checkpoint.log_id, 0
            self._definitions, self.approved_names = {}, set()
        offsets = store.checkpoint.definition_offsets.get(self._server.key, [])
        for offset in offsets[self._entry_count :]:
            record = store.read_entry(offset).body["guard"]["definitions"]
            tools = {tool["name"]: tool for tool in record["tools"]}
            if "approval" not in record:
                self._definitions = tools | self._definitions
            elif self._signers_path is None or is_signed(record["approval"], self._signers_path):
                self._definitions |= tools
                self.approved_names.update(tools)
            self._entry_count += 1
