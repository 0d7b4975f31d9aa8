"""`MakeRecords` on windowed collections."""

import os

import apache_beam as beam
import pytest
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.testing import test_stream
from apache_beam.transforms import trigger
from apache_beam.transforms.window import FixedWindows, Sessions, TimestampedValue

from maskmill.dataset.series import finished_time_windows
from pipeline import InputError, MakeRecords
from pipeline.transforms import primitives
from tests import toy

HOUR = 3600
FLAGS = {"sequence_length": 32, "shards": 2}
HOURS = {"1970-01-01T00-00-00": 0, "1970-01-01T01-00-00": 1, "1970-01-01T03-00-00": 3}


def texts_of(hour):
    return toy.documents(20, hour) + toy.documents(2, hour)


def check_hours(folder, build, data_command, **flags):
    assert sorted(os.listdir(folder)) == list(HOURS)
    for name, hour in HOURS.items():
        expected = build(texts_of(hour), **flags)
        assert toy.checksums(folder / name) == toy.checksums(expected)
        assert set(os.listdir(folder / name)) == set(os.listdir(expected)) - {"history"}
        assert "is whole" in data_command("verify", folder / name).out


def streaming():
    return beam.Pipeline("BundleBasedDirectRunner", PipelineOptions([], streaming=True))


@pytest.mark.slow
def test_a_stream_whose_every_step_is_tried_twice(build, data_command, vocab, tmp_path, monkeypatch):
    run_step = primitives.run_step

    def twice(function, elements):
        list(run_step(function, elements))
        return run_step(function, elements)

    monkeypatch.setattr(primitives, "run_step", twice)
    stream = test_stream.TestStream()
    for hour, elements in enumerate(
        [texts_of(0), [*texts_of(1), b"bytes", ("id", 7)], [" ", None], texts_of(3)]
    ):
        stream.advance_watermark_to(hour * HOUR).add_elements(elements[:9]).add_elements(elements[9:])
    stream.advance_watermark_to(5 * HOUR).add_elements([TimestampedValue("w1 w2 w3", 7)])  # Too late.
    with streaming() as job:
        hourly = job | stream.advance_watermark_to_infinity() | beam.WindowInto(FixedWindows(HOUR))
        hourly | MakeRecords(tmp_path / "out", vocab, **FLAGS, dedup="exact")
    check_hours(tmp_path / "out", build, data_command, dedup="exact")
    assert [toy.manifest(tmp_path / "out" / name)["stats"]["skipped"] for name in HOURS] == [0, 2, 0]


def test_bounded_windows(build, data_command, vocab, tmp_path):
    stamped = [(hour * HOUR + 5, text) for hour in HOURS.values() for text in texts_of(hour)]
    for some in (stamped, stamped[:5]):  # A second job leaves a finished window as it is.
        with beam.Pipeline(FnApiRunner(bundle_repeat=1)) as job:
            texts = job | beam.Create(some) | beam.MapTuple(lambda at, text: TimestampedValue(text, at))
            texts | beam.WindowInto(FixedWindows(HOUR)) | MakeRecords(tmp_path / "out", vocab, **FLAGS)
    check_hours(tmp_path / "out", build, data_command)


EARLY = {
    "trigger": trigger.AfterWatermark(early=trigger.AfterCount(5)),
    "accumulation_mode": trigger.AccumulationMode.DISCARDING,
}


@pytest.mark.parametrize(
    ("windows", "message"),
    [
        (beam.Map(str), "Put beam.WindowInto"),
        (beam.WindowInto(Sessions(60)), "sessions"),
        (beam.WindowInto(FixedWindows(60), allowed_lateness=10), "allowed_lateness"),
        (beam.WindowInto(FixedWindows(60), **EARLY), "trigger"),
    ],
)
def test_what_would_be_written_twice_or_never_is_refused(vocab, tmp_path, windows, message):
    with pytest.raises(InputError, match=message):
        (
            streaming()
            | test_stream.TestStream().add_elements(["w1"])
            | windows
            | MakeRecords(tmp_path / "out", vocab)
        )
    assert not (tmp_path / "out").exists()


def test_a_stream_that_is_drained_inside_a_window_loses_nothing_and_repeats_nothing(vocab, tmp_path):
    texts = toy.documents(30, lengths=(10, 20))
    for arrived in (texts[:12], texts[8:], texts):  # The source delivers some again.
        stream = test_stream.TestStream().add_elements([TimestampedValue(text, 5) for text in arrived])
        with streaming() as job:
            hourly = job | stream.advance_watermark_to_infinity() | beam.WindowInto(FixedWindows(HOUR))
            hourly | MakeRecords(
                tmp_path, vocab, sequence_length=64, shards=1, validation_fraction=0, no_next_sentence=True
            )
    windows = finished_time_windows(str(tmp_path))
    assert windows == ["1970-01-01T00-00-00", "1970-01-01T00-00-00.2"]
    rows = [row[row > toy.MASK].tolist() for name in windows for row in toy.rows(tmp_path / name).original]
    assert sorted(rows) == sorted(map(toy.ids_of, texts))


@pytest.mark.parametrize("dry_run", [False, True])
def test_building_another_graph_leaves_a_live_job_alone(vocab, tmp_path, dry_run):
    with beam.Pipeline(FnApiRunner()) as live:
        live | beam.Create(texts_of(0)) | MakeRecords(tmp_path, vocab, **FLAGS)
        never_run = beam.Pipeline(FnApiRunner(), PipelineOptions([], dry_run=dry_run))
        never_run | beam.Create(["w1"]) | MakeRecords(tmp_path, vocab, **FLAGS)
    assert toy.manifest(tmp_path)["stats"]["documents"] == 22 and not (tmp_path / ".maskmill").exists()
