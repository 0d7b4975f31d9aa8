import json
import shutil

import pytest

from pipeline.tokenizer.files import load_tokenizer
from tests import toy


@pytest.fixture(scope="session")
def dataset(tmp_path_factory, vocab):
    """About a hundred training rows of 16 tokens, in more shards than are read at once."""
    folder = tmp_path_factory.mktemp("dataset")
    source = toy.write_jsonl(folder / "text", toy.documents(70, lengths=(2, 35)))
    return toy.build_directly(
        source, folder / "data", vocab, sequence_length=16, shards=6, validation_fraction=0.2
    )


@pytest.fixture(scope="session")
def micro(tmp_path_factory, vocab):
    """A random model that compiles quickly."""
    from trainer.bert.config import BertConfig
    from trainer.bert.folder import StoredModel, write_model
    from trainer.pretrain.run import load_model

    folder, tokenizer = tmp_path_factory.mktemp("micro"), load_tokenizer(str(vocab))
    config = BertConfig(len(toy.PIECES), 16, 1, 2, 32, max_position_embeddings=32, initializer_range=0.2)
    write_model(
        str(folder), config, tokenizer, load_model(StoredModel("new", config, tokenizer)).named_weights(), {}
    )
    return folder


@pytest.fixture
def changed_copy(tmp_path):
    """Copies a folder, and changes entries of a JSON file in it."""

    def copy(folder, name, **changes):
        target = shutil.copytree(folder, tmp_path / "changed", dirs_exist_ok=True)
        (target / name).write_text(json.dumps(json.loads((target / name).read_text()) | changes))
        return target

    return copy
