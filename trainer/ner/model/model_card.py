"""What a tagger's model card says about using it."""

from maskmill.tagging.settings import TaggerSettings
from trainer.ner.model.heads import HEADS

_IN_MASKMILL = """\
```python
from trainer import Tagger

entities = Tagger(MODEL).tag(text)
```
"""

_NOT_IN_TRANSFORMERS = """\
**Don't run this tagger with transformers.** It loads the weights, but ignores {ignored}, and so it finds far
fewer of the entities, without a warning. For a tagger that works there, train with `--no-crf`.
"""

_IN_TRANSFORMERS = """\
It also works in transformers, one sentence at a time, with this aggregation and no other:

```python
from transformers import pipeline

tagger = pipeline("token-classification", MODEL, aggregation_strategy="first")
entities = tagger(sentence)
```
"""

_NEEDS_SPACES = (
    "This tokenizer was shown a space before every word and punctuation mark, so add those first.\n"
)


def usage_notes(settings: TaggerSettings, is_wordpiece: bool) -> str:
    """Returns Markdown that shows how to run a tagger, and says whether transformers can."""
    head = HEADS[settings.head]
    parts = {
        head.description: not head.runs_in_transformers,
        "the word features": bool(settings.features),
        "the pooling of subwords": settings.pooling == "mean",
        "the neighbouring sentences": settings.context > 0,
        "the tags inside words": settings.units == "tokens",
    }
    if ignored := [part for part, is_used in parts.items() if is_used]:
        return f"{_IN_MASKMILL}\n{_NOT_IN_TRANSFORMERS.format(ignored=' and '.join(ignored))}"
    return f"{_IN_MASKMILL}\n{_IN_TRANSFORMERS}" + ("" if is_wordpiece else f"\n{_NEEDS_SPACES}")
