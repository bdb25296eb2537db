"""Signatures on mandates and answers."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from hanria.skill import DocumentError, Guard
from hanria.skill.guard import signatures
from tests.fixtures.skill import build_action, build_payment
from tests.hanria.skill.guard.guard_fixture import (
    CHECK_ARGUMENTS,
    START_TIME,
    build_budgeted_mandate,
)


@pytest.fixture
def ann_key(guard_fixture):
    """The key of `ann`, which has signed the mandate. New guards require a signature."""
    key = guard_fixture.generate_key("ann")
    signatures.sign_mandate_file(str(guard_fixture.mandate), key)
    guard_fixture.options = {"signers": guard_fixture.signers}
    return key


def verify_mandate(guard_fixture, *owners):
    return signatures.verify_mandate_file(
        str(guard_fixture.mandate), str(guard_fixture.signers), owners
    )


def test_single_signature_verifies_with_ssh_keygen(guard_fixture, ann_key):
    assert signatures.sign_mandate_file(str(guard_fixture.mandate), ann_key)["signatures"] == 1
    command = "ssh-keygen -Y verify -f signers -I ann -n hanria-mandate -s m.json.sig"
    subprocess.run(
        command.split(),
        cwd=guard_fixture.directory,
        input=guard_fixture.mandate.read_bytes(),
        check=True,
    )


@pytest.mark.parametrize(
    ("corruption", "message"),
    [
        ("unsigned", "there is no"),
        ("truncated", "no complete signature"),
        ("altered", "has changed"),
        ("namespace", "namespace"),
        ("unlisted key", "no key that"),
        ("expired key", "no key that"),
        ("no name", "line 1: put the signer's name"),
        ("no key", "line 1: this is not a name followed"),
        ("no signers", "can't be read"),
    ],
)
def test_long_lived_guard_rejects_invalid_signature(guard_fixture, ann_key, corruption, message):
    guard, signature_path = guard_fixture.create_guard(), guard_fixture.directory / "m.json.sig"
    assert guard.check(build_action())
    public_key = Path(f"{ann_key}.pub").read_text()
    mandate_bytes = guard_fixture.mandate.read_bytes()
    {
        "unsigned": signature_path.unlink,
        "truncated": lambda: signature_path.write_text(signature_path.read_text()[:-40]),
        "altered": lambda: guard_fixture.mandate.write_bytes(
            mandate_bytes.replace(b'"80"', b'"99"')
        ),
        "namespace": lambda: signature_path.write_text(
            signatures.create_signature(mandate_bytes, ann_key, "hanria-approval")
        ),
        "unlisted key": lambda: signature_path.write_text(
            signatures.create_signature(
                mandate_bytes,
                guard_fixture.generate_key("eve", add_to_signers=False),
                "hanria-mandate",
            )
        ),
        "expired key": lambda: guard_fixture.signers.write_text(
            f'ann valid-before="20200101" {public_key}'
        ),
        "no name": lambda: guard_fixture.signers.write_text(public_key),
        "no key": lambda: guard_fixture.signers.write_text("ann\n"),
        "no signers": guard_fixture.signers.unlink,
    }[corruption]()
    ruling = guard.check(build_action())
    assert ruling.outcome == "error" and message in ruling.reason


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_signers_and_signatures_accept_bom_utf16_and_crlf(guard_fixture, ann_key, encoding):
    for file in (guard_fixture.signers, guard_fixture.directory / "m.json.sig"):
        file.write_text(f"{file.read_text()}\n# Kept.\n", encoding, newline=None)
        file.write_bytes(file.read_text(encoding).replace("\n", " \r\n").encode(encoding))
    assert verify_mandate(guard_fixture) == ["ann"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("Ann Lee {}", "line 2: bad options.*name with a space"),
        ('ann valid-before="2099-01-01" {}', "line 2: bad options.*valid-before"),
        ('ann valid-before="20200101" {}', "line 2: key has expired"),
        ('ann namespaces="git" {}', "line 2: key is not permitted"),
        ("ann {:.60}", "line 2: invalid key"),
    ],
)
@pytest.mark.parametrize("owners", [(), ("ann",)])
def test_error_names_skipped_signers_line(guard_fixture, ann_key, line, message, owners):
    line = line.replace("Ann", "ann") if owners else line
    guard_fixture.signers.write_text(f"# Owners\n{line.format(Path(f'{ann_key}.pub').read_text())}")
    with pytest.raises(signatures.UnsignedError, match=message):
        verify_mandate(guard_fixture, *owners)


def test_each_owner_must_sign_and_stale_signatures_are_dropped(guard_fixture, ann_key):
    bob_key = guard_fixture.generate_key("bob")
    with pytest.raises(signatures.UnsignedError, match="from 'bob' that"):
        verify_mandate(guard_fixture, "ann", "bob")
    signatures.sign_mandate_file(str(guard_fixture.mandate), bob_key)
    assert (
        verify_mandate(guard_fixture)
        == verify_mandate(guard_fixture, "ann", "bob")
        == ["ann", "bob"]
    )
    guard_fixture.write_mandate(build_budgeted_mandate(purpose="Another."))
    assert signatures.sign_mandate_file(str(guard_fixture.mandate), bob_key)["dropped"] == 2
    assert verify_mandate(guard_fixture) == ["bob"]
    assert "--signers" in Guard(guard_fixture.mandate, owners=["bob"]).check(build_action()).reason


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"not_valid_after": None}, "no expiry"),
        ({"not_valid_after": "2020-01-01T00:00:00Z"}, "expired"),
        ({"default": "permit"}, "malformed"),
        ({}, "nokey: there is no such key file"),
    ],
)
def test_sign_rejects_invalid_mandate_or_key(guard_fixture, change, message):
    guard_fixture.write_mandate(
        {name: value for name, value in (build_budgeted_mandate() | change).items() if value}
    )
    with pytest.raises(DocumentError, match=message):
        signatures.sign_mandate_file(str(guard_fixture.mandate), "nokey")
    assert [path.name for path in guard_fixture.directory.iterdir()] == ["m.json"]


def test_replaced_or_revoked_mandate_stays_inactive(guard_fixture, ann_key):
    files = guard_fixture.mandate, guard_fixture.directory / "m.json.sig"
    original_contents = [file.read_bytes() for file in files]
    for fields in ({"mandate_id": "another"}, {}, {"purpose": "Less."}):
        guard_fixture.write_mandate(build_budgeted_mandate(**fields))
        signatures.sign_mandate_file(str(guard_fixture.mandate), ann_key)
        assert guard_fixture.check_payment("1")
    guard_fixture.create_guard().revoke()
    guard_fixture.mandate.write_text(json.dumps(build_budgeted_mandate(purpose="Less.")))
    assert "revoked" in Guard(guard_fixture.mandate, guard_fixture.log).check(build_action()).reason
    shutil.rmtree(guard_fixture.state_directory)
    for file, data in zip(files, original_contents, strict=True):
        file.write_bytes(data)
    assert (
        verify_mandate(guard_fixture) == ["ann"]
        and "replaced" in guard_fixture.check_payment("1").reason
    )


def test_answer_requires_signature_by_named_approver(guard_fixture, ann_key):
    bob_key, pending_ruling, guard_without_signers = (
        guard_fixture.generate_key("bob"),
        guard_fixture.check_payment("90"),
        Guard(guard_fixture.mandate, guard_fixture.log),
    )
    for guard in (guard_without_signers, guard_fixture.create_guard()):
        with pytest.raises(DocumentError, match="--key"):
            guard.answer(pending_ruling.approval, True, "ann", now=START_TIME)
    with pytest.raises(DocumentError, match="doesn't accept"):
        guard_fixture.approve(pending_ruling, "ann", bob_key)
    guard_without_signers.answer(pending_ruling.approval, True, "ann", key=bob_key, now=START_TIME)
    reopened_ruling = guard_fixture.check_payment("90")
    assert (reopened_ruling.outcome, reopened_ruling.approval) == (
        "escalate",
        pending_ruling.approval,
    )
    guard_fixture.approve(pending_ruling, "ann", ann_key)
    assert guard_fixture.check_payment("90") and not guard_fixture.check_payment("90")

    guard_without_signers.answer(
        guard_without_signers.check(build_payment("91"), START_TIME).approval,
        True,
        "ann",
        now=START_TIME,
    )
    assert not guard_fixture.check_payment("91")


def test_ssh_keygen_is_needed_only_for_signatures(guard_fixture, ann_key, skill):
    skill.write_document("a.json", build_action())
    run_options = {"env": {"PATH": str(guard_fixture.directory)}}
    assert skill.run_script(*CHECK_ARGUMENTS, **run_options).exit_code == 0
    result = skill.run_script(*CHECK_ARGUMENTS, "--signers", "signers", **run_options)
    assert result.exit_code == 3 and "Install the OpenSSH client" in result.json["reason"]
    assert (
        skill.run_command("verify", "m.json", "--signers", "signers", **run_options).exit_code == 3
    )
