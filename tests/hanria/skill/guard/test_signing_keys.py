"""Key identity, key revocation and concurrent signing."""

import subprocess
from pathlib import Path

import pytest

from hanria.skill import DocumentError
from hanria.skill.guard import signatures
from tests.fixtures.external_tools import find_tool
from tests.fixtures.skill import build_action, build_payment
from tests.hanria.skill.guard.guard_fixture import START_TIME, build_budgeted_mandate


def run_keygen(*argv):
    command = [find_tool("ssh-keygen"), "-q", *argv]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def read_public_key(key):
    return Path(f"{key}.pub").read_text()


def sign_mandate(guard_fixture, key):
    return signatures.sign_mandate_file(str(guard_fixture.mandate), key)


def verify_mandate(guard_fixture, *owners):
    return signatures.verify_mandate_file(
        str(guard_fixture.mandate), str(guard_fixture.signers), owners
    )


def sign_with_certificate(guard_fixture, key, principals):
    authority_key = guard_fixture.generate_key("authority", add_to_signers=False)
    run_keygen("-s", authority_key, "-I", "id", "-z", "7", "-n", principals, f"{key}.pub")
    guard_fixture.signers.write_text(f"* cert-authority {read_public_key(authority_key)}")
    sign_mandate(guard_fixture, f"{key}-cert.pub")
    return authority_key


@pytest.fixture
def key(guard_fixture):
    """The key of `owner-a`, which has signed the mandate."""
    path = guard_fixture.generate_key("owner-a")
    sign_mandate(guard_fixture, path)
    guard_fixture.options = {"signers": guard_fixture.signers}
    return path


@pytest.mark.parametrize("principals", [["owner-a,owner-b"], ["owner-*"], ["owner-a", "owner-b"]])
def test_one_key_satisfies_only_one_owner(guard_fixture, key, principals):
    guard_fixture.signers.write_text(
        "".join(f"{name} {read_public_key(key)}" for name in principals)
    )
    assert verify_mandate(guard_fixture, "owner-b", "owner-b") == ["owner-b"]
    assert len(verify_mandate(guard_fixture)) == 1
    with pytest.raises(signatures.UnsignedError, match="different key"):
        verify_mandate(guard_fixture, "owner-a", "owner-b")


def test_certificate_and_its_plain_key_count_as_one_signer(guard_fixture, key):
    sign_with_certificate(guard_fixture, key, "owner-a,staff")
    guard_fixture.signers.write_text(
        f"{guard_fixture.signers.read_text()}staff {read_public_key(key)}"
    )
    with pytest.raises(signatures.UnsignedError, match="different key"):
        verify_mandate(guard_fixture, "owner-a", "staff")


def test_shared_key_is_assigned_to_owner_with_no_other_key(guard_fixture, key):
    guard_fixture.signers.write_text(f"owner-a,owner-b {read_public_key(key)}")
    Path(key).rename(guard_fixture.directory / "shared")
    sign_mandate(guard_fixture, guard_fixture.generate_key("owner-a"))
    assert verify_mandate(guard_fixture, "owner-a", "owner-b") == ["owner-a", "owner-b"]


@pytest.mark.parametrize("pattern", ["*@example.com", "*,!owner-b"])
def test_signer_listed_by_pattern_is_reported_by_fingerprint(guard_fixture, key, pattern):
    guard_fixture.signers.write_text(f"{pattern} {read_public_key(key)}")
    assert verify_mandate(guard_fixture) == [run_keygen("-l", "-f", f"{key}.pub").split()[1]]


def test_key_listed_twice_uses_signers_line_with_matching_namespace(guard_fixture, key):
    public_key = read_public_key(key)
    guard_fixture.signers.write_text(
        f'committer namespaces="git" {public_key}owner-a namespaces="hanria-*" {public_key}'
    )
    assert verify_mandate(guard_fixture) == ["owner-a"]


@pytest.mark.parametrize("source", ["@revoked", "@revoked *", "krl", "utf-8", "utf-16"])
def test_running_guard_rejects_revoked_key(guard_fixture, key, source):
    guard, revocation_list_path = (
        guard_fixture.create_guard(),
        guard_fixture.directory / "signers.revoked",
    )
    signers_text = guard_fixture.signers.read_text()

    def revoke_key(path):
        if source.startswith("@"):
            guard_fixture.signers.write_text(f"{signers_text}{source} {read_public_key(path)}")
        elif source == "krl":
            run_keygen("-k", "-f", revocation_list_path, f"{path}.pub")
        else:
            revocation_list_path.write_text(
                f"# Lost\n{read_public_key(path)}", source, newline="\r\n"
            )

    revoke_key(guard_fixture.generate_key("other", add_to_signers=False))
    assert guard.check(build_action())
    revoke_key(key)
    result = guard.check(build_action())
    assert result.outcome == "error" and "revokes the key" in result.reason


def test_krl_revokes_certificate_by_serial(guard_fixture, key):
    authority_key = sign_with_certificate(guard_fixture, key, "owner-a")
    assert verify_mandate(guard_fixture) == ["owner-a"]
    (krl_specification_path := guard_fixture.directory / "serials").write_text("serial: 7\n")
    run_keygen(
        "-k",
        "-f",
        f"{guard_fixture.signers}.revoked",
        "-s",
        f"{authority_key}.pub",
        krl_specification_path,
    )
    with pytest.raises(signatures.UnsignedError, match="revokes the key"):
        verify_mandate(guard_fixture)


def test_approval_signed_by_revoked_key_is_ignored(guard_fixture, key):
    approver_key = guard_fixture.generate_key("approver")
    guard_fixture.approve(guard_fixture.check_payment("90"), "approver", approver_key)
    (guard_fixture.directory / "signers.revoked").write_text(read_public_key(approver_key))
    assert guard_fixture.create_guard().check(build_payment("90"), START_TIME).outcome == "escalate"


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"\nowner-a\n", "signers.revoked: line 2"), (b"SSHKRL\n\0\0", "invalid entry")],
)
def test_invalid_revocation_list_fails_closed(guard_fixture, key, content, message):
    (guard_fixture.directory / "signers.revoked").write_bytes(content)
    with pytest.raises(DocumentError, match=message):
        verify_mandate(guard_fixture)


def run_during_passphrase_prompt(monkeypatch, callback):
    create_signature = signatures.create_signature

    def create_signature_after_callback(*arguments):
        monkeypatch.undo()
        callback()
        return create_signature(*arguments)

    monkeypatch.setattr(signatures, "create_signature", create_signature_after_callback)


def test_signature_added_during_passphrase_prompt_is_kept(guard_fixture, monkeypatch):
    first_key, second_key = (
        guard_fixture.generate_key("owner-a"),
        guard_fixture.generate_key("owner-b"),
    )
    run_during_passphrase_prompt(monkeypatch, lambda: sign_mandate(guard_fixture, first_key))
    assert sign_mandate(guard_fixture, second_key)["signatures"] == 2
    assert verify_mandate(guard_fixture) == ["owner-a", "owner-b"]


def test_mandate_replaced_during_passphrase_prompt_keeps_its_signature(
    guard_fixture, key, monkeypatch
):
    def replace_mandate():
        guard_fixture.write_mandate(build_budgeted_mandate(purpose="Another."))
        sign_mandate(guard_fixture, key)

    run_during_passphrase_prompt(monkeypatch, replace_mandate)
    with pytest.raises(DocumentError, match="changed during signing"):
        sign_mandate(guard_fixture, guard_fixture.generate_key("owner-b"))
    assert verify_mandate(guard_fixture) == ["owner-a"]
