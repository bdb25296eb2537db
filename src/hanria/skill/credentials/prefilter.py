"""The fast first pass of the credential scan.

Only a string that contains a keyword or a long run of token characters can be a credential or
a credential's name. Most documents have no such string.
"""

from __future__ import annotations

import json

LONG_TOKEN_KEYWORD = "x" * 16  # A pseudo-keyword: 16 token characters, after `_RUN_TRANSLATION`.
_KEYWORDS = (
    *("pass", "pwd", "secret", "token", "key", "auth", "cred", "cookie", "sess", "sig", "sas"),
    *("jwt", "eyj", "bearer", "basic", "mnemonic", "phrase", "----", "@", "%", ".login("),
)
# Programs that take a password as an option. Searched for only in text that contains an option.
_PROGRAMS = (
    *("curl", "mysql", "mariadb", "mongo", "redis-cli", "sqlcmd", "ldap", "sshpass", " login"),
    *("smbclient", "zip", "7z", "sudo"),
)
_RUN_TRANSLATION = bytes(
    ord("x" if chr(byte).isalnum() or byte in b"-_" else " ") for byte in range(256)
)
_LABEL_PREFIXES = ('"name":"', '"key":"', '[["', ',["')

Candidates = dict[str, list[str]]  # Maps a string to the keywords that it contains.


def find_keywords(lowercase_text: str) -> list[str]:
    """Return the keywords and program names that occur in `lowercase_text`."""
    keywords = [keyword for keyword in _KEYWORDS if keyword in lowercase_text]
    if " -" in lowercase_text:
        keywords += find_program_names(lowercase_text)
    if "'" in lowercase_text and "identified" in lowercase_text:  # SQL's IDENTIFIED BY '...'
        keywords.append("identified")
    return keywords


def find_program_names(lowercase_text: str) -> list[str]:
    """Return the password-taking programs whose names occur in `lowercase_text`."""
    return [program for program in _PROGRAMS if program in lowercase_text]


def can_contain_argv(text: str) -> bool:
    """Return whether canonical JSON `text` may contain the argv of a password-taking program."""
    return '"-' in text and bool(find_program_names(text.lower().replace('"', " ")))


def find_candidates(text: str) -> tuple[Candidates, set[str]]:
    """Return the strings of canonical JSON that contain keywords, and those that may be names."""
    if "\\" in text:  # Re-escape, so that each remaining quote delimits a string.
        text = text.replace("\\\\", "\\u005c").replace('\\"', "\\u0022")
    lowercase_text, run_text = text.lower(), text.encode().translate(_RUN_TRANSLATION).decode()
    searches = [(keyword, lowercase_text) for keyword in find_keywords(lowercase_text)]
    candidates: Candidates = {}
    names = set()
    for keyword, haystack in (*searches, (LONG_TOKEN_KEYWORD, run_text)):
        end = 0
        while (offset := haystack.find(keyword, end)) >= 0 and (end := text.find('"', offset)) >= 0:
            start = text.rfind('"', 0, offset) + 1
            string = text[start:end]
            string = json.loads(f'"{string}"') if "\\" in string else string
            if keyword not in (keywords := candidates.setdefault(string, [])):
                keywords.append(keyword)
            if keyword != LONG_TOKEN_KEYWORD and _can_be_name(lowercase_text, start, end):
                names.add(string)
    return candidates, names


def _can_be_name(text: str, start: int, end: int) -> bool:
    """Return whether `text[start:end]` is a key, an option, or the name in a name-value pair."""
    is_key, is_option = text.startswith('":', end), text.startswith("--", start)
    return is_key or is_option or text.endswith(_LABEL_PREFIXES, 0, start)
