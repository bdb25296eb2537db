"""Locate the credentials in a JSON document, and mask them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..errors import JsonPath, Problem
from ..strict_json import encode_canonical_json
from . import prefilter
from .heuristics import AMBIGUOUS_NAME_CLASS, SECRET_NAME_CLASS, classify_name, is_secret
from .patterns import find_secret, match_secret_pattern
from .prefilter import Candidates, find_program_names

MASK = "[masked]"
_MAX_SECRET_COUNT = 100  # Above this, mask all strings instead of searching for each secret.
_MIN_SUBSTRING_LENGTH = 6  # A shorter secret is masked only where it is the entire string.
_PROGRAM_FIELDS = ("command", "cmd", "program", "executable")
_ARGUMENT_FIELDS = ("args", "arguments")


def _locate_candidates(
    document: object, candidates: Candidates, names: set[str], has_argv: bool
) -> list[tuple[JsonPath, str]]:
    """Return the JSON path and text of each credential, given the prefilter's results."""
    secrets, name_classes = {}, {}
    for candidate, keywords in candidates.items():
        if secret := find_secret(candidate, keywords):
            secrets[candidate] = secret
        elif candidate in names and (name_class := classify_name(candidate)):
            name_classes[candidate] = name_class
    if not (secrets or name_classes or has_argv):
        return []
    visitor = _CredentialVisitor(secrets, name_classes)
    visitor.visit_value(document, (), None)
    return visitor.locations


class _CredentialVisitor:
    """Collects the paths of known `secrets`, and of values under the names in `name_classes`."""

    def __init__(self, secrets: dict[str, str], name_classes: dict[str, str]) -> None:
        self._secrets, self._name_classes = secrets, name_classes
        self.locations: list[tuple[JsonPath, str]] = []

    def visit_value(self, value: object, json_path: JsonPath, name_class: str | None) -> None:
        """Traverse `value`. `name_class` is the class of the name that it is stored under."""
        if isinstance(value, dict):
            self._visit_fields(
                value, json_path, name_class if name_class == SECRET_NAME_CLASS else None
            )
        elif isinstance(value, (list, tuple)):
            self._visit_argv(value, json_path)
            for index, item in enumerate(value):
                self.visit_value(
                    item,
                    (*json_path, index),
                    name_class or self._classify_list_item(value, json_path, index),
                )
        elif name_class and _is_named_secret(value, name_class):
            self.locations.append((json_path, self._secrets.get(str(value), str(value))))
        elif isinstance(value, str) and value in self._secrets:
            self.locations.append((json_path, self._secrets[value]))

    def _visit_argv(self, argv: Sequence[object], json_path: JsonPath) -> None:
        """Scan a list such as `["mysql", "-p…"]`, where no single item identifies a password."""
        if any(isinstance(argument, str) and argument.startswith("-") for argument in argv):
            command_line = " ".join(argument for argument in argv if isinstance(argument, str))
            matches = (
                match_secret_pattern(command_line, program)
                for program in find_program_names(command_line.lower())
            )
            if secret := next(filter(None, matches), None):
                self.locations.append((json_path, secret))

    def _visit_fields(
        self, fields: dict[str, object], json_path: JsonPath, name_class: str | None
    ) -> None:
        for name, value in fields.items():
            if name in self._secrets:
                self.locations.append(((*json_path, name), name))
                continue
            if name in _ARGUMENT_FIELDS and isinstance(value, list):
                programs = [fields[key] for key in _PROGRAM_FIELDS if key in fields]
                if programs:
                    self._visit_argv([*programs, *value], (*json_path, name))
            # Headers and variables are often listed as {"name": ..., "value": ...}.
            label = _get_label(fields) if name in ("value", "Value") else name
            label_class = self._name_classes.get(label) if isinstance(label, str) else None
            self.visit_value(value, (*json_path, str(name)), name_class or label_class)

    def _classify_list_item(
        self, items: Sequence[object], json_path: JsonPath, index: int
    ) -> str | None:
        """Return the name class of an item that follows an option, or a name in a pair."""
        label = items[index - 1] if index else None
        if not isinstance(label, str) or label not in self._name_classes:
            return None
        if label.startswith("--"):
            return None if str(items[index]).startswith("-") else self._name_classes[label]
        # A pair of names may be a table header, so require a random-looking value.
        return (
            AMBIGUOUS_NAME_CLASS
            if len(items) == 2 and json_path and isinstance(json_path[-1], int)
            else None
        )


def _get_label(fields: dict[str, object]) -> object:
    return next((fields[key] for key in ("name", "Name", "key", "Key") if key in fields), None)


def _is_named_secret(value: object, name_class: str) -> bool:
    if isinstance(value, int):  # Matches a PIN, but not a small count or a boolean.
        return name_class == SECRET_NAME_CLASS and abs(value) >= 1000
    return isinstance(value, str) and is_secret(value, name_class)


def find_credential_problems(document: object, text: str) -> list[Problem]:
    """Return a problem for each credential in `document`, whose canonical JSON is `text`."""
    locations = _locate_credentials(document, text)
    if not locations:
        return []
    mask_text = _Masker(locations).mask_text
    keys = {key for json_path, _ in locations for key in json_path}
    masked_keys = {key: mask_text(key) if isinstance(key, str) else key for key in keys}
    message, hint = "looks like a credential", "Remove it, and refer to the credential by a name"
    return [
        Problem(message, hint, tuple(masked_keys[key] for key in json_path))
        for json_path, _ in locations
    ]


def mask_credentials(document: object) -> object:
    """Return `document` with each key or value that contains a credential replaced by `MASK`."""
    locations = _locate_credentials(document, encode_canonical_json(document))
    return _Masker(locations).mask_value(document, ()) if locations else document


def _locate_credentials(document: object, text: str) -> list[tuple[JsonPath, str]]:
    candidates, names = prefilter.find_candidates(text)
    has_argv = prefilter.can_contain_argv(text)
    if not candidates and not has_argv:
        return []
    return _locate_candidates(document, candidates, names, has_argv)


class _Masker:
    """Masks the located credentials, and other occurrences of the same secrets."""

    def __init__(self, locations: list[tuple[JsonPath, str]]) -> None:
        self._json_paths = {json_path for json_path, _ in locations}
        self._secrets = {secret for _, secret in locations}

    def mask_text(self, text: str) -> str:
        """Return `MASK` if `text` contains a located secret, and otherwise `text`."""
        if text in self._secrets:
            return MASK
        if len(text) < _MIN_SUBSTRING_LENGTH:
            return text
        occurrences = (
            len(secret) >= _MIN_SUBSTRING_LENGTH and secret in text for secret in self._secrets
        )
        return MASK if len(self._secrets) > _MAX_SECRET_COUNT or any(occurrences) else text

    def mask_value(self, value: object, json_path: JsonPath) -> object:
        """Return a masked copy of `value`, which is at `json_path`."""
        if json_path in self._json_paths:
            return MASK
        if isinstance(value, dict):
            return dict(self._mask_fields(value, json_path))
        if isinstance(value, (list, tuple)):
            return [self.mask_value(item, (*json_path, index)) for index, item in enumerate(value)]
        return self.mask_text(value) if isinstance(value, str) else value

    def _mask_fields(
        self, fields: dict[object, object], json_path: JsonPath
    ) -> Iterator[tuple[str, object]]:
        for index, (key, value) in enumerate(fields.items()):
            name = str(key)
            # The index keeps masked keys unique.
            masked_key = name if self.mask_text(name) == name else f"{MASK} {index}"
            yield masked_key, self.mask_value(value, (*json_path, name))
