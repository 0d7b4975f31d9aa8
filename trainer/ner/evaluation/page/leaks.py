"""The page's section on redaction: each span that would leak, in its sentence."""

from collections.abc import Sequence

from trainer.ner.evaluation.leaks import Leak
from trainer.ner.evaluation.page.excerpts import Excerpt, as_html

_MOST_LEAKS = 2000


def _article(leak: Leak) -> str:
    excerpt = Excerpt(leak.passage.text, leak.span)
    masks = [mask for mask in leak.masks if mask.start < excerpt.span.end and mask.end > excerpt.span.start]
    return f"""<article><b>leak</b> <span class="note">{as_html(leak.passage.place)}</span>
<dl><dt>labelled</dt><dd dir="auto" class="predicted">{excerpt.marked([leak.span], [leak.span])}</dd>
<dt>masked</dt><dd dir="auto">{excerpt.marked(masks, masks)}</dd></dl></article>"""


def leak_list(leaks: Sequence[Leak]) -> str:
    """Returns an `article` for each leak, type by type."""
    shown = sorted(leaks[:_MOST_LEAKS], key=lambda leak: leak.span.type)
    limit = f"<p>Only the first {len(shown):,} are listed.</p>" if len(shown) < len(leaks) else ""
    return limit + "\n".join(map(_article, shown))
