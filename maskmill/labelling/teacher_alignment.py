"""A teacher's probabilities for a student's words and labels, whatever the teacher's own words and tags."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from maskmill.annotations.passage import Passage
from maskmill.annotations.tags import split_tag
from maskmill.annotators.recognizer import Recognizer
from maskmill.labelling.records import sentence_texts
from maskmill.tagging.predictor import Predictor
from maskmill.words.tag_ids import BEGIN, INSIDE, OUTSIDE, begin_id, inside_id, tag_count
from maskmill.words.tokenization import TokenizedText


def teacher_probabilities(teacher: Recognizer, text: TokenizedText, types: Sequence[str]) -> np.ndarray:
    """Run the teacher on the student's sentences. Returns (words, labels), for these types' IOB2 labels."""
    probabilities = np.zeros((text.word_count, tag_count(len(types))), np.float32)
    if not text.word_count:
        return probabilities
    marginals, char_start, char_end = _predict_sentences(teacher.predictor, text)
    labels = [teacher.renaming.tag(label) for label in teacher.predictor.settings.labels]

    # Each of the student's words takes after the first of the teacher's words that it overlaps.
    source = np.searchsorted(char_end, text.char_start, side="right")
    has_source = np.append(char_start, len(text.text))[source] < text.char_end
    probabilities[~has_source, OUTSIDE] = 1
    probabilities[has_source] = as_iob2_marginals(marginals, labels, types)[source[has_source]]

    # Where the student splits a word that the teacher doesn't, only the first part can begin an entity.
    continues = np.append(False, (source[1:] == source[:-1]) & has_source[:-1])
    probabilities[continues, INSIDE] += probabilities[continues, BEGIN]
    probabilities[continues, BEGIN] = 0
    return open_entities_with_begin(probabilities, text.sentence_bounds)


def _predict_sentences(teacher: Predictor, text: TokenizedText) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the marginals of the teacher's own words, and where in `text` those start and end."""
    # A public teacher would not split sentences itself. They stay in their documents, as context.
    sentences = [Passage(sentence) for sentence in sentence_texts(text)]
    first_sentences = np.searchsorted(text.sentence_bounds, text.document_bounds).tolist()
    predictions = teacher.predict(sentences[first:end] for first, end in pairwise(first_sentences))
    marginals = []
    char_start = []
    char_end = []
    for prediction, offset in zip(predictions, text.char_start[text.sentence_bounds[:-1]], strict=True):
        marginals.append(prediction.marginals)
        char_start.append(prediction.char_start + offset)
        char_end.append(prediction.char_end + offset)
    return np.concatenate(marginals), np.concatenate(char_start), np.concatenate(char_end)


def as_iob2_marginals(marginals: np.ndarray, labels: Sequence[str], types: Sequence[str]) -> np.ndarray:
    """Convert probabilities (words, labels) in any scheme to those of the IOB2 labels of `types`."""
    converted = np.zeros((len(marginals), tag_count(len(types))))
    for column, label in enumerate(labels):
        prefix, type = split_tag(label)
        tag_id = begin_id if prefix in "BSU" else inside_id
        target = OUTSIDE if label == "O" else tag_id(types.index(type))
        converted[:, target] += marginals[:, column]
    return converted


def open_entities_with_begin(probabilities: np.ndarray, sentence_bounds: np.ndarray) -> np.ndarray:
    """Return the probabilities with the part of each I- that continues nothing moved to its B-.

    This is conlleval's rule, for probabilities. It makes IOB2 of a teacher that tags in IO or IOB1.
    """
    # (words, types)
    in_entity = probabilities[:, BEGIN] + probabilities[:, INSIDE]
    previous_in_entity = np.roll(in_entity, 1, axis=0)
    previous_in_entity[sentence_bounds[:-1]] = 0
    inside = np.minimum(probabilities[:, INSIDE], previous_in_entity)

    opened = probabilities.copy()
    opened[:, BEGIN] = in_entity - inside
    opened[:, INSIDE] = inside
    return opened
