"""What resuming and appending save a build: python -m benchmarks.resuming CORPUS... --megabytes 1000"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from benchmarks.cleaning import write_distinct
from benchmarks.corpus import read_texts
from benchmarks.measure import Measure, measure, median
from benchmarks.race import ROOT, contender
from maskmill.dataset.manifest import Manifest, read_manifest
from maskmill.dataset.reader import read_rows
from maskmill.tokenizer.files import load_tokenizer
from pipeline.report.verify import find_damage

PLANTED = 100


class Builds:
    """Runs `maskmill-data build` on one corpus, into `output`."""

    def __init__(self, texts: Path, tokenizer: Path, scratch: Path) -> None:
        self.texts = texts
        self.tokenizer = tokenizer
        self.output = scratch / "dataset"

    def command(self, *flags: object) -> list[str]:
        paths = "--input", self.texts, "--output", self.output, "--tokenizer", self.tokenizer
        return contender(sys.executable, "build_maskmill", "build", *paths, *flags)

    def fresh(self, *flags: object, checkout: Path = ROOT) -> Measure:
        shutil.rmtree(self.output, ignore_errors=True)
        os.environ["PYTHONPATH"] = str(checkout)
        measured = measure(self.command(*flags), checkout)
        os.environ["PYTHONPATH"] = str(ROOT)
        return measured

    def manifest(self) -> Manifest:
        return read_manifest(str(self.output))

    def megabytes(self, pattern: str) -> float:
        return sum(path.stat().st_size for path in self.output.glob(pattern) if path.is_file()) / 1e6


def beside_release(builds: Builds, release: Path, repeats: int) -> None:
    timings: dict[Path, list[Measure]] = {release: [], ROOT: []}
    shards = []
    for turn in range(repeats):
        for checkout in [release, ROOT][:: -1 if turn % 2 else 1]:
            timings[checkout].append(builds.fresh(checkout=checkout))
            shards.append(builds.manifest().all_shards())
    theirs, ours = map(median, timings.values())
    for name, (whole, cpu, peak, _) in (("That release", theirs), ("This tree", ours)):
        print(f"{name}: {whole:.2f} s, {cpu:.2f} CPU seconds, {peak / 1e6:.0f} MB")
    print(f"Ratio {ours.whole / theirs.whole:.3f}. Same shards: {all(each == shards[0] for each in shards)}")


def kill_and_resume(builds: Builds, *flags: object) -> Measure:
    """Returns the measure of an unbroken build, whose dataset is left in the output folder."""
    whole = builds.fresh(*flags)
    expected = builds.manifest()
    shutil.rmtree(builds.output)
    process = subprocess.Popen(
        builds.command(*flags), cwd=ROOT, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    with suppress(subprocess.TimeoutExpired):
        process.wait(0.7 * whole.whole)
    process.kill()
    process.wait()
    kept = builds.megabytes(".maskmill-parts/**/*")
    second = measure(builds.command(*flags))
    print(
        f"{' '.join(map(str, flags)) or 'Plain'}: {whole.whole:.1f} s and {whole.peak / 1e6:.0f} MB whole. "
        f"Killed at 70% with {kept:.0f} MB of shuffle, the second run takes {second.whole:.1f} s, or "
        f"{second.whole / whole.whole:.0%}. Same manifest: {builds.manifest() == expected}"
    )
    return whole


def append(builds: Builds, whole: Measure, texts: list[str], megabytes: float) -> None:
    """Appends 1% of new text, and near copies of some old documents, to a dataset built with --dedup near."""
    before = builds.manifest()
    print(f"Shards {builds.megabytes('*.tfrecord'):.0f} MB, history {builds.megabytes('history/*'):.0f} MB")
    new = builds.output.with_name("new")
    write_distinct(texts, megabytes / 100, new, seed=1)
    new_texts = read_texts([str(new)])
    with open(builds.texts / "0.jsonl", encoding="utf-8") as file:
        old_texts = (json.loads(line)["text"] for line in file)
        copies = [
            f"{text} Edited." for text in islice((text for text in old_texts if len(text) > 2000), PLANTED)
        ]
    (new / "copies.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in copies))
    added = measure(builds.command("--dedup", "near", "--input", new, "--append"))
    print(
        f"Appending takes {added.whole:.1f} s. Start-up aside, that is {added.working:.2f} s against "
        f"{whole.working:.1f} s, or {added.working / whole.working:.1%}."
    )

    after = builds.manifest()
    lists = [builds.output / file.path for file in after.dropped.files[len(before.dropped.files) :]]
    dropped = [json.loads(line)["id"] for path in lists for line in path.read_text().splitlines()]
    planted = sum("copies.jsonl" in id for id in dropped)
    print(f"Dropped {planted} of {len(copies)} planted copies, and {len(dropped) - planted} other documents.")
    expected = len(load_tokenizer(str(builds.tokenizer)).encode(new_texts)[0])
    stored = 0
    for split, shards in after.splits.items():
        appended = replace(after, splits={split: shards[len(before.splits[split]) :]}, builds=[])
        for rows in read_rows(str(builds.output), appended, split, 4096) if appended.records(split) else ():
            stored += int((rows.original != after.special_tokens.pad).sum()) - 3 * len(rows)
    print(f"The new text has {expected:,} tokens, and the new shards {stored:,}.")
    print(f"Damaged files: {list(find_damage(str(builds.output), after))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="+", type=os.path.abspath)
    parser.add_argument("--tokenizer", default="google-bert/bert-base-uncased")
    parser.add_argument("--megabytes", type=float, default=1000)
    parser.add_argument("--texts", type=Path, help="a folder to keep the made-up text in, for the next run")
    parser.add_argument("--release", type=Path, help="only compare a plain build with that of this checkout")
    parser.add_argument("--repeats", type=int, default=3, help="of that comparison; medians are shown")
    args = parser.parse_args()

    texts = read_texts(args.corpus)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        builds = Builds((args.texts or scratch) / f"{args.megabytes:g}", scratch / "tokenizer.json", scratch)
        builds.tokenizer.write_bytes(load_tokenizer(args.tokenizer).definition)
        if not builds.texts.exists():
            write_distinct(texts, args.megabytes, builds.texts, seed=0)
        if args.release:
            beside_release(builds, args.release, args.repeats)
            return
        kill_and_resume(builds)
        append(builds, kill_and_resume(builds, "--dedup", "near"), texts, args.megabytes)


if __name__ == "__main__":
    main()
