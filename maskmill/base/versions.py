"""The format version check for stored datasets, checkpoints and models."""

from maskmill.base.errors import InputError


def check_format_version(found: object, newest: int, where: str) -> None:
    """Refuse a file whose format version is not from 1 to `newest`. `where` names the file."""
    if not isinstance(found, int) or not 1 <= found <= newest:
        raise InputError(
            f"{where} has format version {found}, and this maskmill reads up to version {newest}. "
            "Upgrade maskmill."
        )
