"""The flags that say what is masked, and what takes its place."""

from dataclasses import dataclass

from maskmill.annotations.renaming import RenameOptions
from maskmill.base.errors import InputError
from maskmill.base.options import Options, option

MIN_PROBABILITY = 0.01


@dataclass(frozen=True)
class MaskOptions(Options):
    """What `ner-eval --redaction` shares with `redact`."""

    patterns: tuple[str, ...] = option(
        (),
        "more to find: TSV files of types and regular expressions, or email, url, phone, ip, card, iban, all",
        metavar="P",
    )
    min_probability: float = option(
        MIN_PROBABILITY, "mask each word that is at least this likely to be in an entity", above=0, at_most=1
    )


@dataclass(frozen=True)
class RedactOptions(MaskOptions, RenameOptions):
    types: tuple[str, ...] = option((), "mask only these types, of the tagger or of patterns", metavar="TYPE")
    replace: str = option(
        "placeholder",
        "[TYPE_1], or a made-up value that --key-file decides",
        choices=("placeholder", "surrogate"),
    )
    key_file: str | None = option(None, "a file with the secret from which surrogates follow", metavar="F")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.replace == "surrogate" and not self.key_file:
            raise InputError(
                "--replace surrogate needs a secret. Make one with `openssl rand -hex 32 > redaction.key`, "
                "and add --key-file redaction.key."
            )
        if self.key_file and self.replace != "surrogate":
            raise InputError("--key-file is for surrogates. Add --replace surrogate, or leave it out.")

    def check_source(self, model: object) -> None:
        """Refuse to go on with nothing that finds names, unless the user has asked for patterns alone."""
        if not model and not self.patterns:
            raise InputError(
                "Without a tagger, no name would be masked. Give an export as --model. To mask only e-mail "
                "addresses, URLs, and phone, IP, card and IBAN numbers, add --patterns all."
            )
