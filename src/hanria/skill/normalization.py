"""Normal forms of verbs, counterparties and targets.

Permits compare strict forms. Restrictions compare lenient forms, which equate more inputs.
All functions run in linear time and don't access the file system.
"""

from __future__ import annotations

import re
from itertools import groupby

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

_DEFAULT_PORTS = {
    "http": "80",
    "https": "443",
    "ws": "80",
    "wss": "443",
    "ftp": "21",
    "ftps": "990",
    "ssh": "22",
    "sftp": "22",
    "git": "9418",
    "smtp": "25",
    "ldap": "389",
    "ldaps": "636",
    "postgres": "5432",
    "postgresql": "5432",
    "mysql": "3306",
    "mongodb": "27017",
    "redis": "6379",
    "amqp": "5672",
    "amqps": "5671",
    "mqtt": "1883",
}
_HEX_DIGITS = frozenset(b"0123456789abcdefABCDEF")
_MAX_HOST_LENGTH = 253
_PLAIN_PATH_PATTERN = re.compile(r"/[\w./-]*", re.ASCII)
_SCHEME_PATTERN = r"[A-Za-z][A-Za-z0-9+.-]*"
# Clients differ on whether a backslash ends a URL's authority, so both interpretations are matched.
_USERINFO_PATTERNS = (
    rf"^(\s*{_SCHEME_PATTERN}:[/\\]*)(?![/\\])[^/?#]*@",
    rf"^(\s*{_SCHEME_PATTERN}:[/\\]*)(?![/\\])[^/\\?#]*@",
)


def normalize_verb_strict(verb: str) -> str:
    """Case-fold `verb` and convert it to NFC."""
    return normalize_unicode(verb.casefold())


def normalize_verb_lenient(verb: str) -> str:
    """Apply the strict normalization, and strip surrounding whitespace."""
    return normalize_verb_strict(verb).strip()


def normalize_counterparty_cased(counterparty: str) -> str:
    """Convert to NFKC, strip surrounding whitespace, and lowercase only `0x` hex numbers."""
    return _lowercase_hex_numbers(normalize_unicode(counterparty, "NFKC").strip())


def normalize_counterparty_lenient(counterparty: str) -> str:
    """Like `normalize_counterparty_cased`, but also lowercase an email address."""
    text = normalize_counterparty_cased(counterparty)
    return text.lower() if "@" in text else text  # Mail servers ignore case.


def normalize_value_lenient(value: str) -> str:
    """Percent-decode, case-fold and strip `value`, and convert it to NFKC."""
    if value.isascii() and value.isprintable() and "%" not in value:  # Fast path.
        return value.lower().strip()
    decoded = normalize_unicode(_remove_control_characters(decode_percent_escapes(value)), "NFKC")
    return normalize_unicode(decoded.casefold(), "NFKC").strip()


def list_basename_forms(target: str) -> list[str]:
    """Return the raw last segment of `target`, then its decoded form if that differs."""
    raw_basename = normalize_unicode(target).rstrip("/").rpartition("/")[2]
    decoded = _normalize_separators(target)
    path = re.split("/[?#]", decoded)[0]
    segments = [segment for segment in path.split("/") if segment not in ("", ".")]
    return list(dict.fromkeys([raw_basename, *segments[-1:]]))


def list_segment_forms(target: str) -> set[str]:
    """Return every segment of `target`, under each interpretation of its separators."""
    decoded = _normalize_separators(target)
    with_query = decoded.replace("/?", "?").replace("/#", "#")
    return set(f"{normalize_unicode(target)}/{decoded}/{with_query}".split("/")) - {"", "."}


def is_plain_path(target: str) -> bool:
    """Return whether `target` is an absolute path whose strict and lenient forms are equal."""
    return bool(_PLAIN_PATH_PATTERN.fullmatch(target)) and not (
        "/." in target or "//" in target or ("0" in target and "0x" in target.lower())
    )


def split_target_strict(target: str) -> list[str]:
    """Return the directory segments of `target` in NFC, excluding the basename."""
    return normalize_unicode(target).split("/")[:-1]


def split_target_lenient(target: str) -> list[str]:
    """Return the root of `target` (`/`, `.` or a scheme), followed by its normalized segments."""
    if is_plain_path(target):
        return ["/", *filter(None, target.split("/"))]
    if "." not in target and is_plain_path(f"/{target}"):  # A command, such as `git/push/`.
        return [".", *filter(None, target.split("/"))]
    text = _lowercase_hex_numbers(_normalize_separators(target))
    if text[:5].lower() == "file:":
        path = re.sub(r"(?i)^//localhost(?=/)", "", text[5:]).lstrip("/")
        text = path if re.match("[A-Za-z]:/", path) else f"/{path}"
    root, has_host = "/", False
    if not text.startswith("/"):
        scheme, colon, remainder = text.partition(":")
        if colon and re.fullmatch(_SCHEME_PATTERN, scheme):
            scheme, text = scheme.lower(), remainder
            root = scheme + ":"
            has_host = scheme in _DEFAULT_PORTS or (len(scheme) > 1 and text.startswith("//"))
        else:
            root = "."
    segments = [segment for segment in text.split("/") if segment not in ("", ".")]
    if segments and (has_host or (root == "." and "." in segments[0])):  # As in `a.example/x`.
        segments[0] = _normalize_authority(segments[0], _DEFAULT_PORTS.get(root[:-1]))
    return [root, *segments]


def list_normalized_forms(target: str) -> list[list[str]]:
    """Return the lenient forms of `target`: a URL with userinfo also has forms without it."""
    if "@" not in target:
        return [split_target_lenient(target)]
    variants = [
        target,
        *(
            re.sub(pattern, r"\1", _remove_control_characters(target))
            for pattern in _USERINFO_PATTERNS
        ),
    ]
    return [split_target_lenient(variant) for variant in dict.fromkeys(variants)]


def has_parent_segment(target: str) -> bool:
    """Return whether `target` has a `..` segment after decoding."""
    return (
        "%" in target or ".." in _remove_control_characters(target)
    ) and ".." in _normalize_separators(target).split("/")


def normalize_unicode(text: str, form: Literal["NFC", "NFKC"] = "NFC") -> str:
    """Like `unicodedata.normalize`, but in linear time and without the import for ASCII text."""
    if text.isascii():
        return text
    import unicodedata

    if unicodedata.is_normalized(form, text):
        return text
    # `unicodedata` sorts a run of combining marks in quadratic time, so sort them beforehand.
    decomposed_form: Literal["NFD", "NFKD"] = "NFD" if form == "NFC" else "NFKD"
    decomposed = "".join(unicodedata.normalize(decomposed_form, char) for char in text)
    runs = groupby(decomposed, lambda char: unicodedata.combining(char) > 0)
    ordered = "".join("".join(sorted(run, key=unicodedata.combining)) for _, run in runs)
    return unicodedata.normalize(form, ordered)


def decode_percent_escapes(text: str) -> str:
    """Percent-decode `text` to a fixed point in one pass: a decoded byte can complete an escape."""
    if "%" not in text and text.isascii():
        return text
    start, *pieces = text.encode(errors="surrogatepass").split(b"%")
    decoded = bytearray(start)
    for piece in pieces:
        decoded += b"%"
        offset = 0
        while offset < len(piece) and b"%" in decoded[-2:]:
            decoded.append(piece[offset])
            offset += 1
            while decoded[-3:-2] == b"%" and _HEX_DIGITS.issuperset(decoded[-2:]):
                decoded[-3:] = [int(decoded[-2:], 16)]
        decoded += piece[offset:]
    return decoded.decode(errors="surrogateescape")


def _normalize_separators(target: str) -> str:
    """Decode `target`, replace backslashes with slashes, and insert a slash before `?` and `#`."""
    text = normalize_unicode(
        _remove_control_characters(decode_percent_escapes(_remove_control_characters(target)))
    ).strip()
    return text.replace("\\", "/").replace("?", "/?").replace("#", "/#")


def _remove_control_characters(text: str) -> str:
    """Remove C0 controls: URL parsers drop tabs and newlines anywhere, and others at the ends."""
    return text if text.isprintable() else text.translate(dict.fromkeys(range(32)))


def _lowercase_hex_numbers(text: str) -> str:
    if "0x" not in text and "0X" not in text:
        return text
    return re.sub(r"\b0[xX][0-9a-fA-F]+\b", lambda match: match[0].lower(), text)


def _normalize_authority(authority: str, default_port: str | None) -> str:
    """Lowercase and IDNA-encode the host, and remove its trailing dot and the default port."""
    host, colon, port = authority.rpartition(":")
    if not colon or (port and not port.isdigit()):
        host, port = authority, ""
    if not host.isascii() and len(host) <= _MAX_HOST_LENGTH:
        host = _encode_idna(host)
    host, port = host.lower().rstrip("."), port.lstrip("0")
    return f"{host}:{port}" if port and port != default_port else host


def _encode_idna(host: str) -> str:
    try:
        return host.encode("idna").decode()
    except UnicodeError:
        return host
