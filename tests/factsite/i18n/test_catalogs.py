"""Parse and update PO files written by gettext tools and translation editors."""

import gettext
import subprocess

import pytest

from factsite.facts.model import Message
from factsite.i18n.catalog_update import update_catalog
from factsite.i18n.catalogs import get_catalog_path, load_catalogs
from factsite.i18n.po import parse_po
from tests.factsite.facts.helpers import capture_finding, load_test_facts

PO_HEADER = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n\n'
VALID_ENTRIES = {
    'msgid "a"\nmsgstr\n"b"': "b",
    'msgid "a"\nmsgstr "b" "c"': "bc",
    'msgid\t"a"\nmsgstr"b"': "b",
    'msgid "a" msgstr "b" # note': "b",
    'msgid "a"\nmsgstr "\\303\\251\\x21\\t\\"\\\\."': 'é!\t"\\.',
    'msgid "a"\nmsgstr "b"\n\n#, fuzzy\n#~| msgid "c"\n#~ msgid "d"\n#~ msgstr ""\n#~ "e"': "b",
    'msgid "n"\nmsgid_plural "ns"\nmsgstr[0] "x"\nmsgstr[1] "y"\nmsgid "a"\nmsgstr "b"': "b",
}
INVALID_ENTRIES = {  # Maps the text to the line of its error.
    'msgid "a"\nmsgstr "b"\nmsgstr "c"': 3,
    'msgid "a"\nmsgstr "\\q"': 2,
    'msgid "a"\nmsgstr "b': 2,
    'msgid "a"\nmsgstr "b"c"': 2,
    'msgid "a"\nmsgstr': 2,
    'msgid "a"': 1,
    'msgstr "b"': 1,
    '"b"\nmsgid "a"\nmsgid "b"': 3,
    '<<<<<<< HEAD\nmsgid "a"\nmsgstr "b"': 1,
    'msgid "a"\nmsgstr "b"\nmsgid "a"\nmsgstr "c"': 3,
}
LONG_MESSAGE = (
    "Water the plants on the sill every morning, and those in the shade every other evening."
)


@pytest.mark.parametrize(("text", "translation"), VALID_ENTRIES.items())
def test_valid_entry_is_parsed(text, translation):
    assert {entry.key: entry.translation for entry in parse_po(PO_HEADER + text, "f")}[
        "", "a"
    ] == translation


@pytest.mark.parametrize(("text", "line"), INVALID_ENTRIES.items())
def test_invalid_entry_is_reported_at_its_line(text, line):
    assert capture_finding(parse_po, PO_HEADER + text + "\n", "f").line == line + 3


@pytest.mark.full
@pytest.mark.parametrize("text", [*VALID_ENTRIES, *INVALID_ENTRIES])
def test_msgfmt_accepts_same_entries(text, tmp_path):
    command = ["msgfmt", "-o", tmp_path / "a.mo", "-"]
    result = subprocess.run(command, input=(PO_HEADER + text).encode(), capture_output=True)
    assert (result.returncode == 0) == (text in VALID_ENTRIES)
    if text in VALID_ENTRIES:
        with open(tmp_path / "a.mo", "rb") as compiled:
            assert gettext.GNUTranslations(compiled).gettext("a") == VALID_ENTRIES[text]


class CatalogFixture:
    def __init__(self, root):
        self.root, self.facts = root, load_test_facts(root)
        self.file = root / get_catalog_path("fr")

    def merge_messages(self, *texts, context="text"):
        messages = [Message(context, text, "content/a b.md", 1) for text in texts]
        return [state for _, state, _ in update_catalog(self.root, self.facts, "fr", messages)[2]]

    def replace_text(self, old, new):
        assert old in self.file.read_text()
        self.file.write_text(self.file.read_text().replace(old, new, 1))

    def load_translations(self):
        return {
            key[2]: entry.text
            for key, entry in load_catalogs(self.root, self.facts).entries.items()
        }


@pytest.fixture
def french_catalog(tmp_path):
    catalog = CatalogFixture(tmp_path)
    assert catalog.merge_messages(LONG_MESSAGE) == ["missing"]
    catalog.replace_text('evening."\nmsgstr ""', 'evening."\nmsgstr "Arrosez."')
    return catalog


def test_new_message_preserves_flags_and_wrapping_of_other_entries(french_catalog):
    french_catalog.replace_text("#: content", "#, max-length:40\n#: content")
    french_catalog.replace_text("every morning", 'every "\n"morning')
    original_text = french_catalog.file.read_text()
    french_catalog.merge_messages(LONG_MESSAGE, "New.")
    assert french_catalog.file.read_text().startswith(original_text)


def test_previous_msgid_is_kept_while_entry_is_fuzzy(french_catalog):
    for _ in range(2):
        assert french_catalog.merge_messages(LONG_MESSAGE.replace("sill", "desk")) == ["fuzzy"]
    assert f'#, fuzzy\n#| msgid "{LONG_MESSAGE}"' in french_catalog.file.read_text()
    assert french_catalog.load_translations() == {}
    french_catalog.replace_text("#, fuzzy\n", "")
    assert french_catalog.merge_messages(LONG_MESSAGE.replace("sill", "desk")) == []
    assert "#|" not in french_catalog.file.read_text()


def test_restored_message_reuses_obsolete_translation(french_catalog):
    french_catalog.merge_messages("Other.")
    assert french_catalog.load_translations() == {}
    assert french_catalog.merge_messages(LONG_MESSAGE) == []
    assert french_catalog.load_translations() == {LONG_MESSAGE: "Arrosez."}


def test_renamed_claim_keeps_translation(french_catalog):
    french_catalog.replace_text('msgctxt "text"', 'msgctxt "claim old = a"')
    assert french_catalog.merge_messages(LONG_MESSAGE, context="claim new = a") == []
    assert french_catalog.merge_messages(LONG_MESSAGE, context="layout") == ["fuzzy"]


@pytest.mark.parametrize(("translation", "expects_warning"), [("{}", True), ("Le {}", False)])
def test_translations_equal_to_source_report_warning(french_catalog, translation, expects_warning):
    entries = (f'msgid "{msgid}"\nmsgstr "{translation.format(msgid)}"\n' for msgid in "abc")
    french_catalog.file.write_text(PO_HEADER + "\n".join(entries))
    findings = load_catalogs(french_catalog.root, french_catalog.facts).check_claim_translations()
    assert [finding.warning for finding in findings if finding.rule == "copied-translation"] == [
        True
    ] * expects_warning


@pytest.mark.full
def test_catalog_round_trips_through_msgmerge(french_catalog):
    def run_msgmerge(*options):
        command = ["msgmerge", "-q", "-U", "--backup=none", "--previous", *options]
        subprocess.run([*command, french_catalog.file, template], check=True)

    template, edited_message = french_catalog.root / "a.pot", LONG_MESSAGE.replace("sill", "desk")
    template.write_text(
        f'{PO_HEADER}#: content/a b.md:1\nmsgctxt "text"\nmsgid "{edited_message}"\nmsgstr ""\n'
    )
    run_msgmerge("--width=40")
    template.write_text(f'{PO_HEADER}msgid "Z"\nmsgstr ""\n')
    run_msgmerge()
    assert "#~| msgid" in french_catalog.file.read_text()
    assert french_catalog.merge_messages(edited_message, 'A "quoted"\\\nline.') == [
        "fuzzy",
        "missing",
    ]
    subprocess.run(
        ["msgfmt", "-c", "-o", "-", french_catalog.file], check=True, capture_output=True
    )
    subprocess.run(
        ["msgcat", "--width=30", "-o", french_catalog.file, french_catalog.file], check=True
    )
    rewrapped_catalog = french_catalog.file.read_bytes()
    french_catalog.merge_messages(edited_message, 'A "quoted"\\\nline.')
    assert french_catalog.file.read_bytes() == rewrapped_catalog
