"""What a release promises: signatures and flags that stay, and packages that stand alone."""

import ast
import inspect
import json
import re
import sys
from inspect import Parameter
from pkgutil import resolve_name

import pytest

import maskmill
import pipeline
import trainer
from maskmill.base.imports import MissingExtra, require
from tests import toy
from tests.test_stored_files import EXPORT_1, FORMAT_2

# A later release may add names, and parameters that have a default. It may change nothing that is here.
SIGNATURES = {
    "maskmill.Entity": "type, text, start, end, score",
    "maskmill.Entity.to_dict": "self",
    "maskmill.Redactor": "model=None, *, threads=None, **flags",
    "maskmill.Redactor.redact": "self, text",
    "maskmill.Redactor.redact_all": "self, texts",
    "maskmill.Tagger": "model, *, min_score=None",
    "maskmill.Tagger.tag": "self, text",
    "maskmill.Tagger.tag_all": "self, texts",
    "maskmill.make": "output, **flags",
    "maskmill.read_batches": "dir, split='train', batch_size=32",
    "pipeline.BatchGeneratorForBERT": "sampler, dataset_size, sep_token_id, cls_token_id, mask_token_id, "
    "first_normal_token_id, last_normal_token_id, sequence_length, batch_size, sentence_min_span=0.25, "
    "seed=None",
    "pipeline.BatchGeneratorForBERT.generate_batches": "self",
    "pipeline.BatchGeneratorForBERT.generate_samples": "self",
    "pipeline.MakeRecords": "output, tokenizer, *, overwrite=False, **settings",
    "pipeline.annotate_corpus": "input, output, **flags",
    "pipeline.build": "input, output, tokenizer, **flags",
    "pipeline.learn_vocabulary": "input, output, **flags",
    "pipeline.read_batches": "dir, split='train', batch_size=32",
    "pipeline.redact_corpus": "input, output, model=None, **flags",
    "pipeline.tag_corpus": "input, output, model, **flags",
    "trainer.CRF.__init__": "self, num_tags, allowed_transitions=None, allowed_start=None, allowed_end=None, "
    "**kwargs",
    "trainer.CRF.call": "self, emissions, tags=None, mask=None, emissions_mask=None",
    "trainer.CRF.log_likelihood": "self, emissions, tags, mask=None",
    "trainer.CRF.log_partition": "self, emissions, mask=None",
    "trainer.CRF.marginals": "self, emissions, mask=None",
    "trainer.CRF.viterbi": "self, emissions, mask=None",
    "trainer.Entity": "type, text, start, end, score",
    "trainer.MaskedPenalizedSparseCategoricalCrossentropy": "penalty_weight, from_logits=False, **kwargs",
    "trainer.MaskedPenalizedSparseCategoricalCrossentropy.call": "self, y_true, y_pred",
    "trainer.PooledPerplexity": "name='pooled_perplexity', dtype=None",
    "trainer.PooledPerplexity.update_state": "self, y_true, y_pred, sample_weight=None",
    "trainer.Tagger": "model",
    "trainer.Tagger.tag": "self, text",
    "trainer.Tagger.tag_all": "self, texts",
    "trainer.evaluate": "data, model, **flags",
    "trainer.evaluate_tagger": "data, model, *, predictions=None, html=None, train=None, **flags",
    "trainer.export": "model, output, **flags",
    "trainer.load_dataset": "dir, split='train', batch_size=32",
    "trainer.load_encoder": "model",
    "trainer.load_pretraining_model": "model",
    "trainer.masked_perplexity": "y_true, y_pred, from_logits=False",
    "pipeline.label_corpus": "input, output, tokenizer, **flags",
    "trainer.review_labels": "data, model, output, **flags",
    "trainer.suggest_texts": "input, model, output, **flags",
    "trainer.pretrain": "data, model, output=None, **flags",
    "trainer.train_tagger": "train, model, output=None, *, dev=None, tokenizer=None, **flags",
}
JOB = "input output format documents text-field encoding on-error workers overwrite exclude id-field json"
CONLL = "encoding word-column tag-column tag-names"
TRAINING = "model output batch-size learning-rate warmup weight-decay clip-norm dropout seed strategy tpu "
TRAINING += "precision accumulate checkpoint-every keep-checkpoints backend recompute json"
FLAGS = {
    "maskmill serve": "model host port allow-host max-request-mb min-score",
    "pipeline build": f"{JOB} tokenizer sequence-length seed passes shards validation-fraction min-span "
    "mask-rate masking pack no-next-sentence compression isolate dedup dedup-threshold drop-repeated-lines "
    "min-tokens max-tokens-per-char decontaminate append",
    "pipeline vocab": f"{JOB} size cased extend",
    "pipeline tag": f"{JOB} model append min-score",
    "pipeline label": f"{JOB} append max-words model terms term-columns rename tokenizer decontaminate",
    "pipeline annotate": f"{JOB} endpoint llm types examples max-words concurrency timeout dry-run",
    "pipeline redact": f"{JOB} model patterns types rename replace key-file min-probability keep-field",
    "pipeline inspect": "examples html json",
    "pipeline verify": "",
    "trainer pretrain": f"{TRAINING} data steps penalty-weight remask validate-every weights validate-on "
    "mask-rate optimizer schedule softmax compile-for",
    "trainer evaluate": "model data split batch-size json",
    "trainer fill-mask": "model top json",
    "trainer ner-check": f"{CONLL} json terms term-columns",
    "trainer ner-train": f"{TRAINING} {CONLL} train dev tokenizer epochs no-crf head-rate-factor max-length "
    "context token-dropout pooling weights partial terms term-columns nested no-shapes fresh-head",
    "trainer ner-review": "data model output folds count json",
    "trainer ner-suggest": "model input output count exclude-labelled json",
    "trainer ner-eval": f"{CONLL} model data predictions json html train types "
    "against precision min-score backend",
    "trainer ner-tag": "model encoding text-field id-field min-score backend",
    "trainer export": "model output int8 check-on overwrite json link term-columns",
}


RUN_COMMAND = 'import runpy; runpy.run_module(sys.argv.pop(1), run_name="__main__")'
PRINT_HELP_OF_EACH_COMMAND = """
import contextlib, importlib, io, json, re
main = importlib.import_module(sys.argv[1] + ".cli").main

def printed(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.suppress(SystemExit):
        main(arguments)
    return out.getvalue()

commands = re.findall(r"^    ([a-z-]+)\\b", printed("--help"), re.MULTILINE)
print(json.dumps({command: printed(command, "--help") for command in commands}))
"""


def without(*modules, program=RUN_COMMAND):
    """Return a program that runs as if these modules were not installed."""
    return f"""
import sys
class Absent:
    def find_spec(self, name, *_):
        if name in {modules!r}:
            raise ModuleNotFoundError(name, name=name)
sys.meta_path.insert(0, Absent())
{program}
"""


def breaks(released, current):
    """Return the parameters through which a call that fits the released signature could fail or change."""
    before = inspect.signature(eval(f"lambda {released}: None")).parameters
    now = inspect.signature(current).parameters
    broken = []
    for position, (name, old) in enumerate(before.items()):
        if old.kind is Parameter.VAR_KEYWORD:
            is_kept = any(new.kind is old.kind for new in now.values())
        else:
            is_kept = name in now and now[name].kind is old.kind
            is_kept = is_kept and old.default in (Parameter.empty, now[name].default)
            if old.kind is Parameter.POSITIONAL_OR_KEYWORD:
                is_kept = is_kept and list(now).index(name) == position
        if not is_kept:
            broken.append(name)
    for name, new in now.items():
        is_variadic = new.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
        if name not in before and new.default is Parameter.empty and not is_variadic:
            broken.append(name)
    return broken


@pytest.mark.parametrize(
    ("current", "broken"),
    [
        (lambda a, b=1, new=0, *, c=2, newer=0, **rest: None, []),
        (lambda a=0, b=1, *, c=2, **flags: None, []),
        (lambda a, b=5, *, c=2, **flags: None, ["b"]),
        (lambda a, *, b=1, c=2, **flags: None, ["b"]),
        (lambda a, new=0, b=1, *, c=2, **flags: None, ["b"]),
        (lambda a, b=1, *, c=2, new, **flags: None, ["new"]),
        (lambda a, b=1: None, ["c", "flags"]),
    ],
)
def test_a_signature_may_only_grow(current, broken):
    assert breaks("a, b=1, *, c=2, **flags", current) == broken


def test_every_public_name_keeps_its_signature():
    packages = maskmill, pipeline, trainer
    public = {f"{package.__name__}.{name}" for package in packages for name in package.__all__}
    pinned = {".".join(name.split(".")[:2]) for name in SIGNATURES}
    assert public == pinned | {"maskmill.InputError", "pipeline.InputError"}
    broken = {name: breaks(released, resolve_name(name)) for name, released in SIGNATURES.items()}
    assert not {name: parameters for name, parameters in broken.items() if parameters}


@pytest.mark.parametrize("package", ["maskmill", "pipeline", "trainer"])
def test_flags_stay_are_documented_and_need_neither_beam_nor_tensorflow_to_list(package):
    program = without("apache_beam", "tensorflow", "keras", program=PRINT_HELP_OF_EACH_COMMAND)
    help_texts = json.loads(toy.run("-c", program, package).out)
    listed = {
        f"{package} {command}": set(re.findall(r"^  --([\w-]+)", text, re.MULTILINE))
        for command, text in help_texts.items()
    }
    for command, flags in FLAGS.items():
        if command.startswith(package):
            assert listed[command] >= set(flags.split()), command
    manual = "".join(page.read_text() for page in toy.ROOT.glob("docs/*.md"))
    assert set().union(*listed.values()) <= set(re.findall(r"--([\w-]+)", manual))


@pytest.mark.parametrize("package", ["maskmill", "pipeline", "trainer"])
def test_the_commands_print_the_version(package, capfd):
    command = toy.in_process(resolve_name(f"{package}.cli:main"), capfd)
    assert command("--version").out == f"maskmill {maskmill.__version__}\n"


def test_tagging_needs_only_the_serve_extra_beside_a_users_own_pipeline_and_trainer(tmp_path):
    for name in ("pipeline", "trainer"):
        (tmp_path / f"{name}.py").write_text("OWNER = 'user'\n")
    program = (
        "import json, maskmill, pipeline, trainer\n"
        "assert pipeline.OWNER == trainer.OWNER == 'user'\n"
        "(entity,) = maskmill.Tagger(sys.argv[1]).tag(sys.argv[2])\n"
        "print(json.dumps(vars(entity)))"
    )
    of_other_extras = "apache_beam pyarrow pandas scipy tensorflow tensorboard keras jax torch onnx "
    of_other_extras += "safetensors matplotlib s3fs dask"
    (tmp_path / "serve.py").write_text(without(*of_other_extras.split(), program=program))
    expected = json.loads((FORMAT_2 / "expected.json").read_text())
    printed = toy.run(
        "serve.py", EXPORT_1 / "float32", expected["text"], cwd=tmp_path, env={"PYTHONPATH": str(toy.ROOT)}
    ).out
    entity = json.loads(printed)
    assert {key: entity[key] for key in expected["entity"]} == pytest.approx(expected["entity"], abs=1e-3)


def test_a_missing_extra_names_its_install_line(corpus, vocab, tmp_path):
    build = "pipeline", "build", "--input", corpus, "--tokenizer", vocab, "--output", tmp_path / "out"
    assert "maskmill[pipeline]" in toy.run("-c", without("apache_beam"), *build, status=2).err
    fill = "trainer", "fill-mask", "--model", "any", "[MASK]"
    assert "maskmill[trainer]" in toy.run("-c", without("tensorflow", "keras"), *fill, status=2).err


@pytest.mark.parametrize("module, extra", [("jax", "jax"), ("libtpu", "tpu")])
def test_the_large_extras_are_named_too(monkeypatch, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(MissingExtra, match=rf"maskmill\[{extra}\]"):
        require(module)


# A layer may import itself and the layers before it. A package's own `__init__.py` comes last.
LAYERS = {
    "maskmill": "base outputs text sampling tokenizer dataset corpus annotations words terms tagging "
    "annotators linking labelling assembly tagger redaction serving recipe cli __main__ __init__",
    "pipeline": "curation vocab report workers transforms runners jobs cli __main__ __init__",
    "trainer": "types registration process models graphs backends training common_flags pretraining "
    "ner exporting cli task __main__ __init__",
}
FORBIDDEN = {
    "maskmill": {"pipeline", "trainer", "apache_beam", "tensorflow", "keras", "jax"},
    "pipeline": {"trainer", "tensorflow", "keras", "jax"},
    "trainer": {"pipeline", "apache_beam"},
}
BEAM_LAYERS = {"transforms", "runners"}
# Keras must know these layers' classes as soon as it is loaded, so a low layer imports them on its behalf.
EXCEPTIONS = {
    "trainer/registration.py": {"pretraining", "ner"},
}


def imported_modules(source):
    """Yield the modules that source code imports, also inside functions and by a name in a string."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module=module, names=names, level=level):
                assert level == 0, "imports are absolute"
                yield from (f"{module}.{alias.name}" for alias in names)
            case ast.Call(
                func=ast.Name(id=name) | ast.Attribute(attr=name), args=[ast.Constant(str(module)), *_]
            ) if name in ("require", "import_module", "__import__"):
                yield module
            # A string that names a module, as in the tables of `lazy_names`.
            case ast.Constant(str(text)) if re.fullmatch(rf"({'|'.join(LAYERS)}|apache_beam)\.[\w.]+", text):
                yield text


def test_lazy_imports_are_seen():
    source = """
import a.b
def later():
    from c import d
    require("e"), importlib.import_module("f.g"), lazy_names(__name__, {"H": "trainer.h"}), print("keras")
"""
    assert set(imported_modules(source)) == {"a.b", "c.d", "e", "f.g", "trainer.h"}


@pytest.mark.parametrize("package", LAYERS)
def test_imports_point_one_way(package):
    layers = LAYERS[package].split()
    wrong = []
    for path in (toy.ROOT / package).rglob("*.py"):
        name = path.relative_to(toy.ROOT).as_posix()
        layer = name.split("/")[1].removesuffix(".py")
        above = set(layers[layers.index(layer) + 1 :]) - EXCEPTIONS.get(name, set())
        forbidden = FORBIDDEN[package] | (set() if layer in BEAM_LAYERS else {"apache_beam"})
        for module in imported_modules(path.read_text()):
            top, inner, *_ = f"{module}.".split(".")
            # The public names of a package come from its highest layers.
            is_upward = top == package and (inner in above or inner not in [*layers, "__version__"])
            if top in forbidden or is_upward:
                wrong.append(f"{name} imports {module}")
    assert not wrong
