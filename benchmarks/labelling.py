"""`label` beside its teacher alone, and the memory of `label` and `ner-train` at ten times the text.

python -m benchmarks.labelling DATA TEACHER_EXPORT
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.bc5cdr import TINY, Bc5cdr, write_text
from benchmarks.measure import measure
from maskmill.annotations.passage import Passage
from maskmill.tagging.export import Export

COPIES = (3, 30)  # Of the raw text.
# Only the first steps are run, as the stream's memory is all in use by then.
SHORT_RUN = (
    "import sys, trainer.cli, trainer.training.loop as loop; steps = loop._Loop.train\n"
    "def train(self): self.task.steps = 300; steps(self)\n"
    "loop._Loop.train = train; sys.exit(trainer.cli.main())"
)


def label(text: Path, output: Path, *flags: object) -> list[str]:
    arguments = "label", "--input", text, "--output", output, "--tokenizer", TINY, *flags
    return [sys.executable, "-m", "pipeline", *map(str, arguments)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("teacher")
    args = parser.parse_args()
    data = Bc5cdr(args.data)
    # All on one core, since a core gets less done in a CPU second while its neighbour is busy.
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        teacher = Export.load(args.teacher, threads=1).predictor()
        sample = data.raw[::10]
        started = time.process_time()
        list(teacher.predict([Passage(sentence.text)] for sentence in sample))
        alone = sum(len(sentence.words) for sentence in sample) / (time.process_time() - started)
        job = measure(label(write_text(folder / "raw", data.raw), folder / "out", "--model", args.teacher))
        in_job = sum(len(sentence.words) for sentence in data.raw) / job.cpu
        print(
            f"Words a CPU second: the teacher {alone:,.0f}; label, with its start, {in_job:,.0f}", flush=True
        )

        for copies in COPIES:
            output = folder / f"labelled{copies}"
            labelling = measure(
                label(write_text(folder / "raw", data.raw * copies), output, "--terms", data.terms)
            )
            flags = "--train", output, "--model", TINY, "--output", folder / f"run{copies}"
            training = measure([sys.executable, "-c", SHORT_RUN, "ner-train", *map(str, flags)])
            print(
                f"{copies} copies: label {labelling.peak / 1e6:,.0f} MB, "
                f"ner-train {training.peak / 1e6:,.0f} MB",
                flush=True,
            )


if __name__ == "__main__":
    main()
