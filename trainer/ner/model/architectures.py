"""The encoders that a tagger can have, a file for each."""

from maskmill.base.errors import InputError
from trainer.models.folder import StoredModel
from trainer.ner.model.cnn import CnnTagger
from trainer.ner.model.heads import HEADS
from trainer.ner.model.stored_tagger import read_settings, read_term_list
from trainer.ner.model.tagging_model import TaggingModel
from trainer.ner.model.transformer import TransformerTagger

ARCHITECTURES: dict[str, type[TaggingModel]] = {"transformer": TransformerTagger, "cnn": CnnTagger}


def load_tagger(stored: StoredModel) -> TaggingModel:
    """Returns one of our taggers, or a public token-classification model."""
    settings = read_settings(stored)
    if settings.head not in HEADS or settings.architecture not in ARCHITECTURES:
        raise InputError(
            f"{stored.source} is a {settings.architecture} tagger with a {settings.head} head, which this "
            "maskmill doesn't have. Upgrade maskmill, or restore the model's config.json."
        )
    architecture = ARCHITECTURES[settings.architecture]
    model = architecture(stored.config, stored.tokenizer, settings, read_term_list(stored, settings))
    model.restore(stored)
    return model
