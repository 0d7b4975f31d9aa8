"""The work of `maskmill-data redact`: a piece of output for each range of a file, and then whole files."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

from maskmill.annotators.patterns.annotator import Patterns
from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.corpus.input_file import InputFile
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import Task
from maskmill.corpus.problems import BadRow
from maskmill.corpus.ranges import Range, owned_bytes
from maskmill.corpus.reading import open_unchanged
from maskmill.corpus.tally import KEPT_EXAMPLES, Problem, Tally
from maskmill.outputs.spec import Fingerprint, OutputSpec
from maskmill.outputs.summary import Summary
from maskmill.redaction.files.base import Rewriter
from maskmill.redaction.files.formats import compressed_like, find_rewriter
from maskmill.redaction.files.parquet import join_parquet
from maskmill.redaction.files.paths import OutputNames
from maskmill.redaction.files.rows import Policy, Report, RowRedactor
from maskmill.redaction.masking import Masker
from maskmill.redaction.options import RedactOptions
from maskmill.redaction.replacing import replacers
from pipeline.workers.models import WorkerModel
from pipeline.workers.part_job import PartJob, Result, WrittenPart

# The index is hidden, so that the folder can stand in for the input. No other file may lie among the output,
# where it would pass for redacted.
SUMMARY = ".redaction.json"
_KIND = "redacted corpus"
REDACTED_CORPUS = OutputSpec(f"a {_KIND}", SUMMARY, partial(Summary.from_json, _KIND), ".*", ".*")


@dataclass(frozen=True)
class Redacting(PartJob):
    model: WorkerModel | None
    patterns: Patterns
    options: RedactOptions  # With the key's path. The key itself is in no graph that a runner stores.
    kept_fields: tuple[str, ...]
    reading: CorpusOptions
    names: OutputNames

    step_name = "Redact"

    def warm_up(self) -> Policy:
        return _policy(self.model, self.patterns, self.options, self.kept_fields, self.output.build_id)

    def _rewrite(self, file: InputFile, byte_range: Range, path: str, tally: Tally) -> dict[str, Any] | None:
        """Write a range's piece of output to `path`. Returns what `assemble` needs, if it wrote one."""
        name = self.names.of(file.path)
        is_first_range = byte_range.start == 0

        def on_bad_row(bad: BadRow, counter: str = "skipped_rows") -> None:
            problem = Problem(file.path, file.start if has_boundary else 0, BadRow(bad.line, bad.reason))
            if self.reading.on_error == "fail":
                raise problem.as_error() from None
            tally.counts.update(["skipped", counter])
            if len(tally.problems) < KEPT_EXAMPLES:
                tally.problems.append(problem)

        has_boundary = False
        try:
            layout = byte_range.layout or find_rewriter(file, self.reading)
            rewriter = layout.reader
            assert isinstance(rewriter, Rewriter)
            has_boundary = bool(rewriter.boundary)
            if not (owned := owned_bytes(file.stored, byte_range, layout)):
                return None
            file.start, file.end = owned
            file.is_verbatim = True
            name = rewriter.output_name(name, file)
            redactor = RowRedactor(self.warm_up(), name, on_bad_row)
            with storage.create(path) as piece, compressed_like(file, piece) as output:
                rewriter.rewrite(file, name, redactor, output)
        except BadRow as bad:
            if is_first_range or file.start:  # A file that can't be opened at all counts once.
                on_bad_row(bad, "skipped_files")
            return None
        tally.layouts[layout.description] += is_first_range
        tally.counts["documents"] += redactor.report.documents
        return {"name": name, "is_parquet": rewriter.has_row_groups, "report": vars(redactor.report)}

    def write_part(self, task: Task, folder: str) -> tuple[list[str], Result]:
        tally = Tally()
        report = Report()
        pieces = {}
        for number, byte_range in enumerate(task):
            path = storage.join(folder, str(number))
            if byte_range.size:
                with open_unchanged(byte_range, self.reading.encoding) as file:
                    piece = self._rewrite(file, byte_range, path, tally)
            else:
                storage.write_bytes(path, b"")
                piece = {"name": self.names.of(byte_range.path), "report": {}}
            if piece:
                report.add(Report(**piece.pop("report")))
                pieces[str(number)] = piece | {"start": byte_range.start}
        stats = tally.as_stats()
        stats["skipped_examples"] = [
            {"path": self.names.of(example["path"]), "line": example["line"], "reason": example["reason"]}
            for example in stats["skipped_examples"]
        ]
        return list(pieces), {"stats": stats, "report": vars(report), "pieces": pieces}

    def _join(self, name: str, sources: Sequence[str], is_parquet: bool) -> Fingerprint:
        with storage.create(self.output.staged(name)) as output:
            if is_parquet:
                join_parquet(sources, output)
            else:
                for source in sources:
                    with storage.open_file(source) as piece:
                        shutil.copyfileobj(piece, output, 1 << 20)
        return Fingerprint.of(self.output.staged(name))

    def assemble(self, parts: Sequence[WrittenPart], stats: dict[str, Any]) -> Summary:
        report = Report()
        by_name = defaultdict(list)  # A file's ranges come in order.
        for part in parts:
            report.add(Report(**part.result["report"]))
            for number, piece in part.result["pieces"].items():
                by_name[piece["name"]].append((part, number, piece))

        written = {}
        copies = []
        for name, pieces in by_name.items():
            if max(Counter(piece["start"] for _, _, piece in pieces).values()) > 1:
                raise InputError(f"Two input files would both be written to {name}. Rename one of them.")
            part, number, piece = pieces[0]
            if len(pieces) == 1:
                copies.append((part, number, name))
            else:
                sources = [storage.join(part.folder, number) for part, number, _ in pieces]
                written[name] = self._join(name, sources, piece["is_parquet"])
        written |= self.stage_copies(copies)
        content = {
            "documents": report.documents,
            "replaced": dict(sorted(report.replaced.items())),
            "fields": dict(sorted(report.fields.items())),
            "renamed_files": len(self.names.masked),
            "telling_file_names": report.telling_names,
            "stats": stats,
        }
        return Summary(_KIND, dict(sorted(written.items())), content)


@lru_cache(maxsize=1)
def _policy(
    model: WorkerModel | None,
    patterns: Patterns,
    options: RedactOptions,
    kept_fields: tuple[str, ...],
    job: str,
) -> Policy:
    """Returns the policy, which is made once for each job in a process."""
    masker = Masker(model.recognizer() if model else None, patterns, options.types, options.renaming)
    return Policy(masker, options.min_probability, replacers(options), kept_fields)
