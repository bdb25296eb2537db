"""The service's settings, and Host and Origin validation."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

_LOOPBACK_HOSTS = frozenset({"localhost", "127.0.0.1", "[::1]"})
_AUTHORITY_PATTERN = re.compile(r"([a-z0-9._-]+|\[[0-9a-f:.]+\])(?::[0-9]{1,5})?")


def parse_host_name(authority: str) -> str | None:
    """Return the lower-case host of `host` or `host:port`, or None if `authority` is invalid."""
    match = _AUTHORITY_PATTERN.fullmatch(authority.lower())
    return match[1] if match else None


@dataclass(frozen=True)
class Settings:
    """The options of `hanria serve`."""

    key_path: Path
    host: str = "127.0.0.1"
    port: int = 0
    workers: int = 1
    public_url: str | None = None
    allowed_hosts: tuple[str, ...] = ()
    allowed_origins: tuple[str, ...] = ()
    daily_limit: int | None = None

    @property
    def host_in_url(self) -> str:
        """`host`, in brackets if it is an IPv6 address."""
        return f"[{self.host}]" if ":" in self.host else self.host

    @cached_property
    def _allowed_host_names(self) -> frozenset[str]:
        public_authorities = self.public_url.split("/")[2:3] if self.public_url else []
        host_names = map(
            parse_host_name, [self.host_in_url, *public_authorities, *self.allowed_hosts]
        )
        return _LOOPBACK_HOSTS.union(filter(None, host_names))

    def allows_host(self, header: str) -> bool:
        """Return whether the Host `header` names this service. The port is ignored."""
        return parse_host_name(header) in self._allowed_host_names

    def allows_origin(self, header: str) -> bool:
        """Return whether the Origin `header` has an allowed host or is in `allowed_origins`."""
        scheme, _, authority = header.partition("://")
        is_allowed_host = scheme in ("http", "https") and self.allows_host(authority)
        return is_allowed_host or header in self.allowed_origins
