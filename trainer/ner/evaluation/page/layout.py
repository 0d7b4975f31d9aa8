"""The page's sections: what to fix first, the scores, and each mistake in its sentence."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.passage import Passage
from maskmill.annotations.tags import Span
from trainer.ner.evaluation.leaks import Leak
from trainer.ner.evaluation.mistakes import KINDS, Mistake, find_mistakes
from trainer.ner.evaluation.outcomes import Outcome, find_overlaps
from trainer.ner.evaluation.page.chart import precision_recall_chart
from trainer.ner.evaluation.page.excerpts import Excerpt, as_html
from trainer.ner.evaluation.page.leaks import leak_list
from trainer.ner.evaluation.page.style import style_sheet
from trainer.ner.evaluation.summary import (
    COLUMNS,
    LEAK_COLUMNS,
    conclusions,
    format_f1,
    leak_conclusions,
    leak_rows,
    table_rows,
)
from trainer.ner.evaluation.threshold import OperatingPoint
from trainer.types import Scores

_MOST_MISTAKES = 5000
_MOST_COMMON_MISTAKES = 15
_MOST_CONFUSIONS = 8
_LONGEST_MENTION = 80  # Characters, in the table of the commonest mistakes.


class _Located(NamedTuple):
    """A mistake with the index of its passage."""

    passage_index: int
    mistake: Mistake


def _table(css_class: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Returns a table of cells that are already HTML."""
    lines = ["".join(f"<th>{name}</th>" for name in header)]
    lines += ["".join(f"<td>{cell}</td>" for cell in row) for row in rows]
    body = "".join(f"<tr>{line}</tr>\n" for line in lines)
    return f'<div class="scroll"><table class="{css_class}">{body}</table></div>'


def _mention(text: str, span: Span) -> str:
    end = min(span.end, span.start + _LONGEST_MENTION)
    shown = " ".join(text[span.start : end].split()) + ("…" if end < span.end else "")
    return f"<bdi>{as_html(shown)}</bdi><small>{as_html(span.type)}</small>"


def _commonest_mistakes(passages: Sequence[Passage], mistakes: Sequence[_Located]) -> str:
    counts = Counter[tuple[str, str, str]]()
    for passage_index, mistake in mistakes:
        text = passages[passage_index].text
        labelled = " ".join(_mention(text, span) for span in mistake.gold[:3])
        predicted = "" if mistake.kind == "missed" else _mention(text, mistake.span)
        counts[KINDS[mistake.kind], labelled, predicted] += 1
    rows = [(f"{count:,}", *cells) for cells, count in counts.most_common(_MOST_COMMON_MISTAKES)]
    return _table("counts", ("times", "mistake", "labelled", "predicted"), rows) if rows else "<p>None.</p>"


def _confusions(mistakes: Sequence[_Located]) -> str:
    counts = Counter(
        (as_html(mistake.gold[0].type), as_html(mistake.span.type))
        for _, mistake in mistakes
        if mistake.kind == "wrong_type"
    )
    rows = [(f"{count:,}", *types) for types, count in counts.most_common(_MOST_CONFUSIONS)]
    return _table("counts", ("times", "labelled", "predicted"), rows) if rows else "<p>None.</p>"


def _chart(scores: Scores, curve: Sequence[OperatingPoint], min_score: float) -> str:
    """Marks the threshold that --precision found, or else the one that the scores were taken at."""
    if not curve:
        return "<p>The tagger found no entities.</p>"
    if threshold := scores.get("threshold"):
        marked = OperatingPoint(**threshold)
    else:
        marked = OperatingPoint(min_score, scores["precision"], scores["recall"], precision_at_least=0)
    return (
        f'{precision_recall_chart(curve, marked)}<p class="note">The dot is the threshold --min-score '
        f"{marked.min_score:g}: precision {marked.precision:.2f}, recall {marked.recall:.2f}.</p>"
    )


def _types_of(mistake: Mistake) -> set[str]:
    return {span.type for span in [mistake.span, *mistake.gold]}


def _filters(mistakes: Sequence[_Located], type_classes: dict[str, str]) -> str:
    kind_counts = Counter(mistake.kind for _, mistake in mistakes)
    type_counts = Counter(name for _, mistake in mistakes for name in _types_of(mistake))
    kinds = [
        f'<label><input type="checkbox" id="{kind}" checked> {name} ({kind_counts[kind]:,})</label>'
        for kind, name in KINDS.items()
    ]
    types = ['<label><input type="radio" name="type" checked> all types</label>']
    types += [
        f'<label><input type="radio" name="type" id="{css_class}"> {as_html(name)} '
        f"({type_counts[name]:,})</label>"
        for name, css_class in type_classes.items()
    ]
    return (
        f'<fieldset aria-label="Kinds of mistake">{" ".join(kinds)}</fieldset>\n'
        f'<fieldset aria-label="Entity types">{" ".join(types)}</fieldset>'
    )


def _articles(
    passage: Passage, outcome: Outcome, mistakes: Sequence[Mistake], type_classes: dict[str, str]
) -> Iterator[str]:
    """Yields an `article` for each mistake of one passage, with all the entities of its sentence."""
    excerpts = [Excerpt(passage.text, mistake.span) for mistake in mistakes]
    gold_in = find_overlaps((excerpt.span for excerpt in excerpts), passage.spans)
    predicted_in = find_overlaps((excerpt.span for excerpt in excerpts), outcome.predicted)
    for mistake, excerpt in zip(mistakes, excerpts, strict=True):
        labelled = excerpt.marked(gold_in.get(excerpt.span, []), mistake.gold)
        predicted = excerpt.marked(predicted_in.get(excerpt.span, []), [mistake.span])
        classes = " ".join([mistake.kind, *sorted(type_classes[name] for name in _types_of(mistake))])
        yield f"""<article class="{classes}"><b>{KINDS[mistake.kind]}</b>
<span class="note">confidence {mistake.confidence:.2f} · {as_html(passage.place)}</span>
<dl><dt>labelled</dt><dd dir="auto">{labelled}</dd>
<dt>predicted</dt><dd dir="auto" class="predicted">{predicted}</dd></dl></article>"""


def _mistake_list(
    passages: Sequence[Passage],
    outcomes: Sequence[Outcome],
    shown: Sequence[_Located],
    type_classes: dict[str, str],
) -> str:
    """Returns the articles in the order of `shown`. Each passage is swept once, however many it has."""
    by_passage = defaultdict(list)
    for passage_index, mistake in shown:
        by_passage[passage_index].append(mistake)
    articles = {
        index: _articles(passages[index], outcomes[index], mistakes, type_classes)
        for index, mistakes in by_passage.items()
    }
    return "\n".join(next(articles[passage_index]) for passage_index, _ in shown)


def _redaction(redaction: Scores, leaks: Sequence[Leak]) -> str:
    rows = [[as_html(cell) for cell in row] for row in leak_rows(redaction)]
    return f"""<h2>What redaction leaks</h2>{_table("scores", LEAK_COLUMNS, rows)}
<p class="note">{" ".join(leak_conclusions(redaction))}</p>
{leak_list(leaks)}
"""


def mistakes_page(
    model: str,
    data: AnnotatedFile,
    outcomes: Sequence[Outcome],
    scores: Scores,
    curve: Sequence[OperatingPoint],
    min_score: float,
    leaks: Sequence[Leak] = (),
) -> str:
    """Returns the whole page. All spans of `data` are drawn, including those that `outcomes` don't score."""
    mistakes = [
        _Located(index, mistake)
        for index, outcome in enumerate(outcomes)
        for mistake in find_mistakes(outcome)
    ]
    shown = sorted(mistakes, key=lambda located: -located.mistake.confidence)[:_MOST_MISTAKES]
    limit = f" Only the first {len(shown):,} are listed." if len(shown) < len(mistakes) else ""
    type_classes = {name: f"type{number}" for number, name in enumerate(scores["types"])}
    score_rows = [[as_html(cell) for cell in row] for row in table_rows(scores)]
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Mistakes on {as_html(data.path)}</title><style>{style_sheet(len(type_classes))}</style></head>
<body><h1>Mistakes: {len(mistakes):,}</h1>
<p class="note">{as_html(model)} on {as_html(data.path)}. F1 is {format_f1(scores)}.</p>
<div class="overview">
<section><h2>The commonest mistakes</h2>{_commonest_mistakes(data.passages, mistakes)}</section>
<section><h2>Confusions between types</h2>{_confusions(mistakes)}
<h2>Precision against recall</h2>{_chart(scores, curve, min_score)}</section>
</div>
<h2>Scores</h2>{_table("scores", COLUMNS, score_rows)}
<p class="note">{" ".join(conclusions(scores))}</p>
{_redaction(scores["redaction"], leaks) if "redaction" in scores else ""}<h2>Each mistake</h2>
<p>The most confident come first. Check their labels too: a tagger that is sure is sometimes right.{limit}</p>
{_filters(shown, type_classes)}
{_mistake_list(data.passages, outcomes, shown, type_classes)}
</body></html>
"""
