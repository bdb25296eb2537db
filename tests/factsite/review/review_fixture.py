"""A minimal project for review tests, which supply `Passage` objects instead of pages."""

import json

from factsite.build.project import Project
from factsite.cli import review
from factsite.cli.arguments import parse_arguments
from factsite.facts.conditions import ALWAYS, parse_condition
from factsite.facts.passage import Passage
from factsite.review.ledger import LEDGER_FILE, Ledger
from factsite.review.status import Review

APP_STATUS_FACT, SENSOR_STATUS_FACT, APP_PRICE_FACT = (
    "components.app.status",
    "components.sensor.status",
    "components.app.price",
)
FACTS = """\
updated: 2027-01-02
product: { name: Kettle, url: "https://kettle.example", summary: It boils. }
statuses: { released: Released, testing: In testing, planned: Planned }
components:
  app: { status: released, name: App, summary: A remote., price: free }
  sensor: { status: planned, name: Heat probe, summary: A probe. }
rehearse:
  - { components.sensor.status: released }
  - { components.app.status: testing }
languages:
  en: { name: English, tag: en }
  ja: { name: 日本語, tag: ja }
surfaces: {}
claims:
  app.status:
    fact: components.app.status
    evidence: stated
    text: { released: The app is out., "testing, planned": The app is not out. }
  app.price:
    fact: components.app.price
    evidence: stated
    text: { free: The app is free., else: "The app costs {{ facts.components.app.price }}." }
  sensor.status:
    fact: components.sensor.status
    evidence: stated
    text: { released: The probe is out., "testing, planned": The probe is not out. }
"""
SCHEMA = {
    "properties": {
        "components": {"properties": {"app": {"properties": {"price": {"type": "string"}}}}}
    }
}


def build_passage(
    text, *heading_path, when="", line=1, file="content/a.md", language="en", **fields
):
    """Build a `Passage`, parsing `when` as a condition."""
    condition = parse_condition(when) if when else ALWAYS
    return Passage(file, line, language, text, heading_path=heading_path, when=condition, **fields)


class ReviewFixture:
    """A project directory in which `review` runs in-process on the given passages."""

    def __init__(self, root, capsys):
        self.root, self._capsys, self.ledger_path = root, capsys, root / LEDGER_FILE
        self.write_file("data/facts.yaml", FACTS)
        self.write_file("schemas/facts.schema.json", json.dumps(SCHEMA))

    def write_file(self, file, text):
        """Write `text` to the project's `file`, creating its directory."""
        (self.root / file).parent.mkdir(parents=True, exist_ok=True)
        (self.root / file).write_text(text, encoding="utf-8")

    def edit_facts(self, old, new):
        """Replace the first `old` in the facts file with `new`."""
        text = (self.root / "data/facts.yaml").read_text(encoding="utf-8")
        assert old in text
        self.write_file("data/facts.yaml", text.replace(old, new, 1))

    @property
    def project(self):
        """A newly loaded `Project`, which reflects all edits so far."""
        return Project(self.root)

    def build_review(self, passages):
        """Return the `Review` of `passages` against the stored ledger."""
        vocabulary = self.project.vocabulary
        return Review(
            Ledger.load_file(self.root), vocabulary, vocabulary.select_reviewable_passages(passages)
        )

    def run_review(self, passages, *arguments):
        """Run `review` with `arguments`. Return its exit code and combined output."""
        exit_code = review.run_review_command(
            parse_arguments(["review", *arguments]), self.root, self.build_review(passages)
        )
        self._captured = self._capsys.readouterr()
        return exit_code, self._captured.out + self._captured.err

    def list_open_items(self, passages, *arguments):
        """Return the passages in the JSON output of `review`."""
        self.run_review(passages, "--format", "json", *arguments)
        return json.loads(self._captured.out)["passages"]

    def list_open_texts(self, passages, *arguments):
        """Return the text of each passage that `review` lists."""
        return [item["text"] for item in self.list_open_items(passages, *arguments)]

    def accept_passages(self, passages, *arguments, other_passages=()):
        """Accept `passages` by id, in a project that also contains `other_passages`."""
        ids = self.build_review(passages).ids.values()
        exit_code, output = self.run_review(
            [*passages, *other_passages], *arguments, "--accept", *ids
        )
        assert exit_code != 2, output

    def read_ledger_records(self):
        """Return the parsed lines of the ledger."""
        return [
            json.loads(line) for line in self.ledger_path.read_text(encoding="utf-8").splitlines()
        ]
