"""`Record` behaves like `typing.NamedTuple`, without the start-up cost of importing `typing`.

A module that declares a record needs `from __future__ import annotations`.
"""

from collections import namedtuple

__all__ = ["Record"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NamedTuple as Record
else:

    class _RecordType(type):
        def __new__(cls, name, bases, body):
            if not bases:
                return super().__new__(cls, name, bases, body)
            fields = body["__annotations__"]
            defaults = [body.pop(field) for field in fields if field in body]
            record = namedtuple(name, fields, defaults=defaults)
            for attribute, value in body.items():
                setattr(record, attribute, value)
            return record

    class Record(metaclass=_RecordType):
        pass
