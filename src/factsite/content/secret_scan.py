"""Prevent private keys and credential files among the sources from being published."""

import re

from factsite.core.diagnostics import Finding, SourceError

_SECRET_FILE_NAME = re.compile(
    r"(?i)id_(?:rsa|dsa|ecdsa|ed25519)(?:[_-]\w+)?"
    r"|.*\.(?:env|envrc|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfstate|tfvars)"
    r"|.*\.env\.(?:local|dev|development|test|staging|prod|production)"
    r"|[._]?(?:netrc|htpasswd|pgpass|npmrc|pypirc|git-credentials)"
    r"|(?:secrets?|credentials|client_secret[\w.-]*?)(?:\.(?:json|ya?ml|toml|ini|cfg|conf|txt))?"
)
# Each pattern runs only if its keyword is in the text. A `BEGIN … PRIVATE KEY` line alone doesn't
# match, so that a page can quote it.
_PRIVATE_KEY_PATTERNS = {
    "PRIVATE KEY": re.compile(
        r"BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:\s+\w+: .*)*[\s\\nr]{1,99}[A-Za-z0-9+/]{40}"
    ),
    "Proc-Type:": re.compile(r"Proc-Type: 4,ENCRYPTED\s+DEK-Info:"),
    "PuTTY-User-Key": re.compile(r"(?m)^Private-Lines: \d"),
    "AGE-SECRET-KEY": re.compile(r"AGE-SECRET-KEY-1[0-9A-Z]{50}"),
    '"kty"': re.compile(r'"d"\s*:\s*"[\w-]{40}'),  # A JSON Web Key's private parameter.
}


def reject_secret_file(file: str, text: str) -> None:
    """Raise SourceError if the name of `file` indicates a secret, or `text` has a private key."""
    if _SECRET_FILE_NAME.fullmatch(file.rpartition("/")[2]):
        message = (
            "The file name indicates keys or secrets, and the file would be published. "
            "Move it out of the site's sources, or rename it if it is public."
        )
        raise SourceError(Finding(file, 1, "secret-file", "", message))
    for keyword, pattern in _PRIVATE_KEY_PATTERNS.items():
        if keyword in text and (match := pattern.search(text)):
            line = text.count("\n", 0, match.start()) + 1
            message = "This file contains a private key, which would be published. Remove the key."
            raise SourceError(Finding(file, line, "secret-file", "", message))
