"""Check a mandate's approvers against the allowed-signers file."""

from collections.abc import Sequence

from hanria.skill.errors import format_alternatives
from hanria.skill.guard.signatures import APPROVAL_NAMESPACE, AllowedSigners
from hanria.skill.strict_json import read_file


def find_unlisted_approvers(names: Sequence[str], signers_path: str | None) -> list[str]:
    """Return the `names` that have no approval key in `signers_path`, or `[]` if it is None."""
    if not (signers_path and names):
        return []
    signers = AllowedSigners(signers_path, read_file(signers_path))
    return [name for name in names if not signers.has_principal(name, APPROVAL_NAMESPACE)]


def find_approver_error(names: Sequence[str], signers_path: str | None) -> str:
    """Return a message that names the unlisted approvers, or "" if there are none."""
    if not (unlisted := find_unlisted_approvers(names, signers_path)):
        return ""
    alternatives = format_alternatives(tuple(unlisted))
    return (
        f"{signers_path} has no key with which {alternatives} can answer a request. "
        "Write each approver's name exactly as in that file, or add their key to it"
    )
