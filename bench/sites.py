"""The sites that the generator's benchmarks build, and the changes made to them between builds."""

import os
import re
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path

REPOSITORY_ROOT = Path(__file__).resolve().parents[1]
BUILD_COMMAND = [sys.executable, str(REPOSITORY_ROOT / "build.py")]
PAGES = "content/bench"
_edit_counter = count(1)


def create_generator_site(root: Path, corpus: Path | None, *options: str) -> Path:
    """Run `new` with `options`, and copy `corpus` into the site."""
    subprocess.run([*BUILD_COMMAND, "new", root, *options], check=True, stdout=subprocess.DEVNULL)
    if corpus:
        shutil.copytree(corpus, root / PAGES)
    return root


def import_generator_site(root: Path, documentation: Path) -> Path:
    """Run `import` on `documentation`, a directory of Markdown."""
    command = [*BUILD_COMMAND, "import", documentation, root]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return root


def add_pages_to_ledger(root: Path) -> None:
    """Remove `about: []` from every generated page, and accept its passages."""
    for file in (root / PAGES).rglob("*.md"):
        file.write_text(file.read_text().replace("about: []\n", ""))
    _accept_all_passages(root)


def _accept_all_passages(root: Path) -> None:
    command = [*BUILD_COMMAND, "review", "--accept-all", "--by", "bench"]
    subprocess.run(command, cwd=root, check=True, stdout=subprocess.DEVNULL)


def remove_scenarios(root: Path) -> None:
    """Delete `rehearse` from the facts file."""
    _replace_first_match(root / "data/facts.yaml", r"(?m)^rehearse:.*\n(?: .*\n)*", "")


def clear_build_state(root: Path) -> None:
    """Delete the output directory and the cache, so that the next build is cold."""
    for name in ("dist", ".cache"):
        shutil.rmtree(root / name, ignore_errors=True)
    os.sync()


def change_nothing(root: Path) -> None:
    """Leave the site as the previous build saw it."""


def get_first_page(root: Path) -> Path:
    """Return the generated page that the edits change."""
    return min((root / PAGES).rglob("*.md"))


def add_paragraph(root: Path) -> None:
    """Insert a paragraph, which shifts later lines and adds a term to the search index."""
    _replace_first_match(
        get_first_page(root), r"\n## ", f"\nA further line, zq{next(_edit_counter)}.\n\n## "
    )


def add_paragraph_and_accept(root: Path) -> None:
    """Insert a paragraph, and add it to the ledger so that the build passes."""
    add_paragraph(root)
    _accept_all_passages(root)


def add_heading(root: Path) -> None:
    """Append a heading. Its new anchor makes the audit recheck all links."""
    _replace_first_match(
        get_first_page(root), r"\Z", f"\n## Appendix {next(_edit_counter)}\n\nA further line.\n"
    )


def edit_static_file(root: Path) -> None:
    """Append a rule to the site's style sheet."""
    _replace_first_match(
        root / "site/static/assets/site.css", r"\Z", f".edit-{next(_edit_counter)} {{}}\n"
    )


def edit_translation(root: Path) -> None:
    """Change one translated heading, and accept it so that the build passes."""
    catalog = root / "locales/ja/LC_MESSAGES/messages.po"
    _replace_first_match(catalog, r'(msgid "How you can tell"\nmsgstr "[^"]+)', r"\1ね")
    _accept_all_passages(root)


def _replace_first_match(file: Path, pattern: str, replacement: str) -> None:
    text, match_count = re.subn(pattern, replacement, file.read_text("utf-8"), count=1)
    if not match_count:
        sys.exit(f"{file} has no match for {pattern}")
    file.write_text(text, "utf-8")
