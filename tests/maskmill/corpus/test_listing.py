"""Which files belong to a corpus."""

import gzip
import logging
import re

import pytest

from maskmill.corpus.listing import list_files
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import plan_corpus
from maskmill.corpus.reading import read_documents
from maskmill.corpus.tally import Tally
from pipeline import InputError
from tests import toy
from tests.maskmill.corpus.samples import TEXTS, arrow


def test_listing(tmp_path):
    root = tmp_path / "my corpus [2026]"
    for name in ("a.txt", "deep/b [1].txt", ".DS_Store", ".git/config", "_SUCCESS", "out/manifest.json"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("text")
    (root / "loop").symlink_to(root)
    listing = list_files(
        [str(root), str(root / "deep/b [1].txt"), str(root / "*.txt"), str(root / "*"), str(root / "ou*/**")],
        str(root / "out"),
    )
    assert sorted(listing.sizes) == [str(root / "a.txt"), str(root / "deep/b [1].txt")]
    assert sorted(listing.skipped) == [str(root / name) for name in (".DS_Store", ".git", "_SUCCESS", "out")]
    with pytest.raises(InputError, match=r"\*\.csv matches no file"):
        list_files([str(root / "*.csv")])


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("some text")


def listed(root, *inputs, exclude=()):
    tasks = plan_corpus([str(root / name) for name in inputs], CorpusOptions(exclude=exclude), 1).tasks
    return sorted(part.path.removeprefix(f"{root}/") for task in tasks for part in task)


def test_files_about_the_corpus_are_skipped_unless_asked_for(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    make(tmp_path, "a.txt", "README.md", "more/LICENSE", "more/readme.txt", "state.json")
    assert listed(tmp_path, ".") == ["a.txt", "state.json"]
    assert re.search("Skipped.*README.md.*LICENSE", caplog.text)
    assert listed(tmp_path, ".", "README.md") == ["README.md", "a.txt", "state.json"]
    assert listed(tmp_path, "**/readme*") == ["more/readme.txt"]


@pytest.mark.parametrize(
    "names",
    [
        ["LICENSE-0042.txt", "lease.txt", "licence.txt", "readme-7.md"],
        ["a/README.md", "b/README.md", "c/README.md", "index.txt"],
    ],
)
def test_documents_that_are_named_like_such_files_are_read(tmp_path, names):
    make(tmp_path, *names)
    assert listed(tmp_path, ".") == names


def test_a_folder_from_save_to_disk(build, tmp_path):
    root = tmp_path / "saved"
    make(root, "dataset_dict.json", "train/dataset_info.json", "train/state.json", "train/cache-0a.arrow")
    (root / "train/data-00000-of-00001.arrow").write_bytes(arrow([{"text": text} for text in TEXTS]))
    assert toy.checksums(build(root)) == toy.checksums(build(TEXTS))


@pytest.mark.parametrize(
    ("glob", "gone"),
    [
        ("test*", ["deep/test-0.txt", "test/b.txt"]),
        ("test", ["test/b.txt"]),
        ("test/**", ["test/b.txt"]),
        ("**/*.md", ["deep/c.md"]),
        ("deep/*.txt", ["deep/test-0.txt"]),
        ("corpus/deep/", ["deep/c.md", "deep/test-0.txt"]),
        ("{root}/a.txt", ["a.txt"]),
        ("nothing", []),
        ("./", []),
    ],
)
def test_exclude(tmp_path, monkeypatch, caplog, glob, gone):
    root, names = tmp_path / "corpus", ["a.txt", "deep/c.md", "deep/test-0.txt", "test/b.txt"]
    make(root, *names)
    monkeypatch.chdir(tmp_path)
    assert listed(root, ".", exclude=[glob.format(root=root)]) == [name for name in names if name not in gone]
    assert ("matches no file" in caplog.text) == (not gone)


@pytest.mark.parametrize(
    "names",
    [
        ("data/train-0.parquet", "data/test-0.parquet", "data/validation-0.parquet"),
        ("train/a", "test/a"),
        ("wiki.train.raw", "wiki.test.raw"),
    ],
)
def test_a_held_out_split_is_remarked_with_the_globs_that_leave_it_out(tmp_path, caplog, names):
    make(tmp_path, *names)
    assert listed(tmp_path, ".") == sorted(names)
    globs = re.findall("'(.*?)'", caplog.text.partition("--exclude")[2])
    caplog.clear()
    assert listed(tmp_path, ".", exclude=globs) == [names[0]] and not caplog.text


def test_the_order_of_inputs_does_not_choose_between_two_names(tmp_path):
    make(tmp_path, "real.txt")
    (tmp_path / "link.txt").symlink_to(tmp_path / "real.txt")
    assert (
        listed(tmp_path, "link.txt", "real.txt") == listed(tmp_path, "real.txt", "link.txt") == ["real.txt"]
    )


@pytest.mark.slow
def test_a_bucket_is_listed_and_read_like_a_folder(bucket):
    content = "".join(f"line {number}\n" for number in range(300_000))
    files = {
        "train/a": content.encode(),
        "train/b": gzip.compress(b"last"),
        "README.md": b"x",
        "test/c": b"y",
    }
    for name, data in files.items():
        bucket.put(f"listed/{name}", data)
    options = CorpusOptions(exclude="test")
    tasks = plan_corpus([f"{bucket.url}/listed"], options, 2).tasks
    texts = [document.text for task in tasks for document in read_documents(task, options, Tally())]
    assert len(tasks) > 1 and texts == [*content.splitlines(), "last"]
