"""What `inspect` shows of a labelled corpus."""

import json
from collections import Counter
from dataclasses import asdict
from itertools import islice

from maskmill.base.terminal import printable_line
from maskmill.labelling.corpus import LabelledCorpus, LabelledManifest
from maskmill.labelling.records import decode_passages
from pipeline.report.summary import Facts, as_lines


def corpus_facts(manifest: LabelledManifest) -> Facts:
    stats = manifest.stats
    facts = [("text", f"{stats.documents:,} documents, {stats.sentences:,} sentences, {stats.words:,} words")]
    cuts = Counter(manifest.reading_stats)
    if manifest.settings.get("decontaminate"):
        whole = f"{cuts['contaminated_documents']:,} whole documents"
        parts = f"parts of {cuts['trimmed_documents']:,}"
        words = f" ({cuts['contaminated_words']:,} words)" if cuts["contaminated_words"] else ""
        facts.append(("dropped", f"{whole} and {parts}{words}, as they share text with the test files"))
    facts.append(("entities", f"{stats.entities:,}, model-labelled"))
    if manifest.teacher_types:
        facts.append(("teacher", ", ".join(manifest.teacher_types)))
    if manifest.term_types:
        facts.append(("terms", f"{stats.term_matches:,} matches of {', '.join(manifest.term_types)}"))
    return facts


def describe(corpus: LabelledCorpus, example_count: int, as_json: bool) -> str:
    """Returns the corpus's counts, and its first sentences with their entities."""
    manifest = corpus.manifest
    passages = decode_passages(list(islice(corpus.records("train"), example_count)), manifest)
    if as_json:
        examples = [
            {"text": each.text, "spans": [span._asdict() for span in each.spans]} for each in passages
        ]
        facts = {"labels": "model-labelled", "types": manifest.types, **asdict(manifest.stats)}
        return json.dumps(facts | {"examples": examples}, indent=2)
    lines = [as_lines(corpus_facts(manifest))]
    for passage in passages:
        lines += ["", printable_line(passage.text)]
        lines += [
            printable_line(f"  {type}: {passage.text[start:end]}") for type, start, end in passage.spans
        ]
    return "\n".join(lines)
