"""Deterministic documentation pages of about 5 KB, in which every link and anchor resolves."""

import json
from pathlib import Path
from random import Random

SECTIONS = ("Purpose", "Parts", "Options", "Usage", "Remarks")
WORDS = """amber basin cedar delta ember field grove harbour inlet jetty kiln ledge meadow north
orchard pebble quarry ridge shore timber upland valley willow yard crosses feeds shelters follows
borders the a of and under beside every each narrow broad quiet stony""".split()
INLINE_FORMATS = ("{}",) * 40 + ("*{}*", "**{}**", "`{}`")


def get_page_path(index: int) -> str:
    """Return the path of page `index`, relative to the corpus."""
    return f"part-{index // 50}/sheet-{index}.md"


def generate_page(index: int, page_count: int) -> str:
    """Return the Markdown of page `index`, which links to others among `page_count`."""
    rng = Random(index)

    def generate_words(count: int) -> str:
        return " ".join(
            rng.choice(INLINE_FORMATS).format(word) for word in rng.choices(WORDS, k=count)
        )

    def generate_paragraph() -> str:
        return " ".join(f"The {generate_words(18)}." for _ in range(3))

    def generate_code_block() -> str:
        names = rng.sample(WORDS, 7)
        language, lines = rng.choice(
            [
                ("python", [f'totals["{word}"] = sum(rows) + {len(word)}' for word in names]),
                ("sh", [f'survey {word} --depth {len(word)} "$MAPS/{word}.txt"' for word in names]),
                ("json", [json.dumps({word: len(word) for word in names}, indent=2)]),
            ]
        )
        return "\n".join([f"```{language}", *lines, "```"])

    rows = [f"| `{name}` | {len(name)} | {generate_words(7)} |" for name in rng.sample(WORDS, 5)]
    extra_blocks_by_section = [
        [],
        ["\n".join(f"- {generate_words(7)}" for _ in range(4))],
        ["\n".join(["| Key | Size | Meaning |", "| --- | --- | --- |", *rows])],
        [generate_code_block() for _ in range(rng.randint(1, 2))],
        ["\n".join(f"1. {generate_words(7)}" for _ in range(4))],
    ]
    blocks = [f"---\ntitle: Sheet {index}\ndescription: Notes on sheet {index}.\nabout: []\n---"]
    for step, (section, extra_blocks) in enumerate(
        zip(SECTIONS, extra_blocks_by_section, strict=True), start=1
    ):
        target_path = get_page_path(
            rng.randrange(page_count) if step > 1 else (index + 1) % page_count
        )
        link = f"See [{generate_words(2)}](../{target_path}#{rng.choice(SECTIONS).lower()})."
        blocks += [
            f"## {section}",
            f"{generate_paragraph()} {link}",
            f"### Step {step}",
            generate_paragraph(),
            *extra_blocks,
        ]
    return "\n\n".join(blocks) + "\n"


def write_corpus(directory: Path, page_count: int) -> None:
    """Write `page_count` pages under `directory`."""
    for index in range(page_count):
        file = directory / get_page_path(index)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(generate_page(index, page_count), encoding="utf-8")
