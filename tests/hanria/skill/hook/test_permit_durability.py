"""`hook permit` with signed mandates, concurrent processes and SIGKILL."""

import json
import signal
import subprocess
import sys
from itertools import count
from unittest import mock

import pytest

from hanria.skill.cli import hook_permits

# Runs the CLI, and kills it before the os.replace or os.fsync call whose index is argv[1].
KILL_AT_INDEX_SCRIPT = """
import itertools, os, signal, sys
from hanria.skill.cli import scripts
indexes = itertools.count()
def wrap_function(function):
    def wrapper(*args, **kwargs):
        if next(indexes) == int(sys.argv[1]):
            os.kill(os.getpid(), signal.SIGKILL)
        return function(*args, **kwargs)
    return wrapper
os.replace, os.fsync = wrap_function(os.replace), wrap_function(os.fsync)
sys.exit(scripts.run_script("hanria.py", sys.argv[2:], templates=None))
"""


def sign_mandate(project, *names):
    """Sign with a new key for each name. Return the hook's options, and the `--key` options."""
    signers, key_options = project.home / "signers", []
    for name in names:
        key = project.home / name
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
        with signers.open("a") as file:
            file.write(f"{name} {key.with_suffix('.pub').read_text()}")
        assert project.run_cli("sign", "mandate.json", "--key", key)[0] == 0
        key_options += ["--key", str(key)]
    owner_options = [word for name in names for word in ("--owner", name)]
    return ["--signers", str(signers), *owner_options], key_options


def start_hook_permit(project, line, *options, kill_index=-1):
    argv = [
        sys.executable,
        "-c",
        KILL_AT_INDEX_SCRIPT,
        str(kill_index),
        "hook",
        "permit",
        line,
        "--yes",
    ]
    return subprocess.Popen(
        [*argv, *options], cwd=project.directory, env=project.environment, stdout=subprocess.DEVNULL
    )


def test_signed_mandate_changes_only_with_every_required_key(project):
    options, key_options = sign_mandate(project, "first", "second")
    assert project.run_cli("hook", "install", *options)[0] == 0
    original_bytes, argv = project.mandate.read_bytes(), ("hook", "permit", "make deploy", "--yes")
    for partial_key_options, message in (([], "--key"), (key_options[:2], "second")):
        exit_code, _, stderr = project.run_cli(*argv, *partial_key_options)
        assert (
            exit_code == 3 and message in stderr and project.mandate.read_bytes() == original_bytes
        )
    assert project.run_cli(*argv, *key_options)[0] == 0
    assert project.check_shell("make deploy", *options).decision == "pass"


def test_tampered_mandate_is_not_signed(project):
    options, key_options = sign_mandate(project, "first")
    argv = "hook", "permit", "make deploy", "--yes"
    assert "--signers" in project.run_cli(*argv)[2]
    project.mandate.write_text(project.mandate.read_text().replace('"sudo/", ', ""))
    assert "changed since it was signed" in project.run_cli(*argv, *options, *key_options)[2]


@pytest.mark.parametrize("is_signed", [False, True])
def test_kill_at_any_write_leaves_a_valid_mandate(project, is_signed):
    options, key_options = sign_mandate(project, "first") if is_signed else ([], [])
    decisions_after_kill = set()
    for kill_index in count():
        line = f"make deploy{kill_index}"
        exit_code = start_hook_permit(
            project, line, *options, *key_options, kill_index=kill_index
        ).wait()
        decision = project.check_shell(line, *options).decision
        if exit_code != -signal.SIGKILL:
            break
        decisions_after_kill.add(decision)
    assert (exit_code, decision, decisions_after_kill) == (0, "pass", {"ask", "pass"})


@pytest.mark.parametrize("is_signed", [False, True])
def test_concurrent_permits_are_all_saved(project, is_signed):
    options, key_options = sign_mandate(project, "first") if is_signed else ([], [])
    lines = [f"make deploy{index}" for index in range(4)]
    processes = [start_hook_permit(project, line, *options, *key_options) for line in lines]
    assert [process.wait() for process in processes] == [0] * len(lines)
    assert project.check_shell("; ".join(lines), *options).decision == "pass"


def test_denial_added_during_the_confirmation_is_kept(project):
    def add_denial(_):
        mandate = json.loads(project.mandate.read_text())
        match = {"kind": ["process"], "target_prefix": ["make/deploy/"]}
        mandate["clauses"].insert(0, {"id": "late", "effect": "deny", "match": match})
        project.write_file("mandate.json", mandate)
        return True

    with mock.patch.object(hook_permits, "_confirm_save", add_denial):
        exit_code, _, stderr = project.run_cli("hook", "permit", "make deploy")
    assert exit_code == 3 and "'late' denies it" in stderr
