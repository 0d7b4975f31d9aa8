"""Pre-training as a task for the loop."""

import tensorflow as tf

from pipeline.base.arithmetic import ceil_div
from trainer.bert.dropout import fold
from trainer.bert.folder import write_model
from trainer.pretrain.model import NEXT_SENTENCE_WEIGHTS, PretrainingModel
from trainer.pretrain.objective import EPSILON
from trainer.pretrain.options import PretrainOptions
from trainer.pretrain.records import Features, Records
from trainer.pretrain.scoring import Scorer
from trainer.pretrain.token_loss import chunk_size, score_tokens
from trainer.training.options import TrainingOptions
from trainer.training.task import Scores, Sums, Task
from trainer.types import Tensor

_FEWEST_STEPS = 1000
_INTERIM_RECORDS = 5000  # Validations before the last one stop here, however large the split is.


class Pretraining(Task):
    title = "A pre-trained BERT"
    curves = ("pooled_perplexity", "masked_accuracy", "next_sentence_accuracy")

    def __init__(
        self,
        model: PretrainingModel,
        records: Records,
        scorer: Scorer,
        options: PretrainOptions,
        training: TrainingOptions,
    ) -> None:
        self.model, self._records, self._scorer = model, records, scorer
        self._options, self._training = options, training
        self._has_pairs = not records.settings.no_next_sentence
        self.weights = {
            name: weight
            for name, weight in model.named_weights().items()
            if self._has_pairs or not name.startswith(NEXT_SENTENCE_WEIGHTS)
        }
        epoch = ceil_div(records.manifest.records("train"), training.batch_size)
        self.steps = options.steps or max(_FEWEST_STEPS, epoch)
        self.validate_every = options.validate_every or min(max(self.steps // 10, 100), 5000)

    def batches(self, start: int, first: int, count: int) -> tf.data.Dataset:
        size, seed = self._training.batch_size, self._training.seed
        return self._records.training_batches(size, seed, self._options.remask, start, first, count)

    def gradients(self, batch: Features, seed: Tensor, scale: Tensor) -> tuple[list[Tensor], Sums]:
        model, selected, penalty_weight = self.model, batch["selected"], self._options.penalty_weight
        with tf.GradientTape() as tape:
            state = model.encode(batch["masked"], batch["segments"], fold(seed, 0))
            pair_loss = tf.constant(0.0)
            if self._has_pairs:
                logits = model.next_sentence_logits(state, selected.shape[1], fold(seed, 1))
                classes = tf.cast(1 - batch["has_next"], tf.int32)
                pair_loss = tf.reduce_sum(tf.nn.sparse_softmax_cross_entropy_with_logits(classes, logits))

        # The token loss brings its own gradients, and the tape carries the state's back through the encoder.
        shares = selected / (tf.reduce_sum(selected, -1, keepdims=True) + EPSILON)
        chunk = chunk_size(state.shape[0], self._records.settings.mask_rate)
        scores, (of_state, *direct) = score_tokens(
            model, state, batch["original"], shares * scale, chunk, penalty_weight, fold(seed, 2)
        )
        gradients = self.dense_gradients(tape, [state, pair_loss], [of_state, scale])
        places = {id(weight): place for place, weight in enumerate(self.weights.values())}
        for weight, gradient in zip(model.token_weights, direct, strict=True):
            gradients[places[id(weight)]] += gradient

        return gradients, {
            "loss": tf.reduce_sum(shares * (scores.cross_entropy - penalty_weight * scores.entropy))
            + pair_loss,
            "rows": tf.constant(float(selected.shape[0])),
            "units": tf.constant(float(state.shape[0])),
        }

    def validate(self, is_last: bool) -> Scores:
        available = self._records.manifest.records("validation")
        return (
            self._scorer.score("validation", available if is_last else _INTERIM_RECORDS) if available else {}
        )

    def export(self, folder: str) -> None:
        model, head = self.model, {"architectures": ["BertForPreTraining"]}
        write_model(folder, model.config, self._records.tokenizer, model.named_weights(), head)
