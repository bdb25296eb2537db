"""Find claim sentences in text, and compare the published manifest with the facts."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from factsite.audit.extract.parsed_file import ClaimElement, ParsedFile
from factsite.core.diagnostics import Finding, format_suggestion
from factsite.core.yaml_loader import KeyPath
from factsite.facts.conditions import ELSE
from factsite.i18n.catalogs import Catalogs
from factsite.manifest import build_manifest

_MAX_SUFFIX_LENGTH = 7  # Sentences are indexed by this many final characters.
_REBUILD_HINT = "Build the site again."


class Sentence(NamedTuple):
    """The rendered text of a claim for one value of its fact, in one language."""

    text: str
    claim: str
    value: str
    language: str


class ClaimSentenceIndex:
    """A searchable index of every claim's sentence, for every value and language."""

    def __init__(self, catalogs: Catalogs) -> None:
        self._facts = facts = catalogs.facts
        self._language_codes = {
            language.tag.lower(): language.code for language in facts.languages.values()
        }
        sentences = [
            Sentence(
                " ".join(catalogs.render_claim_sentence(claim.id, code, value).split()),
                claim.id,
                value,
                code,
            )
            for claim in facts.claims.values()
            for value in dict.fromkeys([*claim.sentences, claim.value])
            if value != ELSE
            for code in facts.languages
        ]
        self._current_texts = {
            (sentence.claim, sentence.language): sentence.text
            for sentence in sentences
            if self.is_current(sentence)
        }
        # Omit the source-language fallbacks of untranslated claims from the search index.
        sentences = [
            sentence
            for sentence in sentences
            if catalogs.has_claim_sentence(sentence.claim, sentence.language, sentence.value)
        ]
        self._final_characters = sorted(
            {sentence.text[-1:] for sentence in sentences if sentence.text}
        )
        self._suffix_length = min(
            [_MAX_SUFFIX_LENGTH, *(len(sentence.text) for sentence in sentences)]
        )
        self._sentences_by_suffix: dict[str, list[Sentence]] = {}
        # Sort longest first, since one sentence can be a suffix of another. Among equal lengths,
        # the current value's sentence comes first.
        for sentence in sorted(
            sentences, key=lambda sentence: (-len(sentence.text), not self.is_current(sentence))
        ):
            self._sentences_by_suffix.setdefault(sentence.text[-self._suffix_length :], []).append(
                sentence
            )

    def is_current(self, sentence: Sentence) -> bool:
        """Return whether `sentence` is for the current value of its claim's fact."""
        return self._facts.claims[sentence.claim].value == sentence.value

    def get_current_sentence(self, claim: str, language: str) -> str:
        """Return the text of `claim` for the current value of its fact, in `language`."""
        return self._current_texts[claim, language]

    def get_language_code(self, tag: str) -> str | None:
        """Return the site's language code for the `lang` attribute `tag`, or None."""
        primary_subtag = tag.lower().partition("-")[0]
        return self._language_codes.get(
            tag.lower(), primary_subtag if primary_subtag in self._facts.languages else None
        )

    def find_sentences(self, text: str) -> Iterator[Sentence]:
        """Yield the claim sentences in `text`.

        Current claims with identical text are all yielded.
        """
        for final_character in self._final_characters:
            end = 0
            while end := text.find(final_character, end) + 1:
                if candidates := self._sentences_by_suffix.get(
                    text[end - self._suffix_length : end]
                ):
                    yield from self._match_candidates(text, end, candidates)

    def _match_candidates(
        self, text: str, end: int, candidates: list[Sentence]
    ) -> Iterator[Sentence]:
        """Yield the `candidates` that end at offset `end` of `text`."""
        longest_match = next(
            (sentence for sentence in candidates if text.endswith(sentence.text, 0, end)), None
        )
        if longest_match and self.is_current(longest_match):
            identical_sentences = (
                sentence
                for sentence in candidates
                if sentence.text == longest_match.text and self.is_current(sentence)
            )
            yield from identical_sentences
        elif longest_match:
            preceding_text = text[
                max(0, end - len(longest_match.text) - 2) : end - len(longest_match.text)
            ].rstrip(" ")
            # A stale sentence that follows a word is a subordinate clause, so it is not reported.
            if not preceding_text[-1:].isalpha():
                yield longest_match

    def build_stale_finding(self, file: str, line: int, sentence: Sentence) -> Finding:
        """Build the finding for a `sentence` that states a value other than the current one."""
        claim = self._facts.claims[sentence.claim]
        message = (
            f"This says that {claim.fact} is {sentence.value}, but it is {claim.value}. "
            f"Write `{{{{ claims.{claim.id} }}}}`, which follows the facts."
        )
        return Finding(
            file, line, "stale-claim", sentence.text, message, matched_text=sentence.text
        )

    def check_claim_element(self, element: ClaimElement, language: str) -> tuple[str, str] | None:
        """Return (rule, message) if `element` is unknown, hidden, stale or altered; else None."""
        claim = self._facts.claims.get(element.claim)
        if claim is None:
            hint = format_suggestion(element.claim, self._facts.claims) or " Remove it."
            return "stale-claim", f"There is no claim `{element.claim}`.{hint}"
        if element.hidden:
            return (
                "missing-claim",
                f"The claim `{claim.id}` is hidden or struck out. Make all of it visible.",
            )
        if element.value != claim.value:
            description = (
                f"This states `{claim.id}` as {element.value or 'nothing'}, but it is "
                f"{claim.value}."
            )
            return "stale-claim", f"{description} {_REBUILD_HINT}"
        if element.text != (expected_text := self.get_current_sentence(claim.id, language)):
            return (
                "stale-claim",
                f"The claim `{claim.id}` must read “{expected_text}” {_REBUILD_HINT}",
            )
        return None


def compare_manifest(
    file: str, parsed_file: ParsedFile, catalogs: Catalogs, base_url: str
) -> Iterator[tuple[str, Finding]]:
    """Yield (claim id or "", finding) for each difference between the manifest and the facts."""
    if not parsed_file.documents:
        yield "", Finding(file, 1, "missing-claim", "", f"This is not valid JSON. {_REBUILD_HINT}")
        return
    differences = _find_differences(
        parsed_file.documents[0], build_manifest(catalogs, base_url), ()
    )
    for json_path, actual, expected in differences:
        line = 1
        for key in json_path:
            line = parsed_file.find_line(f'"{key}":', after=line - 1)
        rule, claim = "wrong-value", ""
        if json_path[:1] == ("claims",):
            rule = "missing-claim" if actual is None else "stale-claim"
            claim = "".join(map(str, json_path[1:2]))
        dotted_path, actual_text = ".".join(map(str, json_path)), _describe_value(actual)
        message = (
            f"`{dotted_path}` is {actual_text} here, "
            f"but {_describe_value(expected)} in the facts. {_REBUILD_HINT}"
        )
        yield claim, Finding(file, line, rule, actual_text, message)


def _find_differences(
    actual: Any, expected: Any, json_path: KeyPath
) -> Iterator[tuple[KeyPath, Any, Any]]:
    if isinstance(actual, dict) and isinstance(expected, dict):
        for key in expected | actual:
            yield from _find_differences(actual.get(key), expected.get(key), (*json_path, key))
    elif actual != expected:
        yield json_path, actual, expected


def _describe_value(value: Any) -> str:
    if isinstance(value, dict | list):
        return "present"
    return "absent" if value is None else json.dumps(value, ensure_ascii=False)
