import numpy as np

from maskmill.tokenizer.files import load_tokenizer
from tests import toy
from trainer.models.folder import read_model
from trainer.pretraining.growth import extends, grown
from trainer.pretraining.model import PretrainingModel


def test_new_pieces_start_from_those_that_they_replace(micro, vocab, tmp_path):
    (tmp_path / "vocab.txt").write_text(vocab.read_text() + "w12ab\n##cd\n")
    stored, longer = read_model(str(micro)), load_tokenizer(str(tmp_path / "vocab.txt"))
    assert extends(longer, stored.tokenizer) and not extends(stored.tokenizer, longer)
    old, new = (
        PretrainingModel.load(s).encoder.embeddings.words.weight.numpy()
        for s in (stored, grown(stored, longer))
    )
    assert (new[:-2] == old).all()
    np.testing.assert_allclose(new[-2], old[toy.ids_of("w12ab")].mean(0), atol=1e-6)
    np.testing.assert_allclose(new[-1], old[[toy.ID["##c"], toy.ID["##d"]]].mean(0), atol=1e-6)
