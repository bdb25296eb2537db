"""Load a mandate from a file. Error messages include the file name and line number."""

from __future__ import annotations

from .. import strict_json
from ..errors import DocumentError
from .mandate import Mandate, MandateError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from os import PathLike


def load_mandate(file: str | PathLike[str]) -> Mandate:
    """Read and parse the mandate in `file`. Raise DocumentError if it is unreadable or
    malformed.
    """
    return parse_mandate(strict_json.read_file(file), file)


def parse_mandate(data: bytes, file: str | PathLike[str]) -> Mandate:
    """Parse `data`, which the caller has read from `file`, for example to verify its signature."""
    try:
        return Mandate.from_dict(strict_json.parse_json(data))
    except DocumentError as error:
        raise DocumentError(f"{file}: {error}") from None
    except MandateError as error:
        from ..json_locations import find_line_numbers

        (line,) = find_line_numbers(strict_json.decode_text(data), [error.problems[0].json_path])
        raise DocumentError(f"{file}: line {line}: {str(error).removesuffix('.')}") from None
