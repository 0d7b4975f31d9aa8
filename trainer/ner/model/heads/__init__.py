"""The heads that turn an encoder's hidden states into entities, a file for each."""

from trainer.ner.model.heads.base import Head
from trainer.ner.model.heads.crf import CrfHead
from trainer.ner.model.heads.softmax import SoftmaxHead
from trainer.ner.model.heads.span import SpanHead

HEADS: dict[str, type[Head]] = {"softmax": SoftmaxHead, "crf": CrfHead, "span": SpanHead}
