"""The annotator against a mock on loopback."""

import json
import threading
import time
from collections import Counter
from email.utils import formatdate

import pytest

from maskmill import InputError
from maskmill.annotators.llm import client
from maskmill.annotators.llm.annotator import LLMAnnotator
from maskmill.annotators.llm.answers import AnswerStore
from maskmill.annotators.llm.endpoint import checked_endpoint, requested_wait
from maskmill.annotators.llm.examples import ExamplePool
from maskmill.annotators.llm.instructions import Instructions
from maskmill.annotators.llm.prompts import Prompter
from maskmill.base import buckets
from maskmill.base.errors import RunError
from tests import mock_llm, toy
from tests.mock_llm import answer, completion, error

TEXT = "Ada met Babbage in London."
KEY = "sk-test-0123456789"


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(client, "FIRST_WAIT", 0.0001)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)


@pytest.fixture
def llm():
    with mock_llm.serving() as server:
        yield server


@pytest.fixture
def annotator(llm, tmp_path):
    def make(endpoint=llm.url, concurrency=4, timeout=60):
        prompter = Prompter("toy", Instructions({"PER": "A person", "LOC": ""}), ExamplePool([]))
        return LLMAnnotator(endpoint, prompter, AnswerStore(str(tmp_path)), concurrency, timeout)

    return make


def label(annotator, *texts):
    return list(annotator.label(texts, Counter()))


def quotes(annotator, text):
    (entities,) = annotator.annotate([text])
    assert all(text[entity.start : entity.end] == entity.text for entity in entities)
    return [(entity.text, entity.type) for entity in entities]


def test_the_request_is_as_documented(annotator, llm):
    text = f" {TEXT}\r\n"
    assert quotes(annotator(), text) == [("Ada", "PER"), ("Babbage", "PER"), ("London", "LOC")]
    (call,) = llm.calls
    assert call.headers["Authorization"] == f"Bearer {KEY}"
    assert call.body["model"] == "toy"
    assert call.body["messages"][-1] == {"role": "user", "content": text}
    assert "- PER: A person" in call.body["messages"][0]["content"]
    assert '"enum": ["LOC", "PER"]' in json.dumps(call.body["response_format"])


def test_the_environment_sends_text_nowhere_else(annotator, llm, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    with mock_llm.serving() as other:
        for name in ("OPENAI_BASE_URL", "http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, other.url)
        monkeypatch.setenv("no_proxy", "")
        assert quotes(annotator(), "Ada")
        assert "Authorization" not in llm.calls[0].headers
        llm.behave = lambda call: error(307, Location=f"{other.url}/chat/completions")
        with pytest.raises(InputError, match="redirect"):
            quotes(annotator(), "Babbage")
        assert not other.calls


@pytest.mark.parametrize(
    "url",
    ["", "localhost:80/v1", "http://", "http://a:b/", f"http://me:{KEY}@a/v1", f"http://a/v1?key={KEY}"],
)
def test_a_bad_endpoint_is_refused_and_not_repeated(url):
    with pytest.raises(InputError, match="--endpoint") as refusal:
        checked_endpoint(url)
    assert KEY not in str(refusal.value)


@pytest.mark.parametrize(
    "text", ["Ada met Ada in London. " * 300, "李明在北京。北京很大😀。" * 300], ids=["en", "zh"]
)
def test_a_long_document_goes_in_pieces(annotator, llm, text):
    text += "\ud83d Ada"
    assert quotes(annotator(), text) == mock_llm.quotes_in(text)
    assert max(len(piece.encode()) for piece in llm.texts) <= 2500


@pytest.mark.parametrize(
    "too_much",
    [
        completion('{"entities": [{"text": "Ada", "ty', "length"),
        error(400, "the request exceeds the available context size", "exceed_context_size_error"),
    ],
)
def test_what_does_not_fit_is_asked_in_smaller_pieces_and_once(annotator, llm, too_much):
    text = " ".join(f"Ada saw London {number} times." for number in range(12))
    llm.behave = lambda call: too_much if len(call.text) > 100 else None
    assert quotes(annotator(), text) == mock_llm.quotes_in(text)
    sent = len(llm.calls)
    assert quotes(annotator(), text) == mock_llm.quotes_in(text)
    assert len(llm.calls) == sent


def test_a_prompt_that_never_fits_stops_the_job(annotator, llm):
    llm.behave = lambda call: error(400, "This model's maximum context length is 64 tokens")
    with pytest.raises(InputError, match="longer context"):
        quotes(annotator(), TEXT * 4)


def test_invented_quotes_and_types_are_counted(annotator, llm):
    llm.behave = lambda call: answer([("Ada", "per"), ("Paris", "LOC"), ("met", "../VERB"), ("Ada", "PER")])
    (labels,) = label(annotator(), TEXT)
    assert labels.spans == [("PER", 0, 3)]
    assert labels.counts == {"unplaced": 2, "unknown_types": 1}


FAILURES = {
    "server error": error(500, f"Oops, {KEY}"),
    "rate limit": error(429),
    "not a completion": (200, b"<html>", {}),
    "no choice": (200, {"choices": []}, {}),
    "malformed": completion("I see Ada."),
    "empty": completion(None),
    "always cut": completion('{"entities": []}', "length"),
    "refusal": completion(None, refusal="No."),
    "filtered": completion('{"entities": []}', "content_filter"),
    "filtered prompt": error(400, code="content_filter"),
    "bad request": error(400),
}


@pytest.mark.parametrize("failure", FAILURES)
def test_a_failed_document_is_not_an_empty_one_and_is_asked_again(annotator, llm, failure):
    llm.behave = lambda call: FAILURES[failure] if "Babbage" in call.text else None
    texts = ["Ada", TEXT, "Nobody", " ", "London"]
    labelled = label(annotator(concurrency=1), *texts)
    assert [bool(labels.failure) for labels in labelled] == [False, True, False, False, False]
    assert KEY not in str(labelled[1].failure)
    assert "json_schema" in llm.calls[-1].body["response_format"]

    llm.behave = lambda call: None
    llm.calls.clear()
    assert not any(labels.failure for labels in label(annotator(), *texts))
    assert llm.texts == [TEXT]


@pytest.mark.parametrize("failure", ["server error", "rate limit", "not a completion", "malformed"])
def test_a_passing_error_is_retried(annotator, llm, failure):
    llm.behave = lambda call: FAILURES[failure] if call.attempt == 1 else None
    assert quotes(annotator(), "Ada") == [("Ada", "PER")]


def test_a_timeout_is_retried(annotator, llm):
    has_retried = threading.Event()
    llm.behave = lambda call: has_retried.set() if call.attempt > 1 else has_retried.wait(60) and error(500)
    assert quotes(annotator(timeout=0.3), "Ada") == [("Ada", "PER")]


def test_a_rate_limit_is_waited_out_as_the_server_asks(annotator, llm):
    llm.behave = lambda call: error(429, retry_after=0.2) if call.attempt == 1 else None
    assert quotes(annotator(), "Ada")
    assert llm.calls[1].time - llm.calls[0].time >= 0.2
    assert requested_wait({"retry-after-ms": "1500", "retry-after": "2"}) == 1.5
    assert 50 < requested_wait({"retry-after": formatdate(time.time() + 100, usegmt=True)}) <= 100
    assert requested_wait({"retry-after": "soon"}) == 0


@pytest.mark.parametrize(
    ("response", "cure"),
    [
        (error(401, f"Incorrect API key provided: {KEY}"), "Set OPENAI_API_KEY"),
        (error(404, "The model `toy` does not exist", "model_not_found"), "--llm"),
        (error(400, "Invalid model: toy"), "--llm"),
        (error(404), "/v1"),
        (error(429, "You exceeded your current quota", "insufficient_quota"), "no quota"),
        (error(429, retry_after=7200), "120 minutes"),
    ],
)
def test_a_permanent_error_stops_all_at_once(annotator, llm, response, cure):
    llm.behave = lambda call: response
    with pytest.raises((InputError, RunError), match=cure) as stop:
        label(annotator(), *map(str, range(500)))
    assert len(llm.calls) <= 4
    assert KEY not in str(stop.value)
    assert stop.value.__context__ is None


def test_answers_under_way_are_kept_when_the_job_stops(annotator, llm):
    both_arrived = threading.Barrier(2)

    def behave(call):
        both_arrived.wait(60)
        return time.sleep(0.1) if call.text == "Ada" else error(401)

    llm.behave = behave
    with pytest.raises(InputError):
        label(annotator(), "Babbage", "Ada")
    assert quotes(annotator(), "Ada")
    assert len(llm.calls) == 2


def test_a_server_that_is_gone_or_only_fails_stops_the_job(annotator, llm):
    with pytest.raises(RunError, match="can't be reached"):
        label(annotator(f"http://127.0.0.1:{toy.free_port()}/v1"), TEXT)
    llm.behave = lambda call: completion("?")
    with pytest.raises(RunError, match="20 requests in a row"):
        label(annotator(), *map(str, range(500)))
    assert len(llm.calls) < 500


@pytest.mark.parametrize("names_it", [True, False])
def test_settings_that_a_server_lacks_are_dropped_for_good(annotator, llm, names_it):
    lacking = ["temperature", "max_tokens", "response_format"] if names_it else ["response_format"]

    def behave(call):
        if unknown := [name for name in lacking if name in call.body]:
            return error(400, f"Unsupported parameter: {unknown[0]}" if names_it else "Bad request")
        return completion('```json\n{"entities": [{"text": "Ada", "type": "PER"}]}\n```')

    llm.behave = behave
    assert all(annotator(concurrency=1).annotate(["Ada", "Ada left"]))
    assert llm.texts.count("Ada left") == 1


def test_concurrency_is_bounded_and_used_and_a_repeated_text_is_asked_once(annotator, llm):
    all_arrived = threading.Barrier(3)
    llm.behave = lambda call: time.sleep(all_arrived.wait(60) / 1000)
    label(annotator(concurrency=3), *map(str, range(12)))
    assert llm.most_at_once == 3

    llm.behave = lambda call: time.sleep(0.05)
    usage = Counter()
    assert all(labels.spans for labels in annotator().label(["Ada"] * 8, usage))
    assert usage == {"requests": 1, "prompt_tokens": 100, "completion_tokens": 10}


def test_the_store_is_reached_with_the_callers_settings_for_buckets(annotator, monkeypatch):
    seen = []
    monkeypatch.setattr(AnswerStore, "put", lambda *_: seen.append(buckets._connection.get(None)))
    connection = buckets.Connection()
    with connection.in_use():
        label(annotator(), "Ada")
    assert seen == [connection]


def test_a_damaged_answer_is_asked_again_and_a_newer_one_refused(annotator, tmp_path):
    assert quotes(annotator(), "Ada")
    (stored,) = (path for path in tmp_path.rglob("*") if path.is_file())
    assert json.loads(stored.read_text()) == {"quotes": [["Ada", "PER"]], "format_version": 1}
    stored.write_text('{"quotes": [')
    assert quotes(annotator(), "Ada")
    stored.write_text('{"quotes": [], "format_version": 2}')
    with pytest.raises(InputError, match="format version 2"):
        quotes(annotator(), "Ada")
