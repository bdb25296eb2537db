"""Detect credentials by the content of a string, regardless of its key.

Patterns are compiled on first use, and written so that a search takes linear time.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache

from ..normalization import decode_percent_escapes
from .heuristics import (
    AMBIGUOUS_NAME_CLASS,
    PROSE_PATTERN,
    SECRET_NAME_CLASS,
    WORD_PATTERN,
    is_secret,
)
from .prefilter import LONG_TOKEN_KEYWORD, find_keywords

_JOINED_WORDS_PATTERN = r"(?:[A-Z]?[a-z]{3,}(?![a-z])/?|[A-Z]{2,5}/)+"  # As in `HTML/JavaScript`.
_ARGUMENT_PATTERN = r"[\"']?(?P<value>[^\s\"'-][^\s\"']*)"


def _build_option_pattern(program: str, option: str) -> str:
    """Return a pattern for the value of `option` within one invocation of `program`."""
    return rf"\b{program}\b[^\n|;&]{{0,256}}?\s(?:{option}){_ARGUMENT_PATTERN}"


def _build_second_argument_pattern(call: str) -> str:
    """Return a pattern for a string literal that is the second argument of `call`."""
    first_argument = r"(?:[^(){},\n]|\{[^{}\n]{0,128}\}){1,128}"
    return rf"{call}\( ?{first_argument}, ?b?[\"'](?P<value>[^\s\"']{{1,128}})[\"'] ?[,)]"


_PATTERNS_BY_KEYWORD = {
    "----": r"(?P<value>----[ -]BEGIN [A-Z0-9 ]{1,64}----)",
    "eyj": r"(?a)(?<![\w-])(?P<value>eyJ[\w-]{4,}\.[\w-]*\.[\w.-]*)",
    "cookie": r"(?i)\bcookie[ \t]{0,8}:[ \t]{0,8}(?:[\w.-]{1,64}=; ?){0,8}"
    r"[\w.-]{1,64}=(?P<value>[^\s;]+)",
    "sess": r"(?i)(?:sess(?:ion)?_?id|session)=(?![a-z]+(?:-[a-z]+){1,8}\b|[a-z_.]{1,64}\d?[,()])"
    r"(?P<value>[^\s;&\"'{}]{12,})",
    # The user may be an email address, and a non-numeric password may contain a slash.
    "@": r"://[^\s/:?#]*:(?P<value>[^\s/@?#]+|[A-Za-z][\w/#+=]{7,64})@",
    "curl": r"\s(?:-u ?|--user )[\"']?[\w.@-]{0,64}:(?P<value>[^\s\"']+)",
    # The password is attached to `-p`. An argument after a space is a database name.
    "mysql": _build_option_pattern(r"mysql[a-z]{0,8}", "-p"),
    "mariadb": _build_option_pattern("mariadb", "-p"),
    "mongo": _build_option_pattern(
        r"mongo(?:sh|dump|restore|export|import)?(?= -| mongodb)", "-p ?"
    ),
    "redis-cli": _build_option_pattern("redis-cli", "-a "),
    "sqlcmd": _build_option_pattern("sqlcmd", "-P ?"),
    "ldap": _build_option_pattern("ldap(?:search|add|modify|delete|whoami)", "-w ?"),
    "sshpass": rf"\bsshpass -p ?{_ARGUMENT_PATTERN}",
    " login": _build_option_pattern(
        "(?:docker|podman|buildah|skopeo|oras|registry|az|oc|cf) login", "-p ?"
    ),
    "smbclient": _build_option_pattern("smbclient", r"-U ?[^\s%]{1,64}%"),
    "zip": _build_option_pattern("(?:un)?zip", "-P ?"),
    "7z": _build_option_pattern("7z[az]?", "-p"),
    "sudo": rf"\becho {_ARGUMENT_PATTERN}[\"']? ?\| ?sudo (?:-\w+ ){{0,3}}-k?S",
    "auth": _build_second_argument_pattern(r"(?:\bauth ?= ?|(?:[Bb]asic|Digest)_?[Aa]uth)"),
    ".login(": _build_second_argument_pattern(r"\.login"),
    "jwt": _build_second_argument_pattern(r"\bjwt\.(?:sign|verify|encode|decode)"),
    "identified": r"(?i)\bidentified (?:with \w{1,32} )?by '(?P<value>[^']{1,128})'",
}


def find_secret(text: str, keywords: Sequence[str]) -> str | None:
    """Return the first credential in `text`, given the `keywords` that it contains."""
    for keyword in keywords:
        if keyword == LONG_TOKEN_KEYWORD:
            secret = find_provider_key(text)
        elif keyword in ("bearer", "basic"):
            secret = _find_authorization_value(text)
        elif keyword in _PATTERNS_BY_KEYWORD:
            secret = match_secret_pattern(text, keyword)
        elif keyword == "%" and (decoded := decode_percent_escapes(text)) != text:
            decoded_keywords = [
                candidate for candidate in find_keywords(decoded.lower()) if candidate != "%"
            ]
            secret = text if find_secret(decoded, [LONG_TOKEN_KEYWORD, *decoded_keywords]) else None
        else:
            continue
        if secret:
            return secret
    if keywords == [LONG_TOKEN_KEYWORD] or not _can_contain_assignment(text, keywords):
        return None
    from .assignments import find_assigned_secret

    return find_assigned_secret(text, keywords)


def match_secret_pattern(text: str, keyword: str) -> str | None:
    """Return the first credential in `text` that the pattern for `keyword` matches."""
    values = (match["value"] for match in re.finditer(_PATTERNS_BY_KEYWORD[keyword], text))
    return next((value for value in values if is_secret(value, SECRET_NAME_CLASS)), None)


def _can_contain_assignment(text: str, keywords: Sequence[str]) -> bool:
    """Return whether `text` has an assignment operator, a long option, or `password VALUE`."""
    has_operator = any(char in text for char in "=:>(")
    return has_operator or (" " in text and ("--" in text or "pass" in keywords))


def _find_authorization_value(text: str) -> str | None:
    """Return the credential in `Bearer ...` or `Basic ...`, if there is one."""
    for match in re.finditer(r"(?ia)\b(bearer|basic)\s+(?=([\w.~+/=-]{4,128}))", text):
        value = match[2].rstrip(".")
        if match[1].islower() and re.fullmatch(PROSE_PATTERN, value):
            continue
        if (
            is_secret(value, AMBIGUOUS_NAME_CLASS)
            if match[1].lower() == "bearer"
            else _is_basic_credential(value)
        ):
            return value
    return None


def _is_basic_credential(value: str) -> bool:
    """Return whether `value` is base64 for `user:password`, or long base64 that isn't words."""
    from binascii import a2b_base64

    if not re.fullmatch(r"(?:[A-Za-z0-9+/]{4})*[A-Za-z0-9+/]{2,4}={0,2}", value):
        return False
    if re.fullmatch(rb"[ -9;-~]+:[ -~]*", a2b_base64(value + "==")):
        return not re.fullmatch(WORD_PATTERN, value)
    return len(value) >= 16 and not re.fullmatch(_JOINED_WORDS_PATTERN, value)


_UUID_PATTERN = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_WEBHOOK_PATH_PATTERN = r"(?:[\w@-]{1,80}/){1,5}[\w-]{16,}"
# Maps space-separated prefixes to a suffix pattern. A `body` group of plain words is not a key.
_SUFFIXES_BY_PREFIX_GROUP = {
    "AKIA ASIA": r"[A-Z0-9]{16}",
    "AIza ATATT": r"[\w-]{16,}",
    "AGE-SECRET-KEY-": r"\w{16,}",
    "dapi": r"[0-9a-f]{32}",
    "sk_": r"[A-Za-z0-9]{32,}",
    "pypi-": r"[A-Za-z0-9]{16,}",
    "ghp_ gho_ ghu_ ghs_ ghr_ hf_ npm_ gsk_ r8_ whsec_ shpat_ shpss_ shpca_ shppa_ doo_v1_ dop_v1_"
    " dor_v1_ lin_api_ ntn_ sbp_ sk_live_ sk_test_ rk_live_ rk_test_": r"[A-Za-z0-9]{12,}",
    "sk- xapp- glpat- glrt- gldt- glptt- xai- pplx- nvapi- tvly- GOCSPX- sq0atp- sq0csp-"
    " github_pat_ dckr_pat_ ya29. SG. hvs.": r"(?=(?P<body>[\w+=.-]{10,128}))",
    "xox": r"[a-z]-(?=(?P<body>[\w+=.-]{10,128}))",
    # A webhook URL is a credential: it authorizes posting.
    "hooks.slack.com/services/ hooks.slack.com/triggers/ hooks.slack.com/workflows/"
    " webhook.office.com/webhookb2/ outlook.office.com/webhook/ maker.ifttt.com/"
    " open.feishu.cn/open-apis/bot/ open.larksuite.com/open-apis/bot/": _WEBHOOK_PATH_PATTERN,
    "discord.com/api/ discordapp.com/api/": rf"(?:v\d+/)?webhooks/{_WEBHOOK_PATH_PATTERN}",
    # Mattermost and Rocket.Chat, on any host.
    "hooks/": r"(?:[A-Za-z0-9]{17}/)?(?=[A-Za-z]{0,16}\d)[A-Za-z0-9]{26,}",
}
_SUFFIX_BY_PREFIX = {
    prefix: suffix
    for prefixes, suffix in _SUFFIXES_BY_PREFIX_GROUP.items()
    for prefix in prefixes.split()
}
# Keys that have no prefix, by their infix. The first is a Telegram bot token.
_PATTERNS_BY_INFIX = {
    ":AA": r"(?:bot)?\d{8,12}:AA[\w-]{30,}",
    ":": rf"{_UUID_PATTERN}:(?!{_UUID_PATTERN})(?=(?P<body>[\w+/=-]{{16,128}}))",
}
_MARKERS = (*_SUFFIX_BY_PREFIX, *_PATTERNS_BY_INFIX)


def find_provider_key(text: str) -> str | None:
    """Return the first API key or webhook URL in `text` that has a known provider's format."""
    for marker in [marker for marker in _MARKERS if marker in text]:
        for match in _compile_marker_pattern(marker).finditer(text):
            if not (body := match.groupdict().get("body")):
                return match[0]
            # A short prefix such as `sk-` also starts ordinary names, whose parts are plain words.
            if not all(
                re.fullmatch(WORD_PATTERN, part) for part in re.findall(r"[A-Za-z0-9+]{10,}", body)
            ):
                return body
    return None


@cache
def _compile_marker_pattern(marker: str) -> re.Pattern[str]:
    """Compile on demand, since compiling every pattern takes longer than a whole check."""
    if marker in _PATTERNS_BY_INFIX:
        return re.compile(f"(?<![A-Za-z0-9]){_PATTERNS_BY_INFIX[marker]}", re.ASCII)
    prefix = re.escape(marker)  # A leading literal makes the search several times faster.
    return re.compile(f"{prefix}(?<![A-Za-z0-9]{prefix}){_SUFFIX_BY_PREFIX[marker]}", re.ASCII)
