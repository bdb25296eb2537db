"""Helpers for auditing modified output and for running `review`."""

import io
import json
import zipfile
from datetime import date

from factsite.audit.standalone_files import StandaloneAuditor

TODAY = date(2027, 1, 2)


class InMemoryOutput:
    """A built site in memory, which can be audited with some files replaced or removed."""

    def __init__(self, auditor, files):
        self.auditor, self.files = auditor, files
        self.scans = {path: auditor.scan_file(path, data) for path, data in files.items()}

    def read_text(self, path):
        """Return the decoded content of `path`, which may be `archive!member`."""
        archive, _, member = path.partition("!")
        data = self.files[archive]
        return (zipfile.ZipFile(io.BytesIO(data)).read(member) if member else data).decode()

    def scan_with_changes(self, changes):
        """Return the scans after applying `changes`: path -> new text, or None to delete."""
        scans = dict(self.scans)
        for path, text in changes.items():
            archive, _, member = path.partition("!")
            if text is None:
                del scans[path]
                continue
            data = (
                replace_zip_member(self.files[archive], member, text) if member else text.encode()
            )
            scans[archive] = self.auditor.scan_file(archive, data)
        return scans

    def audit_with_changes(self, changes, today=TODAY):
        """Return the findings after applying `changes`."""
        return self.auditor.audit_scans(self.scan_with_changes(changes), today)

    def audit_with_replacement(self, path, old, new):
        """Return the findings after replacing the first `old` in `path` with `new`."""
        text = self.read_text(path)
        assert old in text, f"{old!r} is not in {path}"
        return self.audit_with_changes({path: text.replace(old, new, 1)})


def replace_zip_member(data, member, text):
    """Return the zip archive `data` with the content of `member` replaced by `text`."""
    buffer = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(data)) as source_archive,
        zipfile.ZipFile(buffer, "w") as new_archive,
    ):
        for name in source_archive.namelist():
            new_archive.writestr(name, text if name == member else source_archive.read(name))
    return buffer.getvalue()


def get_files_and_rules(findings):
    """Return the set of (file, rule) pairs in `findings`."""
    return {(finding.file, finding.rule) for finding in findings}


def audit_standalone_text(project, text, name="draft.txt", site_review=None):
    """Audit `text` (str or bytes) as a standalone file called `name`."""
    data = text if isinstance(text, bytes) else text.encode()
    return StandaloneAuditor(project.auditor, site_review).audit_file(name, data, TODAY)


def list_open_passages(site, *arguments):
    """Run `review` with `arguments` and return the passages in its JSON output."""
    return json.loads(site.run_command("review", "--format", "json", *arguments).stdout)["passages"]


def accept_all_passages(site):
    """Accept every open passage, including those that `--accept-all` skips."""
    if remaining_ids := [
        passage["id"] for passage in list_open_passages(site, "--accept-all", "--by", "test")
    ]:
        assert list_open_passages(site, "--accept", *remaining_ids, "--by", "test") == []
