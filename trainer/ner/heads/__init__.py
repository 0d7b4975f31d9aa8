"""The heads that turn an encoder's hidden states into entities, a file for each."""

from maskmill.ner.settings import HeadKind
from trainer.ner.heads.base import Head
from trainer.ner.heads.crf import CrfHead
from trainer.ner.heads.softmax import SoftmaxHead
from trainer.ner.heads.span import SpanHead

HEADS: dict[HeadKind, type[Head]] = {"softmax": SoftmaxHead, "crf": CrfHead, "span": SpanHead}
