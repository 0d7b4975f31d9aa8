"""Our ids, under both versions of tokenizers, are those of AutoTokenizer."""

import json
import random
from pathlib import Path

import pytest
import sentencepiece

from maskmill.base.hub import open_folder
from maskmill.tokenizer.files import load_tokenizer
from maskmill.tokenizer.saving import tokenizer_files
from tests import toy

pytestmark = pytest.mark.slow

PUBLIC = {
    "distilbert": "distilbert/distilbert-base-uncased",
    "roberta": "FacebookAI/roberta-base",
    "xlm-roberta": "FacebookAI/xlm-roberta-base",
    "modernbert": "answerdotai/ModernBERT-base",
}
AWKWARD = [
    *"éÉßİǅﬁ①Ａ™…½中文한😀कि्Яяع3'.,-▁Ġ",
    *["The", "the", "of", "Of", "and", "e\u0301", "👩\u200d💻", "12", "'s", "##"],
    *["New York", "zorb", "Zorb", "[unused3]", "|||IP_ADDRESS|||", "[X]", "a" * 101, "  ", " " * 30],
    *"\t\n\r\x0b\x1c\x7f\x85\xa0\xad\u200b\u2009\u2028\u3000\ufeff\ufffd",
    *" " * 25,
]


def assert_as_in_transformers(sources, texts, peer_python, tmp_path):
    job = tmp_path / "job.json"
    job.write_text(json.dumps([sources, texts]))
    toy.run("-m", "tests.maskmill.tokenizer.peer_side", job, python=peer_python)
    results = json.loads(job.read_text())
    for source, theirs in results.items():
        ours = load_tokenizer(source).encode_each(texts)
        differing = [text for text, a, b in zip(texts, theirs["ids"], ours, strict=True) if a != b.tolist()]
        assert (source, theirs["differing"][:3], differing[:3]) == (source, [], [])
    return results


def awkward_texts(count):
    rng = random.Random(0)
    return ["".join(rng.choices(AWKWARD, k=rng.randrange(12))) for _ in range(count)]


def test_public_tokenizers_on_real_and_awkward_text(real_data, peer_python, tmp_path):
    paths = sorted([*(real_data / "multilingual").iterdir(), *(real_data / "books").iterdir()])
    texts = [part for path in paths for part in path.read_text(encoding="utf-8").split("\n\n")]
    assert_as_in_transformers(
        list(PUBLIC.values()), [*texts, "a[SEP] [MASK]", *awkward_texts(2000)], peer_python, tmp_path
    )


def shrunk(family):
    """A public tokenizer.json with only its first pieces."""
    definition = json.loads(open_folder(PUBLIC[family]).read("tokenizer.json"))
    model, added = definition["model"], definition["added_tokens"]
    if family == "xlm-roberta":
        model["vocab"] = [*model["vocab"][:4000], ["<mask>", 0.0]]
        added[-1]["id"] = 4000
    elif family == "distilbert":
        model["vocab"] = {piece: n for piece, n in model["vocab"].items() if n < 4000}
    else:
        merges = [merge.split(" ") if isinstance(merge, str) else merge for merge in model["merges"][:500]]
        pieces = [
            *(t["content"] for t in added),
            *(p for p in model["vocab"] if len(p) == 1),
            *map("".join, merges),
        ]
        model |= {"vocab": {piece: n for n, piece in enumerate(dict.fromkeys(pieces))}, "merges": merges}
        for token in added:
            token["id"] = model["vocab"][token["content"]]
        definition["post_processor"] = None
    return definition


def folders():
    """The model_type, the tokenizer_config.json and the other files of each."""
    bert, roberta, xlm, modern = map(shrunk, PUBLIC)
    vocab = {"vocab.txt": "\n".join([*bert["model"]["vocab"], "The", "É"])}
    merges = {
        "vocab.json": roberta["model"]["vocab"],
        "merges.txt": "#version: 0.2\n" + "".join(f"{a} {b}\n" for a, b in roberta["model"]["merges"]),
    }
    unused = [
        ["<s>NOTUSED", 0.0],
        ["<pad>", 0.0],
        ["</s>NOTUSED", 0.0],
        ["<unk>", 0.0],
        ["<unk>NOTUSED", -100.0],
    ]
    pieces = [*unused, ["<s>", 0.0], ["</s>", 0.0], *xlm["model"]["vocab"][4:]]
    ids = {piece: n for n, (piece, _) in enumerate(pieces)}
    camembert = xlm | {
        "model": xlm["model"] | {"vocab": pieces},
        "added_tokens": [token | {"id": ids[token["content"]]} for token in xlm["added_tokens"]],
        "post_processor": None,
    }
    squeeze = {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": " "}
    converted = xlm | {
        "normalizer": {"type": "Sequence", "normalizers": [xlm["normalizer"], squeeze]},
        "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True},
    }
    by_spaces = bert | {"pre_tokenizer": {"type": "WhitespaceSplit"}, "normalizer": {"type": "NFKC"}}
    listed = {"4003": {"content": "Zorb", "normalized": False}, "4002": {"content": "New York"}}
    roles = {f"{role}_token": f"[{role.upper()}]" for role in ("pad", "unk", "cls", "sep", "mask")}
    plain = {"tokenizer_class": "PreTrainedTokenizerFast", **roles}
    return [
        ("bert", {"do_lower_case": False}, {"tokenizer.json": bert}),
        ("bert", {"strip_accents": False, "tokenize_chinese_chars": False}, {"tokenizer.json": bert}),
        ("bert", {"tokenizer_class": "BertTokenizerFast"}, {"tokenizer.json": by_spaces}),
        ("bert", plain, {"tokenizer.json": by_spaces}),
        ("bert", {"model_max_length": 512}, vocab),
        ("bert", {"do_lower_case": False, "added_tokens_decoder": listed}, vocab),
        ("bert", {"added_tokens_decoder": listed}, vocab | {"added_tokens.json": {"the of": 4002}}),
        ("electra", {"tokenizer_class": "ElectraTokenizer"}, {"tokenizer.json": bert}),
        (
            "distilbert",
            {"do_lower_case": True, "additional_special_tokens": ["[X]"]},
            vocab
            | {
                "added_tokens.json": {"[X]": 4010, "Zorb": 4002, "of": 4003, "new york": 4011},
                "special_tokens_map.json": {"mask_token": {"content": "[MASK]", "lstrip": True}},
            },
        ),
        ("distilbert", {}, {"tokenizer.json": bert, "added_tokens.json": {"zorb": 4000}}),
        ("roberta", {}, merges),
        ("roberta", {"add_prefix_space": True}, merges | {"added_tokens.json": {"Zorb": 9000}}),
        ("roberta", {"add_prefix_space": True}, {"tokenizer.json": roberta}),
        ("roberta", {}, {"tokenizer.json": roberta | {"normalizer": {"type": "Lowercase"}}}),
        ("xlm-roberta", {}, {"tokenizer.json": converted}),
        ("bert", {"tokenizer_class": "XLMRobertaTokenizer"}, {"tokenizer.json": xlm}),
        ("camembert", {}, {"tokenizer.json": camembert}),
        ("modernbert", plain | {"add_prefix_space": True}, {"tokenizer.json": modern}),
    ]


def write_folder(folder, files):
    folder.mkdir()
    for name, content in files.items():
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return str(folder)


def test_every_kind_of_folder_as_it_comes_and_as_we_save_it(peer_python, tmp_path):
    originals, saved = [], []
    for number, (family, config, files) in enumerate(folders()):
        model = {"config.json": {"model_type": family}}
        files = files | model | ({"tokenizer_config.json": config} if config else {})
        originals.append(write_folder(tmp_path / f"{number}-{family}", files))
        ours = tokenizer_files(load_tokenizer(originals[-1]), segments=family == "bert")
        saved.append(write_folder(tmp_path / f"{number}-{family}-saved", ours | model))
    results = assert_as_in_transformers(originals + saved, awkward_texts(400), peer_python, tmp_path)
    for original, folder in zip(originals, saved, strict=True):
        assert results[folder]["ids"] == results[original]["ids"], folder
        tokenizer, inputs = load_tokenizer(folder), results[folder]["inputs"]
        row = [tokenizer.special.cls, *tokenizer.encode(["a"])[0].tolist(), tokenizer.special.sep]
        assert (inputs["input_ids"], results[folder]["pad"]) == (row, tokenizer.special.pad), folder
        assert ("token_type_ids" in inputs) == Path(folder).name.endswith("-bert-saved")


def test_a_sentencepiece_model_laid_out_as_debertas(real_data, peer_python, tmp_path):
    texts = [
        line
        for path in sorted((real_data / "multilingual").iterdir())
        for line in path.read_text().splitlines()
    ]
    (tmp_path / "published").mkdir()
    with (tmp_path / "published/spm.model").open("wb") as file:
        roles = {"pad": "[PAD]", "bos": "[CLS]", "eos": "[SEP]", "unk": "[UNK]"}
        layout = {f"{role}_id": id for id, role in enumerate(roles)} | {
            f"{r}_piece": t for r, t in roles.items()
        }
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(texts[::8]),
            model_writer=file,
            vocab_size=4000,
            byte_fallback=True,
            user_defined_symbols=["ung"],
            minloglevel=2,
            **layout,
        )
    (tmp_path / "published/config.json").write_text('{"model_type": "deberta-v2"}')
    (tmp_path / "published/tokenizer_config.json").write_text('{"do_lower_case": false, "vocab_type": "spm"}')
    tokenizer = load_tokenizer(str(tmp_path / "published"))
    assert tokenizer.special.mask == 4000

    (tmp_path / "saved").mkdir()
    for name, content in tokenizer_files(tokenizer).items():
        (tmp_path / "saved" / name).write_bytes(content)
    sources = [str(tmp_path / name) for name in ("published", "saved")]
    assert_as_in_transformers(sources, texts + awkward_texts(500), peer_python, tmp_path)
