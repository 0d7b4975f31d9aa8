"""Whether a dev set is large enough to choose the best epoch."""

from maskmill.base.terminal import log

# With fewer, the standard error of F1 is over two points, which is more than late epochs differ by.
_FEWEST_ENTITIES = 400


def can_choose_epoch(dev_entities: int) -> bool:
    """Returns whether to keep the epoch with the best dev F1. If not, says that the last one is kept."""
    if dev_entities < _FEWEST_ENTITIES:
        log.info(
            f"The dev set has {dev_entities:,} entities, too few to tell one epoch from another, so the last "
            f"epoch is kept. Choosing one takes {_FEWEST_ENTITIES}."
        )
    return dev_entities >= _FEWEST_ENTITIES
