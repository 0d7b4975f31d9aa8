"""The files that the chief writes once a run has taken its last step."""

from maskmill.base import storage
from maskmill.base.terminal import log
from trainer.models.folder import CONFIG
from trainer.models.tensor_files import SAFETENSORS
from trainer.training.model_card import MODEL_CARD, write_model_card
from trainer.training.run import Run
from trainer.training.saver import Saver
from trainer.training.trainable import Conclusion, Task
from trainer.types import Scores


def write_last_files(
    task: Task, run: Run, saver: Saver, scores: Scores, conclusion: Conclusion, has_trained: bool
) -> None:
    """Put the model to keep in its folder, and write its card and the curves.

    A run that had already finished only writes what it has lost, as its card may have been edited since.
    """
    saver.wait()
    folders = run.folders
    files = storage.names_in(folders.model)
    is_lost = CONFIG not in files or SAFETENSORS not in files
    is_finishing = has_trained or MODEL_CARD not in files

    if conclusion.better and conclusion.restores_better:
        if is_finishing or is_lost:
            saver.restore_best()
        log.warning(
            f"The last model is clearly worse, so {folders.model} is that of step {scores['step']:,}."
        )
    elif is_lost:
        saver.save_model_from_checkpoint(scores["step"] if task.best_by else task.steps, scores)
    if conclusion.better and not conclusion.restores_better:
        step = conclusion.better["step"]
        log.warning(
            f"The model of step {step:,} did clearly better on validation. It is in {folders.best_model}."
        )

    if is_finishing:
        if not conclusion.better:
            saver.discard_best()
        saver.metrics.draw_curves(task.curves, conclusion.findings)
        write_model_card(folders.model, task.title, task.usage, task.command, run.options, scores)
