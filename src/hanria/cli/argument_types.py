"""Argument types that the subcommands share."""

import argparse
from collections.abc import Callable


def create_integer_parser(minimum: int, maximum: int) -> Callable[[str], int]:
    """Return an argparse `type` that accepts integers from `minimum` to `maximum`."""

    def parse_integer(text: str) -> int:
        if not (text.removeprefix("-").isdecimal() and minimum <= int(text) <= maximum):
            raise argparse.ArgumentTypeError(f"expected an integer from {minimum} to {maximum}")
        return int(text)

    return parse_integer
