"""`pipeline.build` and `pipeline.learn_vocabulary` behave as library functions."""

import pytest

import pipeline
from pipeline import InputError
from tests import toy


def test_results_are_what_was_stored_and_warnings_are_logged(inline, corpus, vocab, tmp_path, caplog, capfd):
    manifest = pipeline.build([corpus], tmp_path / "data", vocab, validation_fraction=0)
    assert manifest == toy.manifest(tmp_path / "data") | {"reused": 0}
    assert manifest["stats"]["documents"] == 300
    stats = pipeline.learn_vocabulary(corpus, tmp_path / "vocabulary", size=100)
    assert (stats["pieces"], stats["documents"]) == (100, 300)
    assert "no validation rows" in caplog.text and capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"sequence_lenght": 9}, "Did you mean sequence_length"),
        ({"passes": "2"}, "--passes must be of type int"),
        ({"runner": "Marathon"}, "--runner Marathon is unknown"),
        ({"runner": "DataflowRunner", "project": "p", "use_public_ips": False}, "Dataflow needs --region"),
        ({"dry_run": True}, "--dry_run checks a Dataflow job"),
        ({"direct_num_workers": "many"}, "direct_num_workers"),
    ],
)
def test_mistakes_raise_input_error(corpus, vocab, tmp_path, keywords, message):
    with pytest.raises(InputError, match=message):
        pipeline.build(corpus, tmp_path / "out", vocab, **keywords)


UNGUARDED_SCRIPT = """
import gc, logging, os, signal, sys
from concurrent.futures import ThreadPoolExecutor
import pipeline

def state():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    loggers = [(logger.level, logger.handlers[:]) for logger in map(logging.getLogger, ("", "apache_beam"))]
    return handlers, loggers, gc.get_freeze_count(), gc.isenabled()

print("started")
corpus, vocab, folder = sys.argv[1:]
os.chdir(folder)
before = state()
with ThreadPoolExecutor(2) as threads:
    a, b = threads.map(lambda name: pipeline.build(corpus, name, vocab, workers=1), "ab")
assert a["splits"] == b["splits"] == pipeline.build(corpus, "c", vocab, runner="DirectRunner")["splits"]
try:
    pipeline.build(corpus, "d", vocab, min_tokens=9999, workers=1)
except pipeline.InputError as error:
    print(error)
assert state() == before
"""


@pytest.mark.slow
def test_a_script_needs_no_guard_and_keeps_its_state(corpus, vocab, tmp_path):
    (tmp_path / "script.py").write_text(UNGUARDED_SCRIPT)
    result = toy.run(tmp_path / "script.py", corpus, vocab, tmp_path, env={"PYTHONPATH": str(toy.ROOT)})
    assert result.out.startswith("started\nNo document is left") and result.out.count("\n") == 2
    assert result.err == ""
