"""Run the extensions' migrations on a site that an earlier release created."""

from contextlib import suppress
from pathlib import Path

from factsite.core.diagnostics import Finding, SourceError, format_command
from factsite.core.filesystem import lock_for_update, write_file
from factsite.extension import load_installed_extensions
from factsite.facts.model import FACTS_FILE
from factsite.review.ledger import LEDGER_FILE


def upgrade_site(root: Path) -> list[str]:
    """Migrate the site and return the changed files. An interrupted run can be repeated."""
    if not _collect_migrated_files(root):
        return []  # Checked first, since locking creates the ledger's directory.
    with lock_for_update(root, LEDGER_FILE):
        files = _collect_migrated_files(root)
        for file, text in files.items():
            write_file(root, file, text.encode())
    return list(files)


def check_upgrade_required(root: Path) -> list[Finding]:
    """Return a `needs-upgrade` finding if the site has pending migrations."""
    with suppress(SourceError):
        if _collect_migrated_files(root.resolve()):
            message = f"An earlier release made this site. Run `{format_command('upgrade')}` once."
            return [Finding(FACTS_FILE, 1, "needs-upgrade", "", message)]
    return []


def _collect_migrated_files(root: Path) -> dict[str, str]:
    extensions = load_installed_extensions().values()
    return {**extension.upgrade(root) for extension in extensions if extension.upgrade}
