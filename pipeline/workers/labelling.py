"""The work of `maskmill-data label`: shards of labelled sentences for each task, and then the manifest."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from itertools import compress
from typing import Any

from maskmill.base.errors import InputError
from maskmill.base.staging import Staging
from maskmill.corpus.document import Document, in_batches
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import Task
from maskmill.corpus.reading import read_documents
from maskmill.corpus.tally import Tally, merge_stats
from maskmill.dataset.manifest import SPLITS, shard_name
from maskmill.dataset.schema import Shard
from maskmill.dataset.tfrecord import write_records
from maskmill.labelling.corpus import LabelCounts, LabelledManifest
from maskmill.labelling.labeller import Labeller
from maskmill.tagging.export import TERMS
from maskmill.tagging.predictor import CHARACTERS_AT_ONCE
from maskmill.terms.term_list import TermList
from pipeline.workers.decontaminating import staged_runs
from pipeline.workers.models import WorkerModel
from pipeline.workers.part_job import PartJob, Result
from pipeline.workers.tokenizing import staged_tokenizer


@lru_cache(maxsize=1)
def _labeller(staging: Staging, has_terms: bool, teacher: WorkerModel | None) -> Labeller:
    terms = TermList.from_bytes(staging.read_worker_file(TERMS), TERMS) if has_terms else None
    return Labeller(staged_tokenizer(staging), terms, teacher.recognizer().predictor if teacher else None)


@dataclass(frozen=True)
class Labelling(PartJob):
    teacher: WorkerModel | None
    teacher_types: list[str]
    term_types: list[str]
    reading: CorpusOptions
    decontaminates: bool
    settings: dict[str, Any]  # The command's flags, for the manifest.

    step_name = "Label"

    def warm_up(self) -> Labeller:
        return _labeller(self.staging, bool(self.term_types), self.teacher)

    def _clean_batches(self, task: Task, tally: Tally) -> Iterator[list[Document]]:
        for batch in in_batches(read_documents(task, self.reading, tally), CHARACTERS_AT_ONCE):
            if self.decontaminates:
                is_contaminated = staged_runs(self.staging).found_in(batch)
                tally.counts["contaminated_documents"] += int(is_contaminated.sum())
                batch = list(compress(batch, ~is_contaminated))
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
            **shards,
        }

    def make_index(self, results: Sequence[Result]) -> tuple[LabelledManifest, list[dict[str, str]]]:
        reading_stats = merge_stats(result["stats"] for result in results)
        counts = sum((LabelCounts(**result["counts"]) for result in results), LabelCounts())
        if not counts.sentences:
            raise InputError("No text is left to label. Check --input, and --decontaminate if it is given.")
        splits: dict[str, list[Shard]] = {split: [] for split in SPLITS}
        published_names = []
        token_bits = 0
        for number, result in enumerate(results):
            token_bits |= int(result["token_bits"], 16)
            names = {split: shard_name(split, number, len(results)) for split in SPLITS}
            for split, name in names.items():
                splits[split].append(replace(Shard(**result[split]), path=name))
            published_names.append(names)
        manifest = LabelledManifest(
            types=sorted({*self.teacher_types, *self.term_types}),
            teacher_types=self.teacher_types,
            term_types=self.term_types,
            tokenizer_sha256=hashlib.sha256(staged_tokenizer(self.staging).definition).hexdigest(),
            stats=counts,
            splits=splits,
            token_bits=f"{token_bits:x}",
            settings=self.settings,
            reading_stats=reading_stats,
        )
        return manifest, published_names
