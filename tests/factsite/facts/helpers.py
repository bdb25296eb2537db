"""A minimal facts file, without extensions, that loads in a few milliseconds."""

import json

import pytest

from factsite.core.diagnostics import SourceError
from factsite.facts.loader import load_facts

FACTS = """\
updated: 2027-01-02
product: { name: Sprout, url: "https://sprout.example", summary: Waters plants. }
statuses: { released: Released, planned: Planned }
components:
  app: { status: released, name: App, summary: Reminds you., price: free }
  pump:
    status: planned
    name: Pump
    summary:
      when components.pump.status = released: Waters for you.
      else: Would water for you.
never:
  pump:
    when: components.pump.status != released
    say: that the pump is for sale
languages:
  en: { name: English, tag: en }
  fr: { name: Français, tag: fr }
coherence:
  - when: components.pump.status = released
    require: components.app.status = released
    because: The app drives the pump.
rehearse:
  - { components.pump.status: released }
claims:
  app.status:
    fact: components.app.status
    evidence: stated
    text: { released: The app is out., planned: The app is planned. }
  pump.status:
    fact: components.pump.status
    evidence: stated
    text: { released: The pump is out., planned: The pump is planned. }
  app.price:
    fact: components.app.price
    evidence: stated
    text:
      free: The app is free.
      else: The app costs {{ facts.components.app.price }}.
"""
SCHEMA = {
    "properties": {
        "components": {"properties": {"app": {"properties": {"price": {"type": "string"}}}}},
        "never": {
            "additionalProperties": {"properties": {"say": {"$ref": "#/$defs/prose"}}},
        },
    }
}


def load_test_facts(root, *edits, schema=SCHEMA):
    """Write the facts under `root` with each (old, new) replacement in `edits`, and load them."""
    text = FACTS
    for old, new in edits:
        assert old in text
        text = text.replace(old, new, 1)
    for file, content in {
        "data/facts.yaml": text,
        "schemas/facts.schema.json": json.dumps(schema),
    }.items():
        (root / file).parent.mkdir(exist_ok=True)
        (root / file).write_text(content, encoding="utf-8")
    return load_facts(root)


def capture_finding(function, *arguments, **options):
    """Call `function`, and return the only finding of the SourceError that it raises."""
    with pytest.raises(SourceError) as error_info:
        function(*arguments, **options)
    (finding,) = error_info.value.findings
    return finding
