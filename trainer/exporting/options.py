"""The settings of `export`."""

from dataclasses import dataclass

from maskmill.annotations.options import AnnotationOptions
from maskmill.base.options import option
from maskmill.terms.options import TermOptions
from trainer.backends.options import InferenceOptions


@dataclass(frozen=True)
class ExportOptions(InferenceOptions):
    int8: bool = option(False, "quantize to 8 bits: a quarter of the size, and faster")
    check_on: tuple[str, ...] = option(
        (), "text to measure the agreement on (default: some English)", metavar="PATH"
    )
    patterns: tuple[str, ...] = option(
        (), "also find email, url, phone, ip, card, iban, all, or those of a TSV file", metavar="P"
    )
    overwrite: bool = option(False, "replace an export in --output")


@dataclass(frozen=True)
class LinkOptions(TermOptions):
    link: tuple[str, ...] = option(
        (), "term lists and annotations with ids, to link entities to; all are shipped", metavar="SOURCE"
    )


EXPORT_OPTIONS = ExportOptions, LinkOptions, AnnotationOptions
