"""The work of `maskmill-data label`: shards of labelled sentences for each task, and then the manifest."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from typing import Any

from maskmill.base.errors import InputError
from maskmill.corpus.document import Document, in_batches
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import Task
from maskmill.corpus.reading import read_documents
from maskmill.corpus.sample import Sample
from maskmill.corpus.tally import Tally, merge_stats
from maskmill.dataset.manifest import SPLITS, next_number, shard_name
from maskmill.dataset.schema import Shard
from maskmill.dataset.tfrecord import write_records
from maskmill.labelling.corpus import LabelCounts, LabelledManifest
from maskmill.labelling.labeller import Labeller
from maskmill.outputs.folder import OutputFolder
from maskmill.tagging.export_index import TERMS
from maskmill.tagging.pieces import CHARACTERS_AT_ONCE
from maskmill.terms.term_list import TermList
from pipeline.workers.decontaminating import cut_test_text
from pipeline.workers.models import WorkerModel
from pipeline.workers.part_job import PartJob, Result, WrittenPart
from pipeline.workers.progress import meter
from pipeline.workers.tokenizing import staged_tokenizer


@lru_cache(maxsize=1)
def _labeller(output: OutputFolder, has_terms: bool, teacher: WorkerModel | None) -> Labeller:
    terms = TermList.from_bytes(output.read_worker_file(TERMS), TERMS) if has_terms else None
    return Labeller(staged_tokenizer(output), terms, teacher.recognizer() if teacher else None)


@dataclass(frozen=True)
class Labelling(PartJob):
    teacher: WorkerModel | None
    teacher_types: list[str]
    term_types: list[str]
    reading: CorpusOptions
    decontaminates: bool
    settings: dict[str, Any]  # The command's flags, for the manifest.
    sample: Sample
    labelled: dict[str, Sample]  # Of each file that is read again for a larger sample: what it has already.

    step_name = "Label"
    counts_repeated_ids = True

    def warm_up(self) -> Labeller:
        return _labeller(self.output, bool(self.term_types), self.teacher)

    def _documents(self, task: Task, tally: Tally) -> Iterator[Document]:
        """Yield the documents of the sample that have no labels yet."""
        for byte_range in task:
            labelled = self.labelled.get(byte_range.path)
            # A file and its bad rows are counted only the first time that it is read.
            for document in read_documents([byte_range], self.reading, Tally() if labelled else tally):
                if document in self.sample and not (labelled and document in labelled):
                    yield document

    def _clean_batches(self, task: Task, tally: Tally) -> Iterator[list[Document]]:
        for batch in in_batches(self._documents(task, tally), CHARACTERS_AT_ONCE):
            if self.decontaminates:
                batch = list(cut_test_text(self.output, batch, tally))
            tally.counts["documents"] += len(batch)
            if batch:
                yield batch

    def write_part(self, task: Task, folder: str) -> tuple[list[str], Result]:
        labeller = self.warm_up()
        tally = Tally()
        counts = LabelCounts()
        token_bits = 0
        validation_records: list[bytes] = []

        def train_records() -> Iterator[bytes]:
            nonlocal counts, token_bits
            for batch in self._clean_batches(task, tally):
                with meter.working_on(batch):
                    labelled = labeller.label(batch)
                counts += labelled.counts
                token_bits |= labelled.token_bits
                validation_records.extend(labelled.records["validation"])
                yield from labelled.records["train"]

        train = write_records(folder, "train", train_records())
        validation = write_records(folder, "validation", validation_records)
        shards = {"train": asdict(train), "validation": asdict(validation)}
        return list(shards), {
            "stats": tally.as_stats(),
            "counts": asdict(counts),
            "token_bits": f"{token_bits:x}",
            "crossings": labeller.crossings,
            "paths": [byte_range.path for byte_range in task],
            **shards,
        }

    def _sample_limits(
        self, earlier: LabelledManifest | None, parts: Sequence[WrittenPart]
    ) -> dict[str, int]:
        limits = dict(earlier.sample_limits if earlier else {})
        limits |= {path: self.sample.limit for part in parts for path in part.result["paths"]}
        return {path: limit for path, limit in sorted(limits.items()) if Sample(limit) != Sample()}

    def assemble(self, parts: Sequence[WrittenPart], stats: dict[str, Any]) -> LabelledManifest:
        earlier = self.output.index() if self.output.appends else None
        counts = sum(
            (LabelCounts(**part.result["counts"]) for part in parts),
            earlier.stats if earlier else LabelCounts(),
        )
        if not counts.sentences:
            cause = "Check --input."
            if dropped := stats.get("contaminated_documents"):
                cause = f"{dropped:,} documents are largely the text of --decontaminate. Give other text."
            raise InputError(f"No text is left to label. {cause}")
        splits = {split: list(earlier.splits[split] if earlier else ()) for split in SPLITS}
        first = next_number(splits["train"])
        token_bits = int(earlier.token_bits, 16) if earlier else 0
        copies = []
        for number, part in enumerate(parts, first):
            token_bits |= int(part.result["token_bits"], 16)
            for split in SPLITS:
                name = shard_name(split, number, first + len(parts))
                splits[split].append(replace(Shard(**part.result[split]), path=name))
                copies.append((part, split, name))
        self.stage_copies(copies)
        return LabelledManifest(
            types=sorted({*self.teacher_types, *self.term_types}),
            teacher_types=self.teacher_types,
            term_types=self.term_types,
            tokenizer_sha256=hashlib.sha256(staged_tokenizer(self.output).definition).hexdigest(),
            stats=counts,
            splits=splits,
            token_bits=f"{token_bits:x}",
            settings=self.settings,
            reading_stats=merge_stats([earlier.reading_stats, stats]) if earlier else stats,
            sample_limits=self._sample_limits(earlier, parts),
            crossings=parts[0].result["crossings"],
        )
