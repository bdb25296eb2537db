"""Plain text that carries HTML attributes, such as its language or its claim."""

import html
from typing import NamedTuple


class InlineText(NamedTuple):
    """Plain text. In HTML it is wrapped in a `span` if it has `attributes`."""

    text: str
    attributes: dict[str, str]

    def __str__(self) -> str:
        return self.text

    def __bool__(self) -> bool:
        return bool(self.text)

    def __html__(self) -> str:
        if not self.attributes:
            return html.escape(self.text)
        attribute_markup = "".join(
            f' {key}="{html.escape(value)}"' for key, value in self.attributes.items()
        )
        return f"<span{attribute_markup}>{html.escape(self.text)}</span>"
