"""What a release promises: names that stay, and halves that stand alone."""

import ast
import inspect
import sys

import pytest

import pipeline
import trainer
from maskmill.base.imports import MissingExtra, require
from tests import toy

# A later release may add to these, at the end and with a default. It may take nothing away.
SIGNATURES = {
    "pipeline.BatchGeneratorForBERT": "sampler dataset_size sep_token_id cls_token_id mask_token_id "
    "first_normal_token_id last_normal_token_id sequence_length batch_size sentence_min_span seed",
    "pipeline.BatchGeneratorForBERT.generate_batches": "self",
    "pipeline.BatchGeneratorForBERT.generate_samples": "self",
    "pipeline.MakeRecords": "output tokenizer overwrite settings",
    "pipeline.build": "input output tokenizer flags",
    "pipeline.learn_vocabulary": "input output flags",
    "pipeline.read_batches": "dir split batch_size",
    "pipeline.tag_corpus": "input output model flags",
    "trainer.CRF.__init__": "self num_tags allowed_transitions allowed_start allowed_end",
    "trainer.CRF.call": "self emissions tags mask",
    "trainer.CRF.log_likelihood": "self emissions tags mask",
    "trainer.CRF.log_partition": "self emissions mask",
    "trainer.CRF.marginals": "self emissions mask",
    "trainer.CRF.viterbi": "self emissions mask",
    "trainer.Entity": "type text start end score",
    "trainer.MaskedPenalizedSparseCategoricalCrossentropy": "penalty_weight from_logits",
    "trainer.PooledPerplexity": "name dtype",
    "trainer.Tagger": "model",
    "trainer.Tagger.tag": "self text",
    "trainer.Tagger.tag_all": "self texts",
    "trainer.evaluate": "data model flags",
    "trainer.evaluate_tagger": "data model",
    "trainer.export": "model output flags",
    "trainer.load_encoder": "model",
    "trainer.load_pretraining_model": "model",
    "trainer.pretrain": "data model output flags",
    "trainer.train_tagger": "train model output",
    "trainer.load_dataset": "dir split batch_size",
    "trainer.masked_perplexity": "y_true y_pred from_logits",
}
JOB = "input output format documents text-field encoding on-error workers overwrite exclude id-field json"
CONLL = "encoding word-column tag-column tag-names"
TRAINING = "model output batch-size learning-rate warmup weight-decay clip-norm dropout seed strategy tpu "
TRAINING += "precision accumulate checkpoint-every keep-checkpoints backend recompute json"
FLAGS = {
    "pipeline build": f"{JOB} tokenizer sequence-length seed passes shards validation-fraction min-span "
    "mask-rate masking pack no-next-sentence compression isolate dedup dedup-threshold drop-repeated-lines "
    "min-tokens max-tokens-per-char decontaminate",
    "pipeline vocab": f"{JOB} size cased extend",
    "pipeline tag": f"{JOB} model",
    "pipeline inspect": "examples html json",
    "pipeline verify": "",
    "trainer pretrain": f"{TRAINING} data steps penalty-weight remask validate-every weights validate-on "
    "mask-rate optimizer schedule softmax compile-for",
    "trainer evaluate": "model data split batch-size json",
    "trainer fill-mask": "model top json",
    "trainer ner-check": f"{CONLL} json",
    "trainer ner-train": f"{TRAINING} {CONLL} train dev tokenizer epochs no-crf head-rate-factor max-length "
    "context token-dropout pooling",
    "trainer ner-eval": f"{CONLL} model data predictions json html train",
    "trainer ner-tag": "model encoding text-field id-field",
    "trainer export": "model output int8 check-on overwrite json",
}


def without(*modules):
    """A program that runs the command named by its first argument as if these were not installed."""
    return f"""
import runpy, sys
class Absent:
    def find_spec(self, name, *_):
        if name in {modules!r}:
            raise ModuleNotFoundError(name, name=name)
sys.meta_path.insert(0, Absent())
runpy.run_module(sys.argv.pop(1), run_name="__main__")
"""


def test_public_names():
    public = {f"{package.__name__}.{name}" for package in (pipeline, trainer) for name in package.__all__}
    assert public == {".".join(name.split(".")[:2]) for name in SIGNATURES} | {"pipeline.InputError"}
    for name, parameters in SIGNATURES.items():
        assert list(inspect.signature(eval(name)).parameters)[: len(parameters.split())] == parameters.split()


@pytest.mark.parametrize("command", FLAGS)
def test_flags_stay_are_documented_and_need_neither_beam_nor_tensorflow_to_list(command):
    listed = toy.run(
        "-c", without("apache_beam", "tensorflow", "keras"), *command.split(), "--help"
    ).out.split()
    manual = "".join(page.read_text() for page in toy.ROOT.glob("docs/*.md"))
    for flag in FLAGS[command].split():
        assert f"--{flag}" in listed and f"--{flag}" in manual


def test_a_missing_extra_names_its_install_line(corpus, vocab, tmp_path):
    build = "pipeline", "build", "--input", corpus, "--tokenizer", vocab, "--output", tmp_path / "out"
    assert "maskmill[pipeline]" in toy.run("-c", without("apache_beam"), *build, status=2).err
    fill = "trainer", "fill-mask", "--model", "any", "[MASK]"
    assert "maskmill[trainer]" in toy.run("-c", without("tensorflow", "keras"), *fill, status=2).err


@pytest.mark.parametrize("module, extra", [("jax", "jax"), ("libtpu", "tpu"), ("torch", "torch")])
def test_the_large_extras_are_named_too(monkeypatch, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(MissingExtra, match=rf"maskmill\[{extra}\]"):
        require(module)


LAYERS = {
    "pipeline": "base sampling tokenizer dataset corpus tagging annotations curation vocab report steps "
    "stages runners api cli",
    "trainer": "types registration process models backends training common_flags pretraining ner "
    "exporting cli task",
}
LAYERS = {package: names.split() for package, names in LAYERS.items()}
FOR_THE_TRAINER = LAYERS["pipeline"][: LAYERS["pipeline"].index("annotations") + 1]


@pytest.mark.parametrize("package", LAYERS)
def test_imports_point_one_way(package):
    for path in (toy.ROOT / package).rglob("[!_]*.py"):
        layer = path.relative_to(toy.ROOT).parts[1].removesuffix(".py")
        allowed = [f"{package}.{name}" for name in LAYERS[package][: LAYERS[package].index(layer) + 1]]
        allowed += [f"pipeline.{name}" for name in FOR_THE_TRAINER if package == "trainer"]
        foreign = ("tensorflow", "keras", "jax") if package == "pipeline" else ()
        foreign += ("apache_beam",) * (layer not in ("stages", "runners"))
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for name in (
                    f"{getattr(node, 'module', '')}.{alias.name}".lstrip(".") for alias in node.names
                ):
                    assert not name.startswith(foreign), path
                    assert name.startswith(tuple(allowed)) or not name.startswith(tuple(LAYERS)), path
