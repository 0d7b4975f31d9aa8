"""Tokenizers from folders as people have them."""

import json

import pytest

from maskmill.tokenizer.definitions import BERT_SPECIAL_TOKENS, added_token, bert_definition
from maskmill.tokenizer.files import load_tokenizer
from maskmill.tokenizer.saving import tokenizer_files
from pipeline import InputError

PIECES = [*BERT_SPECIAL_TOKENS, "we", "We", "saw", "q", "##u", "##x", "."]
VOCAB = {"vocab.txt": "\n".join(PIECES)}


@pytest.fixture
def load(tmp_path):
    def write_and_load(files, name=""):
        for file, content in files.items():
            text = content if isinstance(content, str | bytes) else json.dumps(content)
            (tmp_path / file).write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_tokenizer(str(tmp_path / name))

    return write_and_load


def pieces(tokenizer, text):
    return [tokenizer.pieces[number] for number in tokenizer.encode([text])[0]]


@pytest.mark.parametrize("name", ["", "vocab.txt"])
def test_added_tokens_beside_a_vocabulary(load, name):
    files = {"added_tokens.json": {"qux": len(PIECES)}, "tokenizer_config.json": {"do_lower_case": True}}
    assert pieces(load(VOCAB | files, name), "We saw QUX.") == ["we", "saw", "qux", "."]


@pytest.mark.parametrize("words", [["Ελλάδα", "ήλιος"], ["Київ", "сонце"], ["Éire", "ceol"]])
def test_capitals_of_any_script_show_that_a_vocabulary_is_cased(load, words):
    assert pieces(load({"vocab.txt": "\n".join([*BERT_SPECIAL_TOKENS, *words])}), " ".join(words)) == words


@pytest.mark.parametrize("files", [{}, {"config.json": {"model_type": "bert"}}])
def test_a_few_stray_capitals_do_not_make_a_vocabulary_cased(load, files, caplog):
    vocabulary = [*BERT_SPECIAL_TOKENS, "gene", "Δ", *(f"word{number}" for number in range(500))]
    assert pieces(load({"vocab.txt": "\n".join(vocabulary)} | files), "GENE") == ["gene"]
    assert not caplog.text


def test_a_few_capitals_among_words_of_a_script_with_no_case_do(load):
    vocabulary = [*BERT_SPECIAL_TOKENS, "Gene", "gene", *(f"말{number}" for number in range(500))]
    assert pieces(load({"vocab.txt": "\n".join(vocabulary)}), "Gene") == ["Gene"]


def test_a_capital_with_no_small_form_shows_nothing(load):
    assert pieces(load({"vocab.txt": "\n".join([*BERT_SPECIAL_TOKENS, "ℝ", "we"])}), "We") == ["we"]


@pytest.mark.parametrize("named", [{"tokenizer_class": "BertTokenizer"}, {}])
@pytest.mark.parametrize("lower", [True, False])
def test_the_config_decides_the_case(load, named, lower):
    config = {"tokenizer_config.json": named | {"do_lower_case": lower}}
    tokenizer = load({"tokenizer.json": bert_definition(PIECES, not lower)} | config)
    assert pieces(tokenizer, "We") == ["we" if lower else "We"]
    assert pieces(load(tokenizer_files(tokenizer)), "We") == pieces(tokenizer, "We")


@pytest.mark.parametrize(
    ("config", "expected"), [({}, "We"), ({"tokenizer_config.json": {"max_len": 9}}, "we")]
)
def test_a_cased_vocabulary_whose_config_is_silent_is_remarked(load, caplog, config, expected):
    assert pieces(load(VOCAB | config | {"config.json": {"model_type": "bert"}}), "We") == [expected]
    assert "looks cased" in caplog.text


def test_a_saved_model_and_a_named_file_are_used_as_they_stand(load):
    definition = json.loads(bert_definition(PIECES, True)) | {"pre_tokenizer": {"type": "WhitespaceSplit"}}
    files = {"tokenizer.json": definition, "tokenizer_config.json": {"tokenizer_class": "BertTokenizer"}}
    assert pieces(load(files), "saw.") == ["saw", "."]
    assert pieces(load(files, "tokenizer.json"), "saw.") == ["[UNK]"]
    assert pieces(load({"config.json": {"model_type": "bert", "maskmill_format_version": 1}}), "saw.") == [
        "[UNK]"
    ]


def test_a_definition_that_needs_no_change_is_kept_byte_for_byte(load):
    content = json.dumps(json.loads(bert_definition(PIECES, True)), indent=3).encode()
    assert (
        load({"tokenizer.json": content, "config.json": {"model_type": "distilbert"}}).definition == content
    )


def test_a_vocabulary_with_merges(load):
    vocab = {
        piece: n for n, piece in enumerate(["<s>", "<pad>", "</s>", "<unk>", *"Ġab", "ab", "Ġab", "<mask>"])
    }
    tokenizer = load({"vocab.json": vocab, "merges.txt": "#version: 0.2\r\na b\r\nĠ ab\r\n"})
    assert pieces(tokenizer, "ab ab ba") == ["ab", "Ġab", "Ġ", "b", "a"] and tokenizer.special.mask == 9


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            VOCAB | {"tokenizer_config.json": {"tokenizer_class": "BertJapaneseTokenizer"}},
            "BertJapaneseTokenizer",
        ),
        (
            {"bpe.codes": "", "tokenizer_config.json": {"tokenizer_class": "PhobertTokenizer"}},
            "PhobertTokenizer",
        ),
        (
            VOCAB | {"config.json": {"model_type": "bert", "tokenizer_class": "KoBertTokenizer"}},
            "KoBertTokenizer",
        ),
        (VOCAB | {"config.json": {"model_type": "roformer"}}, "roformer"),
        (
            VOCAB | {"tokenizer_config.json": {"tokenizer_class": "BertTokenizer", "auto_map": {}}},
            "its own code",
        ),
        (
            VOCAB | {"tokenizer_config.json": {"tokenizer_class": "RobertaTokenizer"}},
            "WordPiece.*RobertaTokenizer",
        ),
        (VOCAB | {"special_tokens_map.json": {"mask_token": {"content": "q"}}}, "mask_token.* is q"),
        ({"sentencepiece.bpe.model": "x", "config.json": {"model_type": "camembert"}}, "save_pretrained"),
        (VOCAB | {"tokenizer_config.json": {"added_tokens_decoder": {"x": {"content": "a"}}}}, "malformed"),
        (VOCAB | {"tokenizer_config.json": {"tokenizer_class": 5}}, "malformed"),
        (VOCAB | {"tokenizer_config.json": {"do_lower_case": "no"}}, "can't read"),
        (VOCAB | {"added_tokens.json": "[1"}, "added_tokens.json.*not valid JSON"),
        ({"tokenizer.json": {"model": 1}}, "malformed|can't read"),
        ({"vocab.txt": b"caf\xe9"}, "not UTF-8"),
    ],
)
def test_what_cannot_be_reproduced_is_refused_by_name(load, files, message):
    with pytest.raises(InputError, match=message):
        load(files)


def test_mmberts_special_tokens_are_those_that_frame_its_texts(tmp_path):
    pieces = ["<pad>", "<eos>", "<bos>", "<unk>", "<mask>", "<s>", "</s>", "▁", "a"]
    definition = {
        "version": "1.0",
        "added_tokens": [added_token(id, piece, special=id < 5) for id, piece in enumerate(pieces[:7])],
        "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True},
        "post_processor": {"type": "BertProcessing", "cls": ["<bos>", 2], "sep": ["<eos>", 1]},
        "model": {"type": "BPE", "vocab": {piece: id for id, piece in enumerate(pieces)}, "merges": []},
    }
    (tmp_path / "tokenizer.json").write_text(json.dumps(definition))
    (tmp_path / "config.json").write_text('{"model_type": "modernbert"}')
    (tmp_path / "tokenizer_config.json").write_text('{"cls_token": "<bos>", "sep_token": "<eos>"}')
    for source in (tmp_path, tmp_path / "tokenizer.json"):
        special = load_tokenizer(str(source)).special
        assert (special.cls, special.sep, special.pad, special.mask) == (2, 1, 0, 4)


def test_a_runs_folder_has_the_tokenizer_of_its_model(vocab, tmp_path):
    tokenizer = load_tokenizer(str(vocab))
    (tmp_path / "model").mkdir()
    (tmp_path / "model/tokenizer.json").write_bytes(tokenizer_files(tokenizer, 16, False)["tokenizer.json"])
    assert load_tokenizer(str(tmp_path)).pieces == tokenizer.pieces
