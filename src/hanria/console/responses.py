"""The views' argument and result types, and the Jinja environment."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from hanria.console import formatting
from hanria.console.backend import ConsoleBackend, MandateStatus
from hanria.skill.errors import format_count, truncate_text


class RequestContext(NamedTuple):
    """The argument of every view."""

    backend: ConsoleBackend
    mandate_status: MandateStatus
    parameters: Mapping[str, str]  # Query parameters, overridden by form fields.

    def get_integer(self, name: str, default: int = 0) -> int:
        """Return parameter `name` as a non-negative integer, or `default` if it is not one."""
        text = self.parameters.get(name, "")
        return int(text) if re.fullmatch("[0-9]{1,15}", text) else default


class Page(NamedTuple):
    """A template to render, with its variables."""

    template: str
    variables: dict[str, Any]
    status_code: int = 200


class Download(NamedTuple):
    """A plain-text file attachment."""

    filename: str
    text: str


type View = Callable[[RequestContext], Page | Download | str]  # A str is a redirect URL.


def _finalize_value(value: object) -> object:
    """Escape invisible characters in every value that a template prints, except Markup."""
    return value if isinstance(value, Markup) else formatting.escape_invisible(str(value))


def _escape_field_value(text: str) -> Markup:
    """Escape HTML only, so that a form field's value survives a round trip unchanged."""
    return escape(text.encode(errors="replace").decode())


TEMPLATE_ENVIRONMENT = Environment(
    loader=PackageLoader("hanria.console"),
    autoescape=True,
    finalize=_finalize_value,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATE_ENVIRONMENT.filters.update(
    escape_field_value=_escape_field_value, format_count=format_count, truncate_text=truncate_text
)
TEMPLATE_ENVIRONMENT.globals.update(formatting=formatting)
