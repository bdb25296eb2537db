"""The effects of a grant on approvers, open requests and existing signatures."""

import pytest

from hanria.refund_template import build_refund_mandate
from tests.hanria.console.client import ORIGIN, ConsoleClient, create_signer


@pytest.mark.parametrize(
    ("principals", "name", "is_listed"),
    [
        ("ann", "ann", True),
        ("ann", "Ann", False),
        ("ann,bob", "bob", True),
        ('"Ann Lee"', "Ann Lee", True),
        ("*@example.com,!eve@example.com", "ann@example.com", True),
        ("*@example.com,!eve@example.com", "eve@example.com", False),
        ('ann namespaces="hanria-mandate"', "ann", False),
        ('ann namespaces="git,hanria-*"', "ann", True),
    ],
)
def test_approver_must_be_in_the_signers_file(tmp_path, principals, name, is_listed):
    key, signers = create_signer(tmp_path, "ann")
    signers.write_text(f"{principals} {key.with_suffix('.pub').read_text()}")
    console = ConsoleClient(tmp_path, signers, key)
    console.open("grant").press("Continue", {"from": "refunds"})
    console.press("Continue", {"approvers": name})
    assert console.response.status_code == (200 if is_listed else 422)
    if is_listed:  # Confirm that ssh-keygen also accepts `name` as a principal.
        signers.write_text(signers.read_text() + f"signer {key.with_suffix('.pub').read_text()}")
        console.press("Continue").press("Sign and grant")
        console.open(f"request?id={console.request_refund('60').request_id}").press(
            "Approve", {"by": name}
        )
        assert console.request_refund("60")


def test_renewal_is_rejected_if_no_approver_has_a_key(tmp_path):
    key, signers = create_signer(tmp_path, "ann")
    console = ConsoleClient(tmp_path, signers, key)
    console.write_mandate(mandate := build_refund_mandate() | {"approvers": ["anne"]})
    console.open("./").press("renewal").press("Sign and grant")
    assert "'anne'" in console.page.css_first("main [role=alert]").text()
    assert console.read_mandate() == mandate


def test_renewal_reports_the_requests_that_it_voids(console):
    assert "voids" not in console.open("./").press("renewal", {"days": "3"}).text
    request_id, _, _ = (console.request_refund(amount).request_id for amount in ("60", "70", "80"))
    inbox_url = str(console.open(f"request?id={request_id}").press("Approve").response.url)
    assert "voids" not in console.create_draft().text
    console.open("./").press("renewal", {"days": "3"})
    assert "voids 2 pending requests and 1 unused answer" in console.text
    console.press("Grant")
    for url in (inbox_url, f"request?id={request_id}"):
        assert "Lapsed" in console.open(url).text and "Approved" not in console.text
    assert console.request_refund("60").outcome == "escalate"


def test_console_without_signers_keeps_the_signature_valid(tmp_path):
    (key, signers), (other_key, _) = (create_signer(tmp_path, name) for name in ("ann", "bob"))
    signing_console = (
        ConsoleClient(tmp_path, signers, key).create_draft("refunds").press("Sign and grant")
    )

    keyless_console = ConsoleClient(tmp_path).create_draft(bounds={"rule1-ceiling": "5"})
    assert "--key" in keyless_console.page.css_first("main [role=alert]").text()
    response = keyless_console.http_client.post(
        keyless_console.response.url, data={"": ""}, headers={"origin": ORIGIN}
    )
    assert response.status_code == 409
    other_key_console = (
        ConsoleClient(tmp_path, key=other_key)
        .create_draft(bounds={"rule1-ceiling": "5"})
        .press("Sign")
    )
    assert "another key" in other_key_console.text
    assert signing_console.request_refund("10")

    ConsoleClient(tmp_path, key=key).create_draft(bounds={"rule1-ceiling": "5"}).press(
        "Sign and grant"
    )
    assert [signing_console.request_refund(amount).outcome for amount in ("5", "10")] == [
        "permit",
        "escalate",
    ]
