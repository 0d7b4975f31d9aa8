"""Everything that is settled about a dataset before its job starts."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from maskmill.base.errors import InputError
from maskmill.corpus.options import CorpusOptions
from maskmill.dataset.manifest import TOKENIZER, Manifest
from maskmill.dataset.settings import Settings
from maskmill.outputs.origin import by_checksum
from maskmill.tokenizer.files import load_tokenizer
from maskmill.tokenizer.tokenizer import Tokenizer
from pipeline.curation.held_out_text import read_test_files
from pipeline.curation.options import CurationOptions
from pipeline.workers.decontaminating import FORBIDDEN_RUNS
from pipeline.workers.sharding import default_shards


@dataclass(frozen=True)
class Recipe:
    settings: Settings
    curation: CurationOptions
    tokenizer: Tokenizer
    sources: dict[str, Any]  # The other flags, for the manifest.
    worker_files: dict[str, bytes]  # For the staging folder.
    parts: int = 1  # That cleaning shares the corpus among. Its results don't depend on this.
    is_appendable: bool = False
    earlier: Manifest | None = None  # The dataset that is appended to.

    @staticmethod
    def prepare(
        tokenizer_source: str,
        settings: Settings,
        curation: CurationOptions,
        reading: CorpusOptions,
    ) -> "Recipe":
        """Loads and checks the tokenizer and any test files."""
        tokenizer = load_tokenizer(tokenizer_source)
        if settings.masking == "word" and tokenizer.word_starts is None:
            raise InputError(
                f"--masking word needs to know where words start, and the pieces of {tokenizer.name} don't "
                "show it. Use --masking token, or a WordPiece tokenizer."
            )
        files = {TOKENIZER: tokenizer.definition}
        if curation.decontaminate:
            files[FORBIDDEN_RUNS] = read_test_files(curation.decontaminate, reading)
        sources = {
            "tokenizer": tokenizer_source,
            "tokenizer_revision": tokenizer.revision,
            **asdict(curation),
        }
        return Recipe(settings, curation, tokenizer, sources, files)

    def deciding_settings(self) -> dict[str, Any]:
        """Return the settings that decide the shards, with checksums in place of the files that they name."""
        test_text = self.worker_files.get(FORBIDDEN_RUNS)
        files = {
            "tokenizer": by_checksum(self.tokenizer.definition),
            "decontaminate": test_text and by_checksum(test_text),
        }
        return asdict(self.settings) | asdict(self.curation) | files

    def sized_for(self, text_bytes: int) -> "Recipe":
        """Return the recipe with shards and partitions to suit this much text."""
        shards = self.settings.shards or default_shards(text_bytes * self.settings.passes)
        return replace(self, settings=replace(self.settings, shards=shards), parts=default_shards(text_bytes))

    def after(self, earlier: Manifest | None) -> "Recipe":
        """Return the recipe for a dataset that can be appended to, and that adds to `earlier`, if given."""
        return replace(self, is_appendable=True, earlier=earlier)
