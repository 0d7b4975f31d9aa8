"""Repeated flags, escaping and the progress bar."""

import json
import sys

import pytest

from maskmill.base.terminal import as_command, json_line, printable_line, progress_bar
from pipeline.cli import main as data_main
from tests import toy
from trainer.cli import main as train_main


@pytest.mark.parametrize(
    ("main", "command", "flag"),
    [
        (data_main, "build", "--output"),
        (data_main, "build", "--tokenizer"),
        (data_main, "vocab", "--text-field"),
        (data_main, "tag", "--model"),
        (data_main, "inspect", "--html"),
        (train_main, "ner-eval", "--model"),
        (train_main, "ner-train", "--output"),
        (train_main, "export", "--model"),
    ],
)
def test_a_second_path_or_name_is_refused(capfd, main, command, flag):
    message = toy.in_process(main, capfd)(command, flag, "a", f"{flag}=b", status=2).err
    assert f"{flag} is given twice, as a and as b" in message


def test_a_second_number_overrides_the_first_with_a_warning(build, data_command):
    dataset = build(toy.documents(20))
    shown = data_command("inspect", dataset, "--examples", 1, "--examples", 2)
    assert "--examples is given twice" in shown.err
    repeated = data_command("inspect", dataset, "--examples", 2, "--examples", 2)
    assert repeated.out == shown.out and "twice" not in repeated.err


def test_every_character_survives_a_json_line_on_one_safe_line():
    text = " ".join(map(chr, range(0x10000))) + "😀"
    line = json_line({"text": text})
    assert json.loads(line.encode()) == {"text": text}
    assert len(line.splitlines()) == 1 and "\x9b" not in line and "雪" in line


def test_a_name_is_printed_on_one_line():
    assert printable_line("é\nb\x9b\u2028") == r"é\nb\x9b\u2028"


def test_the_time_left_leaves_out_a_slow_first_step(monkeypatch):
    now = [0.0]
    for clock in ("time.time", "tqdm.std.time"):
        monkeypatch.setattr(clock, lambda: now[0])
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with as_command(), progress_bar(total=23) as bar:
        for seconds in (60, 1, 1):
            now[0] += seconds
            bar.update()
        assert "3/23" in str(bar) and "<00:20" in str(bar)
