"""Form fields, each of which writes one value of a mandate document.

A field writes only if its text changed, so unedited and undisplayed values are preserved.
"""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from hanria.skill.policy.amounts import is_plain_decimal
from hanria.skill.policy.unmatchable import is_currency_code

Json = dict[str, Any]
type FieldWriter = Callable[[str], object]


class FieldError(Exception):
    """Invalid input. The message tells the user what to enter."""


@dataclass
class Field:
    """A form control. `write` stores its submitted text in the document."""

    name: str
    label: str
    value: str
    write: FieldWriter
    hint: str = ""
    control: str = "text"  # One of: text, decimal, numeric, date, lines, prose, choice.
    choices: Mapping[str, str] | None = None
    error: str = ""


def apply_form_data(fields: Iterable[Field], form_data: Mapping[str, str]) -> None:
    """Write each changed field, and record its submitted text and any error for redisplay."""
    for field in fields:
        current_text = _normalize_text(field.value, field.control)
        submitted_text = _normalize_text(form_data.get(field.name, field.value), field.control)
        if submitted_text == current_text:
            continue
        field.value = submitted_text
        try:
            if field.choices and submitted_text not in field.choices:
                raise FieldError("Choose one from the list")
            field.write(submitted_text)
        except FieldError as error:
            field.error = str(error)


def _normalize_text(text: str, control: str) -> str:
    """Apply a browser's changes to a submitted value, so that unedited text compares equal."""
    text = text.encode(errors="replace").decode().replace("\0", "\ufffd")
    return re.sub("\r\n?|\n", "\n" if control in ("lines", "prose") else "", text).strip()


def create_writer(
    container: Json, key: str, parse_value: Callable[[str], object] = str, required: bool = False
) -> FieldWriter:
    """Return a writer that sets `container[key]` to `parse_value(text)`, or removes it if empty."""

    def write_value(text: str) -> None:
        if text:
            container[key] = parse_value(text)
        elif required:
            raise FieldError("Fill this in")
        else:
            container.pop(key, None)

    return write_value


def parse_list(text: str, existing: Collection[str] = ()) -> list[str]:
    """Return one value per line. A value with a comma must be quoted, or be in `existing`."""
    values = []
    for line in filter(None, map(str.strip, text.split("\n"))):
        if quoted_value := re.fullmatch('"([^"]+)"', line):
            values.append(quoted_value[1])
        elif re.search("[,;，；、]", line) and line not in existing:
            raise FieldError(
                "Put each value on a line of its own. "
                "If one value contains a comma or a semicolon, enclose it in double quotes"
            )
        else:
            values.append(line)
    return values


def parse_prefixes(text: str, existing: Collection[str] = ()) -> list[str]:
    """As `parse_list`, with a trailing slash on each value."""
    return [value.removesuffix("/") + "/" for value in parse_list(text, existing)]


def parse_currency(text: str) -> str:
    """Return a currency code, upper-cased if it has three letters."""
    code = text.upper() if len(text) == 3 else text
    if not is_currency_code(code):
        raise FieldError("Write the currency's code, such as EUR, and not its name or sign")
    return code


def parse_amount(text: str) -> str:
    """Return a plain decimal. NFKC normalization converts full-width digits."""
    if not is_plain_decimal(normalized_text := unicodedata.normalize("NFKC", text)):
        raise FieldError("Write digits, with a point for decimals and no commas, as in 1200.50")
    return normalized_text


def parse_count(text: str) -> int:
    """Return a positive integer of at most 15 digits."""
    if not (text.isdecimal() and len(text) < 16 and int(text)):
        raise FieldError("Write a whole number, 1 or more")
    return int(text)


def parse_number(text: str) -> float:
    """Return a signed number: a float if `text` has a decimal point, else an int."""
    if not re.fullmatch(r"-?\d{1,15}(\.\d{1,15})?", text):
        raise FieldError("Write a number, with a point for decimals")
    return float(text) if "." in text else int(text)


def parse_argument_name(text: str) -> str:
    """Validate and return the dotted name of a tool argument."""
    if not re.fullmatch(r"[^{}\s.]+(\.[^{}\s.]+)*", text):
        raise FieldError("Write the argument's name as the tool spells it, without spaces")
    return text
