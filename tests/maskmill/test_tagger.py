"""`Tagger` in a server: threads, pickling, forking, and ONNX Runtime's choice of device."""

import json
import pickle
from types import SimpleNamespace

import onnxruntime
import pytest

import maskmill
import trainer
from maskmill.base.errors import RunError
from maskmill.tagging.export import Export
from tests import toy
from tests.test_stored_files import EXPORT_1, FORMAT_2

TEXT = json.loads((FORMAT_2 / "expected.json").read_text())["text"]
both_taggers = pytest.mark.parametrize("tagger", [maskmill.Tagger, trainer.Tagger])


@both_taggers
def test_a_pickle_keeps_its_settings_and_opens_in_another_folder(tagger, monkeypatch, tmp_path):
    monkeypatch.chdir(EXPORT_1)
    pickles = [pickle.dumps(tagger("float32", min_score=least, threads=1)) for least in (0, 1)]
    monkeypatch.chdir(tmp_path)
    lenient, strict = map(pickle.loads, pickles)
    assert type(lenient) is tagger
    assert lenient.tag(TEXT) == tagger(EXPORT_1 / "float32").tag(TEXT) != []
    assert strict.tag(TEXT) == []


@both_taggers
@pytest.mark.parametrize("threads", [1, 3])
def test_threads_reach_the_session_of_a_large_graph(tagger, threads, monkeypatch):
    monkeypatch.setattr("maskmill.tagging.export._SMALL_GRAPH_BYTES", 0)
    options = []
    real = onnxruntime.InferenceSession
    monkeypatch.setattr(
        onnxruntime, "InferenceSession", lambda *given: options.append(given[1]) or real(*given)
    )
    tagger(EXPORT_1 / "float32", threads=threads)
    assert [each.intra_op_num_threads for each in options] == [threads]


@pytest.mark.parametrize("threads", [0, -1, 1.5, "2"])
def test_a_bad_number_of_threads_is_refused(threads):
    with pytest.raises(maskmill.InputError, match="threads must be"):
        maskmill.Tagger(EXPORT_1 / "float32", threads=threads)


@pytest.mark.slow
def test_a_child_that_is_forked_after_loading_a_large_export_tags_and_exits():
    program = """
import os, signal, sys, maskmill, maskmill.tagging.export
maskmill.tagging.export._SMALL_GRAPH_BYTES = 0
tagger = maskmill.Tagger(sys.argv[1], threads=3)
texts = [sys.argv[2]] * 500
expected = list(tagger.tag_all(texts))
if os.fork():
    print(os.wait()[1])
else:
    signal.alarm(30)
    assert list(tagger.tag_all(texts)) == expected
"""
    assert toy.run("-c", program, EXPORT_1 / "float32", TEXT).out == "0\n"


@pytest.fixture
def cuda(monkeypatch):
    """Stands in for onnxruntime-gpu. It records the calls, and its sessions get the `providers` set here."""
    build = SimpleNamespace(calls=[], providers=["CUDAExecutionProvider", "CPUExecutionProvider"])

    def open_session(path, options, providers):
        build.calls.append(providers[0])
        return SimpleNamespace(
            get_providers=lambda: build.providers, disable_fallback=lambda: build.calls.append("no fallback")
        )

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: build.calls.append("preload"), raising=False)
    monkeypatch.setattr(onnxruntime, "InferenceSession", open_session)
    return build


def test_cuda_is_preloaded_and_may_not_fall_back(cuda):
    Export.load(str(EXPORT_1 / "float32"), 1, use_gpu=True)
    assert cuda.calls == ["preload", "CUDAExecutionProvider", "no fallback"]


def test_cuda_that_does_not_start_is_an_error(cuda):
    cuda.providers = ["CPUExecutionProvider"]
    with pytest.raises(RunError, match="can't start CUDA"):
        Export.load(str(EXPORT_1 / "float32"), 1, use_gpu=True)


def test_an_int8_graph_stays_on_the_cpu_and_says_so(cuda, monkeypatch):
    warnings = []
    monkeypatch.setattr("maskmill.tagging.export.log.warning", warnings.append)
    Export.load(str(EXPORT_1 / "int8"), 1, use_gpu=True)
    assert cuda.calls[0] == "CPUExecutionProvider"
    assert "without --int8" in warnings[0]
