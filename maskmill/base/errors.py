"""The failures that are reported in one message, with no traceback."""


class InputError(ValueError):
    """A mistake in the input or the flags. The message says what, where and how to fix it."""


class RunError(RuntimeError):
    """An expected failure that is not the user's mistake, such as a dead worker."""


class LostJob(RunError):
    """A job on a cluster can't be followed any more, and may still be running."""
