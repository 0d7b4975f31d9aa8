"""What the numbers of a pre-training run mean, in sentences that say what to do."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from maskmill.dataset.manifest import MANY_UNKNOWN, Manifest
from trainer.training.trainable import Curve, Finding

CLEARLY_WORSE = 1.05  # A ratio of perplexities. Late in a healthy run they wander by a percent or two.
_WORSE_THAN_START = 1.005
_STILL_FALLING = 1.05  # Over the last third of a run.
_FEW_LABELS = 1000  # The loss of a token varies by about 3, so these give a perplexity to within 20%.


@dataclass(frozen=True)
class DatasetHistory:
    """What became of one dataset of --data or --validate-on."""

    path: str
    manifest: Manifest
    epochs: float  # 0 if it was only scored.
    perplexities: Curve  # Pooled, at each validation, on the same records.


def _mean_loss(losses: Curve, after: float, until: float) -> float:
    """Return the mean training loss of a range of steps, or NaN if none was logged there."""
    in_range = [loss for step, loss in losses if after < step <= until]
    return fmean(in_range) if in_range else math.nan


def _training_loss_fell(losses: Curve, since: int) -> bool:
    """Return whether the training loss was lower at the end of a run than just after a step."""
    last_step = losses[-1][0] if losses else 0
    quarter = (last_step - since) / 4
    return _mean_loss(losses, last_step - quarter, last_step) < _mean_loss(losses, since, since + quarter)


def _overfitting(dataset: DatasetHistory, losses: Curve, is_remasked: bool) -> Finding | None:
    best_step, best = min(dataset.perplexities, key=lambda point: point[1])
    last_step, last = dataset.perplexities[-1]
    if last <= CLEARLY_WORSE * best or dataset.epochs <= 1 or not _training_loss_fell(losses, best_step):
        return None
    began = f"after step {best_step:,}" if best_step else f"before step {dataset.perplexities[1][0]:,}"
    fewer_steps = f"--steps {best_step}" if best_step else "fewer --steps"
    return Finding(
        f"The model overfits {dataset.path}, which it went over {dataset.epochs:,.1f} times. That began "
        f"{began}: the validation perplexity rose from {best:,.1f} to {last:,.1f} at step {last_step:,}, "
        f"while the training loss fell. Add text{'' if is_remasked else ' or --remask'}, or train with "
        f"{fewer_steps}.",
        "overfitting begins",
        best_step,
    )


def _harm(dataset: DatasetHistory, is_mixed: bool, learning_rate: float) -> Finding | None:
    """Return a finding if a perplexity ended above where it began, or clearly above its lowest."""
    step, before = min(dataset.perplexities, key=lambda point: point[1])
    _, last = dataset.perplexities[-1]
    if last <= CLEARLY_WORSE * before:
        step, before = dataset.perplexities[0]
        if step or last <= _WORSE_THAN_START * before:
            return None
    cure = "add --remask or more text"
    if is_mixed or not dataset.epochs:
        cure = "give it more of --weights" if dataset.epochs else "mix it into --data"
    return Finding(
        f"The model ended worse than it {f'was at step {step:,}' if step else 'began'} on {dataset.path}: "
        f"its pooled perplexity went from {before:,.1f} to {last:,.1f}. If that matters, start again with a "
        f"--learning-rate below {learning_rate:g}, or {cure}.",
        "worse from here",
        step,
    )


def _still_falling(dataset: DatasetHistory, losses: Curve, steps: int) -> Finding | None:
    """Judge the last third of the run by validation or, if none came before it, by the training loss."""
    earlier = [(step, value) for step, value in dataset.perplexities if 0 < step <= 0.7 * steps]
    if earlier:
        step, before = earlier[-1]
        _, last = dataset.perplexities[-1]
        is_falling = before > _STILL_FALLING * last
        evidence = f"the validation perplexity on {dataset.path} went from {before:,.1f} to {last:,.1f}"
    else:
        step = 2 * steps // 3
        before = _mean_loss(losses, steps / 3, step)
        last = _mean_loss(losses, step, steps)
        # After the first epoch, the training loss also falls by learning the rows by heart.
        is_falling = dataset.epochs <= 1 and before - last > math.log(_STILL_FALLING)
        evidence = f"the training loss went from {before:.2f} to {last:.2f}"
    if not is_falling:
        return None
    return Finding(
        f"The loss is still falling: after step {step:,}, {evidence}. For a better model, train a new run "
        f"for longer, as with --steps {3 * steps}.",
        "still falling",
        step,
    )


def _data_findings(dataset: DatasetHistory) -> Iterator[Finding]:
    manifest = dataset.manifest
    settings = manifest.settings
    rows = manifest.records("validation")
    labels = rows * settings.sequence_length * (1 - manifest.padding_share) * settings.mask_rate
    if rows and labels < _FEW_LABELS:
        yield Finding(
            f"The validation set of {dataset.path} is too small to judge by: its {rows:,} rows have about "
            f"{labels:,.0f} masked tokens. Build it again with more text or a larger --validation-fraction.",
            "small validation set",
        )
    if manifest.unknown_share > MANY_UNKNOWN:
        yield Finding(
            f"{manifest.unknown_share:.1%} of the tokens in {dataset.path} are unknown to the tokenizer, so "
            "the model learns nothing of those words. Use a model for this language, or build the dataset "
            "with a vocabulary from `maskmill-data vocab`.",
            "many unknown tokens",
        )


def findings_of(
    datasets: Sequence[DatasetHistory], losses: Curve, steps: int, learning_rate: float, is_remasked: bool
) -> list[Finding]:
    """Return the findings of a finished run, given its training `losses`."""
    is_mixed = sum(dataset.epochs > 0 for dataset in datasets) > 1
    scored = [dataset for dataset in datasets if dataset.perplexities]
    trends = [
        _overfitting(dataset, losses, is_remasked) or _harm(dataset, is_mixed, learning_rate)
        for dataset in scored
    ]
    if not any(trend and dataset.epochs for trend, dataset in zip(trends, scored, strict=True)):
        trends.append(_still_falling(datasets[0], losses, steps))
    findings = [trend for trend in trends if trend]
    if not scored:
        no_validation = (
            "There is no validation set to judge by, so overfitting would go unseen. Build the dataset "
            "again with more documents or a larger --validation-fraction."
        )
        findings.append(Finding(no_validation, "no validation set"))
    return findings + [finding for dataset in datasets for finding in _data_findings(dataset)]
