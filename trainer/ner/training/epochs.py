"""How many epochs `ner-train` takes by default."""

from maskmill.base.arithmetic import ceil_div

_NARROW = 256  # A hidden size.
_FEWEST_STEPS = 200
_STEPS_ON_A_CORPUS = 1400
_MOST_EPOCHS = 50


def default_epochs(width: int, steps_in_epoch: int, steps_in_files: int) -> int:
    """A small file is trained for more epochs, enough for 200 steps, but at most 50.

    An epoch has more steps than the annotation files fill if there is a labelled corpus too. A narrow student
    of one goes on improving for much longer, and gets at least twice the steps that the files alone would.
    """
    usual = 10 if width <= _NARROW else 5 if width <= 512 else 3
    if steps_in_epoch > steps_in_files and width <= _NARROW:
        steps = max(_STEPS_ON_A_CORPUS, 2 * usual * steps_in_files)
        return min(_MOST_EPOCHS, ceil_div(steps, steps_in_epoch))
    return max(usual, min(_MOST_EPOCHS, ceil_div(_FEWEST_STEPS, steps_in_epoch)))
