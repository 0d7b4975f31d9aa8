"""An export as a job's workers get it."""

import threading
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np

from maskmill.annotations.renaming import Renaming
from maskmill.annotators.patterns.annotator import PATTERN_PACKAGES, PATTERNS_FILE
from maskmill.annotators.recognizer import Recognizer
from maskmill.assembly import assemble_export
from maskmill.base import storage
from maskmill.outputs.folder import OWN_PREFIX, OutputFolder
from maskmill.tagging.export import Export
from maskmill.tagging.export_index import INDEX, read_index
from maskmill.tagging.window_scorer import TokenScorer, WindowScorer
from pipeline.workers.progress import meter

_STAGED_FOLDER = f"{OWN_PREFIX}-model"
_loading = threading.Lock()  # A cluster's worker starts many tasks at once, in threads.


def needs_copy(model: str, output: str) -> bool:
    """Returns whether the export is local, while the output, and so perhaps the workers, are not."""
    return storage.is_url(output) and not storage.is_url(model)


def packages_for(model: str) -> list[str]:
    """Returns the distributions that a worker needs to run an export."""
    return ["onnxruntime", *(PATTERN_PACKAGES if PATTERNS_FILE in read_index(model).checksums else ())]


def files_to_stage(model: str, output: str) -> dict[str, bytes]:
    names = [INDEX, *read_index(model).files] if needs_copy(model, output) else []
    return {f"{_STAGED_FOLDER}/{name}": storage.read_bytes(storage.join(model, name)) for name in names}


@dataclass(frozen=True)
class WorkerModel:
    model: str
    # A worker may outlive its job, and the next one find another export at the same path.
    output: OutputFolder
    threads: int
    rename: tuple[str, ...] = ()  # As the flag.
    use_gpu: bool = False

    def recognizer(self) -> Recognizer:
        """Returns the tagger, which is loaded once in each process."""
        with _loading:
            return _load(self)


def _metered(score_tokens: TokenScorer, inputs: dict[str, np.ndarray], positions: np.ndarray) -> np.ndarray:
    meter.scored(len(positions))
    return score_tokens(inputs, positions)


@lru_cache(maxsize=1)
def _load(wanted: WorkerModel) -> Recognizer:
    is_staged = needs_copy(wanted.model, wanted.output.path)
    folder = wanted.output.staged(_STAGED_FOLDER) if is_staged else wanted.model
    recognizer = assemble_export(Export.load(folder, wanted.threads, wanted.use_gpu))
    predictor = replace(recognizer.predictor, may_pad=False)
    if isinstance(scorer := predictor.scorer, WindowScorer):
        metered = replace(scorer, score_tokens=partial(_metered, scorer.score_tokens))
        predictor = replace(predictor, scorer=metered)
    return replace(recognizer, predictor=predictor, renaming=Renaming.parse(wanted.rename))
