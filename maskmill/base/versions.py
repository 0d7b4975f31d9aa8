"""The check that every stored dataset, checkpoint and model passes on its way in."""

from maskmill.base.errors import InputError


def check_format_version(found: object, newest: int, where: str) -> None:
    if not isinstance(found, int) or not 1 <= found <= newest:
        raise InputError(
            f"{where} has format version {found}, and this maskmill reads up to version {newest}. "
            "Upgrade maskmill."
        )
