"""In-memory drafts of mandates, and the templates that they start from."""

import secrets
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, NamedTuple

from hanria.console.editor.fields import Json
from hanria.refund_template import build_refund_mandate
from hanria.resources import SOURCES_DIRECTORY
from hanria.skill import strict_json
from hanria.skill.constants import MANDATE_VERSION
from hanria.skill.errors import DocumentError
from hanria.skill.policy import templates
from hanria.skill.policy.mandate import Mandate
from hanria.skill.policy.renewal import replace_expiry

_MAX_SESSIONS = 64


class Draft(NamedTuple):
    """An immutable version of a mandate, so the signed bytes are those that were reviewed."""

    data: bytes
    mandate: Mandate
    base: bytes | None  # The file's content when editing began; None if it did not exist.

    @classmethod
    def parse_bytes(cls, data: bytes, base: bytes | None) -> Draft:
        """Parse `data` as a mandate. Raise MandateError if it is invalid."""
        return cls(data, Mandate.from_dict(strict_json.parse_json(data)), base)

    def parse_document(self) -> Any:
        """Return a new mutable copy of the JSON document."""
        return strict_json.parse_json(self.data)

    def replace_document(self, document: Json) -> Draft:
        """Return a draft of `document`, with the same formatting if only the expiry changed."""
        old_document, expiry = self.parse_document(), document.get("not_valid_after")
        if document == old_document:
            return self
        if expiry and document == old_document | {"not_valid_after": expiry}:
            return Draft.parse_bytes(replace_expiry(self.data, expiry), self.base)
        # Upgrade `schema_version`, since the forms write fields that older versions lack.
        return Draft.parse_bytes(
            encode_mandate(document | {"schema_version": MANDATE_VERSION}), self.base
        )


@dataclass
class DraftSession:
    """One editing session. Only its latest draft can be shown, edited or granted."""

    draft: Draft
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    is_granted: bool = False
    last_form: Mapping[str, str] | None = None  # The last submission, to detect a duplicate POST.
    last_redirect: str = ""

    @property
    def draft_id(self) -> str:
        """The `draft` parameter of a page that shows the latest draft."""
        return f"{self.id}-{sha256(self.draft.data).hexdigest()[:32]}"


class DraftStore:
    """The latest `_MAX_SESSIONS` editing sessions."""

    def __init__(self) -> None:
        self._sessions: OrderedDict[str, DraftSession] = OrderedDict()

    def add_draft(self, draft: Draft) -> str:
        """Start a session with `draft`, and return its draft id."""
        session = DraftSession(draft)
        self._sessions[session.id] = session
        if len(self._sessions) > _MAX_SESSIONS:
            self._sessions.popitem(last=False)
        return session.draft_id

    def get_session(self, draft_id: str) -> DraftSession:
        """Return the session of `draft_id`, which may identify a superseded draft."""
        if not (session := self._sessions.get(draft_id.partition("-")[0])):
            raise DocumentError("This draft is no longer kept. Start again under Grant")
        return session


def load_templates() -> dict[str, Json]:
    """Return each mandate template by name, with a new expiry."""
    directory = SOURCES_DIRECTORY / "data/templates"
    file_templates = {
        name: templates.instantiate_template(directory, name) for name in templates.TEMPLATE_NAMES
    }
    return {"refunds": build_refund_mandate() | {"mandate_id": "refunds"}, **file_templates}


def encode_mandate(document: Json) -> bytes:
    """Serialize `document` as formatted UTF-8 JSON."""
    return f"{templates.format_mandate_json(document)}\n".encode()
