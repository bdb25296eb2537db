"""Run the preview: a background thread serves, and the main thread watches and rebuilds."""

import errno
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import uvicorn
from watchfiles import watch

from factsite.build.cache import Cache
from factsite.build.pipeline import build_site
from factsite.build.project import PROJECT_PATHS, Project
from factsite.content.source_files import SOURCE_PATHS, SourceFiles
from factsite.core.diagnostics import Finding, SourceError
from factsite.facts.loader import apply_changes, load_facts
from factsite.preview.app import PreviewState, create_app
from factsite.preview.static_host import StaticHost


@dataclass
class _PreviewBuilder:
    """Rebuilds the site for `preview`, keeping the project and the cache in memory."""

    root: Path
    url: str
    today: date
    preview: PreviewState
    built_changes: dict[str, str]
    watched_paths: tuple[str, ...] = SOURCE_PATHS
    tracked_files: list[str] = field(default_factory=list)  # The sources of tracked facts.
    cache: Cache = field(default_factory=Cache)
    project: Project | None = None
    project_inputs: object = None  # Fingerprints of what `project` was loaded from.
    published_digests: dict[str, bytes] | None = None  # The served files' digests, by path.

    def rebuild_site(self) -> None:
        """Build the requested scenario, and notify the open pages."""
        preview = self.preview
        self.built_changes = preview.requested_changes
        try:
            project = self._load_project()
            # Cleared first, since the served files are unknown if this build is interrupted.
            digests, self.published_digests = self.published_digests, None
            report = build_site(
                project, preview.host.directory, self.today, preview=True, published_digests=digests
            )
            findings = report.findings
            # After a path collision, the served file may be that of either source.
            if not any(finding.rule == "duplicate-path" for finding in findings):
                self.published_digests = report.digests
        except SourceError as error:
            findings = error.findings
        preview.publish_findings(findings)

    def _load_project(self) -> Project:
        if not self.project or self.project_inputs != self._compute_project_inputs():
            self.project = None
            self.project_inputs = self._compute_project_inputs()
            facts = load_facts(self.root)
            self.tracked_files = [fact.file for fact in facts.tracked]
            self.watched_paths = (*SOURCE_PATHS, *facts.also_audit, *self.tracked_files)
            unlisted_scenarios = (
                [self.built_changes]
                if self.built_changes and self.built_changes not in facts.scenarios
                else []
            )
            self.preview.scenarios = [*facts.scenarios, *unlisted_scenarios]
            scenario_facts = (
                apply_changes(facts, self.built_changes) if self.built_changes else facts
            )
            self.project = Project(self.root, self.url, scenario_facts, self.cache)
        return self.project

    def _compute_project_inputs(self) -> object:
        paths = (*PROJECT_PATHS, *self.tracked_files)
        return self.built_changes, list(
            map(SourceFiles(self.root).get_directory_fingerprint, paths)
        )

    def watch_sources(self) -> Iterator[None]:
        """Yield when a rebuild is needed, and once at the start to cover earlier changes."""
        while True:
            inodes = self._get_watched_inodes()
            change_batches = watch(
                *inodes or [self.root], step=10, rust_timeout=100, yield_on_timeout=True
            )
            for batch_index, changes in enumerate(change_batches):
                if self._get_watched_inodes() != inodes:
                    break  # A watched path was created or replaced, and needs a new watch.
                if (
                    changes
                    or batch_index == 0
                    or self.preview.requested_changes != self.built_changes
                ):
                    yield

    def _get_watched_inodes(self) -> dict[Path, int]:
        inodes = {}
        for path in (self.root / name for name in self.watched_paths):
            with suppress(OSError):
                inodes[path] = path.stat().st_ino
        return inodes


def serve_preview(
    root: Path,
    port: int,
    base_url: str,
    today: date,
    changes: dict[str, str],
    *,
    reload: bool,
    report_build: Callable[[list[Finding], str], None],
) -> None:
    """Serve the site on loopback, with `changes` applied to its facts, until interrupted."""
    prefix = urlsplit(base_url).path.rstrip("/")
    with _open_listener(port) as listener, TemporaryDirectory(prefix="site-preview-") as directory:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}{prefix}"
        preview = PreviewState(StaticHost(Path(directory, "site"), prefix), reload, changes)
        builder = _PreviewBuilder(root, url, today, preview, changes)
        builder.rebuild_site()  # Before any thread starts, so that it can fork workers.
        server = uvicorn.Server(uvicorn.Config(create_app(preview), log_level="error", ws="none"))
        server_thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        server_thread.start()
        if not reload:
            report_build(preview.findings, f"Serving {url}/")
            server_thread.join()
            return
        for _ in builder.watch_sources():
            builder.rebuild_site()
            report_build(preview.findings, f"Serving {url}/")


def _open_listener(port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        state = "in use" if error.errno == errno.EADDRINUSE else "not permitted for this user"
        hint = "Choose another with --port; `--port 0` picks a free one."
        raise OSError(f"Port {port} is {state}. {hint}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
