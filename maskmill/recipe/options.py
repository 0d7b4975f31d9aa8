"""The settings of `maskmill make`."""

from dataclasses import dataclass
from typing import NamedTuple

from maskmill.annotations.options import AnnotationOptions
from maskmill.base.errors import InputError
from maskmill.base.options import Options, option
from maskmill.corpus.options import CorpusOptions
from maskmill.terms.options import TermOptions


@dataclass(frozen=True)
class MakeOptions(Options):
    labels: tuple[str, ...] = option((), "annotation files to learn from", metavar="FILE")
    dev: str | None = option(None, "annotations to choose by (default: a tenth of --labels)", metavar="FILE")
    test: str | None = option(None, "annotations to score on, and for nothing else", metavar="FILE")
    covers: tuple[str, ...] = option(
        (), "the types that a file labels completely", metavar="FILE=TYPE,TYPE|all"
    )
    text: tuple[str, ...] = option((), "raw text: files, folders or globs", metavar="PATH")
    terms: tuple[str, ...] = option((), "term lists, each as PATH or TYPE=PATH", metavar="LIST")
    endpoint: str | None = option(None, "an OpenAI-compatible server that may be sent text", metavar="URL")
    llm: str | None = option(None, "the model's name on that server")
    types: str | None = option(None, "TOML that describes the types to the LLM", metavar="FILE")
    max_words: int = option(50_000, "words that the LLM labels, at most", at_least=1)
    concurrency: int | None = option(None, "requests to the LLM at once (default: 8)", at_least=1)
    timeout: float | None = option(None, "seconds to wait for one of its answers (default: 300)", above=0)
    minutes: float = option(30.0, "about how long it may take", above=0)
    model: str = option("google/bert_uncased_L-2_H-128_A-2", "the small encoder to start from")
    teacher: str = option("distilbert/distilroberta-base", "the large encoder that labels the raw text")
    dry_run: bool = option(False, "check the inputs and print the plan, and no more")

    def __post_init__(self) -> None:
        super().__post_init__()
        of_llm = {"--endpoint": self.endpoint, "--llm": self.llm, "--types": self.types}
        if any(of_llm.values()) and (missing := [flag for flag, value in of_llm.items() if not value]):
            raise InputError(f"To use an LLM, give {' and '.join(missing)} too.")
        if not (self.labels or self.terms or self.llm):
            raise InputError(
                "Nothing says what to find. Give --labels, or --terms, or an LLM by --endpoint and --llm."
            )
        if not self.text and (self.llm or not self.labels):
            labeller = "The LLM" if self.llm else "A term list"
            raise InputError(f"{labeller} needs raw text to label. Give --text.")


class Settings(NamedTuple):
    """All that `make` is given. It passes each kind of reading flag on to the commands that take it."""

    make: MakeOptions
    annotations: AnnotationOptions
    corpus: CorpusOptions
    terms: TermOptions


SETTINGS = MakeOptions, AnnotationOptions, CorpusOptions, TermOptions
