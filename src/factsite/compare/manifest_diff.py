"""Describe the differences between two manifests, in Markdown for a pull request."""

import re
from collections.abc import Iterator
from typing import Any

from factsite.core.diagnostics import escape_terminal_text
from factsite.facts.traversal import iterate_leaves, join_key_path

_NON_FACT_KEYS = ("$schema", "base_url", "claims", "surfaces", "history")
# By claim id: its `evidence`, and its sentence under each language code.
type _ClaimTable = dict[str, dict[str, str]]


def describe_changes(old: dict[str, Any], new: dict[str, Any], old_name: str) -> str:
    """Return Markdown that lists the facts and claims that differ between two manifests."""
    language = next(iter(new["languages"]))
    sections = {
        "Facts": list(_describe_fact_changes(_extract_facts(old), _extract_facts(new))),
        "Claims": list(
            _describe_claim_changes(_extract_claims(old), _extract_claims(new), language)
        ),
    }
    if not any(sections.values()):
        return f"The facts and claims are the same as in {_format_code(old_name)}."
    parts = (f"### {title}\n\n" + "\n".join(lines) for title, lines in sections.items() if lines)
    return "\n\n".join([f"## Changes since {_format_code(old_name)}", *parts])


def _extract_facts(manifest: dict[str, Any]) -> dict[str, str]:
    facts = {key: value for key, value in manifest.items() if key not in _NON_FACT_KEYS}
    return {join_key_path(key_path): text for key_path, text in iterate_leaves(facts)}


def _extract_claims(manifest: dict[str, Any]) -> _ClaimTable:
    claims: _ClaimTable = {}
    for key_path, text in iterate_leaves(manifest.get("claims", {})):
        if len(key_path) > 1 and key_path[1] not in ("value", "since"):
            claims.setdefault(str(key_path[0]), {})[str(key_path[-1])] = text
    return claims


def _describe_fact_changes(old: dict[str, str], new: dict[str, str]) -> Iterator[str]:
    for path in new | old:
        item = f"- {_format_code(path)}"
        if path not in old:
            yield f"{item} is new: {_quote_text(new[path])}"
        elif path not in new:
            yield f"{item} is gone. It was {_quote_text(old[path])}"
        elif old[path] != new[path]:
            yield f"{item}: {_quote_text(old[path])} → {_quote_text(new[path])}"


def _describe_claim_changes(old: _ClaimTable, new: _ClaimTable, language: str) -> Iterator[str]:
    """Yield a list item per changed claim. A new id with a removed id's sentence is a rename."""
    removed = {claim_id: claim for claim_id, claim in old.items() if claim_id not in new}
    for claim_id, new_claim in new.items():
        old_id = claim_id
        if claim_id not in old:
            sentence = new_claim[language]
            old_id = next((key for key in removed if removed[key].get(language) == sentence), "")
            if not old_id:
                yield f"- {_format_code(claim_id)} is new: {_quote_text(sentence)}"
                continue
            del removed[old_id]
            yield f"- {_format_code(old_id)} is now called {_format_code(claim_id)}."
        yield from _describe_claim_edits(claim_id, old[old_id], new_claim, language)
    for claim_id, old_claim in removed.items():
        old_sentence = _quote_text(old_claim.get(language, ""))
        yield f"- {_format_code(claim_id)} is gone. It said {old_sentence}"


def _describe_claim_edits(
    claim_id: str, old: dict[str, str], new: dict[str, str], language: str
) -> Iterator[str]:
    """Yield a claim's edits. Translations are compared only if its source sentence is the same."""
    item = f"- {_format_code(claim_id)}"
    if (old_sentence := old.get(language, "")) != new[language]:
        yield f"{item}\n  - Was: {_quote_text(old_sentence)}\n  - Now: {_quote_text(new[language])}"
    else:
        for code in sorted(new.keys() & old.keys() - {"evidence"}):
            if old[code] != new[code]:
                yield f"{item} in {code}: {_quote_text(old[code])} → {_quote_text(new[code])}"
    if (old_evidence := old.get("evidence", "")) != new["evidence"]:
        yield f"{item} is now {new['evidence']}. It was {_quote_text(old_evidence)}."


def _quote_text(text: str) -> str:
    """Quote and escape `text`, so that it can't become a link, an image or HTML."""
    special_character = r"[\\`*\[\]<>&~|$]|(?<!\w)_|_(?![^\W_])"
    return "“" + re.sub(special_character, r"\\\g<0>", escape_terminal_text(text)) + "”"


def _format_code(text: str) -> str:
    return f"`{escape_terminal_text(text).replace('`', ' ')}`"
