"""What a tagger's model card says about using it, and how transformers is kept from running it wrongly."""

from maskmill.tagging.settings import TaggerSettings
from trainer.ner.model.heads import HEADS

_IN_MASKMILL = """\
```python
from trainer import Tagger

entities = Tagger(MODEL).tag(text)
```
"""

_NOT_IN_TRANSFORMERS = (
    "transformers can't run this maskmill tagger, as it would ignore {ignored}. Open it with maskmill's "
    "trainer.Tagger, or run `maskmill-train export`. For a tagger that runs in transformers, train with "
    "--no-crf."
)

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


def _why_not_in_transformers(settings: TaggerSettings, is_transformer: bool) -> str | None:
    head = HEADS[settings.head]
    parts = {
        f"the {settings.architecture} encoder": not is_transformer,
        head.description: not head.runs_in_transformers,
        "the word features": bool(settings.features),
        "the pooling of subwords": settings.pooling == "mean",
        "the neighbouring sentences": settings.context > 0,
        "the tags inside words": settings.units == "tokens",
    }
    ignored = [part for part, is_used in parts.items() if is_used]
    return _NOT_IN_TRANSFORMERS.format(ignored=" and ".join(ignored)) if ignored else None


def refusal_in_transformers(settings: TaggerSettings, is_transformer: bool) -> dict[str, str]:
    """Returns entries for config.json on which transformers fails, if it would run this tagger wrongly.

    It has no key for a message, but quotes a bad name of a weights file, or else a bad kind of attention.
    """
    reason = _why_not_in_transformers(settings, is_transformer)
    return {"transformers_weights": reason, "attn_implementation": reason} if reason else {}


def usage_notes(settings: TaggerSettings, is_transformer: bool, is_wordpiece: bool) -> str:
    """Returns Markdown that shows how to run a tagger, and says whether transformers can."""
    if reason := _why_not_in_transformers(settings, is_transformer):
        return f"{_IN_MASKMILL}\n{reason}\n"
    return f"{_IN_MASKMILL}\n{_IN_TRANSFORMERS}" + ("" if is_wordpiece else f"\n{_NEEDS_SPACES}")
