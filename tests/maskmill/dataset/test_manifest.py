"""A damaged manifest is refused by name, whatever the damage."""

import json
from contextlib import suppress

import pytest

from maskmill.dataset.manifest import read_manifest
from pipeline import InputError, read_batches
from pipeline.report.page import render_page
from pipeline.report.survey import survey
from pipeline.report.verify import find_damage
from tests import toy
from tests.damage import each_damage


def test_no_damage_to_any_key_gives_a_traceback(build):
    folder = build([*toy.documents(30, lengths=(9, 40)), "", "w1"], min_tokens=2, validation_fraction=0.3)
    for _ in each_damage(folder / "manifest.json"):
        with suppress(InputError):
            list(find_damage(str(folder), read_manifest(str(folder))))
            assert render_page(survey(str(folder), 1))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"vocab_size": "many"}, "manifest.json.*vocab_size"),
        ({"stats": {}}, "manifest.json.*documents"),
        ({"sequence_length": 64}, "sequence_length of its manifest.json"),
        ({"vocab_size": 3}, "special_tokens lie outside"),
        ({"dropped": {"files": [{"path": "../mine", "records": 1, "bytes": 1, "sha256": ""}]}}, "path"),
    ],
)
def test_the_message_names_file_and_key(build, change, message):
    folder = build(toy.documents(10))
    (folder / "manifest.json").write_text(json.dumps(toy.manifest(folder) | change))
    with pytest.raises(InputError, match=message):
        list(read_batches(folder))
