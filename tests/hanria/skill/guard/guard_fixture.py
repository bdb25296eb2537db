"""Fixture for guard tests: a budgeted mandate and its log, with a simulated clock."""

import json
import sqlite3
import subprocess
from contextlib import closing
from datetime import UTC, datetime, timedelta

import hanria
from tests.fixtures.external_tools import find_tool
from tests.fixtures.skill import build_amount, build_clause, build_mandate, build_payment

START_TIME = datetime(2030, 1, 1, tzinfo=UTC)
CHECK_ARGUMENTS = (
    "check_action.py",
    "--mandate",
    "m.json",
    "--action",
    "a.json",
    "--log",
    "log.jsonl",
)


def get_test_time(**time_offset):
    """Return `START_TIME` plus `timedelta(**time_offset)`."""
    return START_TIME + timedelta(**time_offset)


def build_budgeted_mandate(*limits, **fields):
    """Build a mandate whose payment clause has `limits`, by default 200 GBP a day."""
    payment_clause = build_clause("permit", "transaction", id="petty", max_amount="80")
    return build_mandate(
        build_clause("deny", id="wages", target_prefix="/orchard/wages/"),
        build_clause("permit", id="rest", target_prefix="/orchard/"),
        payment_clause
        | {"limits": list(limits or [{"per": "day", "amount": build_amount("200.00")}])},
        **{"schema_version": "0.3-draft", "default": "escalate"} | fields,
    )


class GuardFixture:
    """The paths of a mandate, a log and a signers file, with shortcuts for `Guard` calls."""

    def __init__(self, directory):
        self.directory, self.mandate, self.log = (
            directory,
            directory / "m.json",
            directory / "log.jsonl",
        )
        self.state_directory, self.signers = directory / "log.jsonl.state", directory / "signers"
        self.database = self.state_directory / "state.sqlite3"
        self.options = {}
        self.write_mandate(build_budgeted_mandate())

    def write_mandate(self, document):
        """Replace the mandate file with `document`."""
        self.mandate.write_text(json.dumps(document, indent=1))

    def create_guard(self):
        """Return a guard without cached state, as in a new process."""
        return hanria.Guard(self.mandate, self.log, **self.options)

    def check_payment(self, amount, **time_offset):
        """Check a payment of `amount` with a new guard."""
        return self.create_guard().check(build_payment(amount), get_test_time(**time_offset))

    def get_usage(self, **time_offset):
        """Return the usage of the first limit."""
        return self.create_guard().budgets(get_test_time(**time_offset))[0]["used"]

    def approve(self, ruling, by="ann", key=None, **time_offset):
        """Approve the request that `ruling` opened."""
        return self.create_guard().answer(
            ruling.approval, True, by, key=key, now=get_test_time(**time_offset)
        )

    def generate_key(self, name, add_to_signers=True):
        """Generate an SSH key, list it as a signer if `add_to_signers`, and return its path."""
        path = self.directory / name
        command = [find_tool("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-C", name, "-f", path]
        subprocess.run(command, check=True)
        if add_to_signers:
            with self.signers.open("a") as file:
                file.write(f"{name} {path.with_suffix('.pub').read_text()}")
        return str(path)

    def query_state(self, sql):
        """Run and commit `sql` on the state database, and return its rows."""
        with closing(sqlite3.connect(self.database)) as connection, connection:
            return connection.execute(sql).fetchall()

    def list_auxiliary_files(self):
        """Return the paths of the log's auxiliary files and directories."""
        return sorted(path for path in self.directory.rglob("*") if "log.jsonl." in str(path))

    def read_all_files(self):
        """Return the concatenated content of the log and its auxiliary files."""
        files = [self.log, *filter(lambda path: path.is_file(), self.list_auxiliary_files())]
        return b"".join(path.read_bytes() for path in files).decode("latin-1")
