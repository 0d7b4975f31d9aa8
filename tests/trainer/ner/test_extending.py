"""A head or a kind of source is one class and one line, even from outside the package."""

from dataclasses import dataclass

import maskmill
import trainer
from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.passage import Passage
from maskmill.annotations.tags import Span
from trainer.ner.data import sources, tokenized_files
from trainer.ner.data.sources.annotated import AnnotatedSource
from trainer.ner.model.heads import HEADS
from trainer.ner.model.heads.softmax import SoftmaxHead


class SmoothedHead(SoftmaxHead):
    """Label smoothing, so that no score comes near 1."""

    def targets(self, supervision):
        (probabilities,) = super().targets(supervision).values()
        return {"tag_probabilities": 0.7 * probabilities + 0.3 / probabilities.shape[1]}


@dataclass(frozen=True)
class Templates(AnnotatedSource):
    """`template:WORD` stands for sentences in which that word is an entity."""

    @classmethod
    def read(cls, path, is_partial, options):
        if not path.startswith("template:"):
            return None
        word = path.removeprefix("template:")
        passages = [Passage.of_words([f"w{n}", word, "w9"], [Span("THING", 1, 2)]) for n in range(10, 90)]
        return cls.of(AnnotatedFile(path, "made up", [passages], {}))


def test_a_new_head_learns_from_a_new_kind_of_source_which_is_tokenized_once(micro, tmp_path, monkeypatch):
    monkeypatch.setitem(HEADS, "smoothed", SmoothedHead)
    monkeypatch.setattr(sources, "SOURCE_KINDS", [Templates, *sources.SOURCE_KINDS])
    calls = []
    tokenize = tokenized_files.tokenize
    monkeypatch.setattr(tokenized_files, "tokenize", lambda *given: calls.append(given) or tokenize(*given))

    settings = {"head": "smoothed", "epochs": 10, "batch_size": 8, "learning_rate": 0.01, "token_dropout": 0}
    assert trainer.train_tagger("template:w2", micro, tmp_path / "run", **settings)["f1"] == 1
    assert len(calls) == 1

    trainer.export(tmp_path / "run", tmp_path / "export")
    (entity,) = maskmill.Tagger(tmp_path / "export").tag("w20 w2 w9")
    assert (entity.type, entity.text) == ("THING", "w2")
