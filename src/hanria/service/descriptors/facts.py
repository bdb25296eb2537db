"""The facts that the service's descriptions quote, as plain data.

`hanria.website.service_facts` extracts them, so this package does not import the generator.
"""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class ServiceFacts:
    """Text from data/facts.yaml with its placeholders filled, and the document schemas."""

    values: dict[str, str]  # By dotted fact path.
    claims: dict[str, str]  # The first claim about each fact, by dotted fact path.
    schemas: dict[str, dict[str, Any]]  # By OpenAPI component name.

    def __getitem__(self, path: str) -> str:
        return self.values[path]
