"""The flags of `maskmill serve`."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from maskmill.base.errors import InputError
from maskmill.base.options import Options, option


def host_name(address: str) -> str | None:
    """Returns the host, in lower case, of a name or a URL, with or without a port. None if it has none."""
    is_bare_ipv6 = address.count(":") > 1 and "[" not in address and "/" not in address
    try:
        return (
            address.lower()
            if is_bare_ipv6
            else urlsplit(address if "//" in address else f"//{address}").hostname
        )
    except ValueError:
        return None


@dataclass(frozen=True)
class ServeOptions(Options):
    host: str = option("127.0.0.1", "the address to listen on")
    port: int = option(8000, "the port to listen on; 0 takes a free one", at_least=0, at_most=65535)
    allow_host: tuple[str, ...] = option((), "other host names and origins to answer, such as a proxy's")
    max_request_mb: float = option(4.0, "the largest request that is taken", above=0)
    min_score: float = option(
        0.0, "leave out the entities that score less; not for /redact", at_least=0, at_most=1
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.host.strip():  # It would mean every interface.
            raise InputError("--host is empty. Give an address, or leave it out for 127.0.0.1.")
        for name in self.allow_host:
            if not host_name(name) or set(name) & set("*, "):
                raise InputError(
                    f"--allow-host {name} is not one host name. Give each in full, with spaces between, "
                    "as in --allow-host ner.example.org localhost"
                )
