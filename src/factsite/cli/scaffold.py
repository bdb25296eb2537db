"""The `new` and `upgrade` commands."""

import shlex
from argparse import Namespace

from factsite.core.diagnostics import format_command
from factsite.scaffold.create import create_site
from factsite.scaffold.upgrade import upgrade_site


def run_new_command(args: Namespace) -> int:
    """Create a site's sources in `args.directory`."""
    directory = args.root / args.directory
    create_site(directory, blank=args.blank)
    serve_command = format_command(f"serve --root {shlex.quote(str(directory))}")
    print(f"Created a site in {directory}. Its facts are in data/facts.yaml.")
    print(f"Preview it with: {serve_command}")
    return 0


def run_upgrade_command(args: Namespace) -> int:
    """Migrate the sources that an earlier release created."""
    changed_files = upgrade_site(args.root.resolve())
    for file in changed_files:
        print(f"Upgraded {file}")
    print(f"Next: {format_command('build')}" if changed_files else "These sources are up to date.")
    return 0
