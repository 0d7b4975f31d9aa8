"""The files of a Hugging Face folder, whether it is a path or a name on the hub."""

import os
import re
from collections.abc import Callable
from pathlib import Path

ReadFile = Callable[[str], bytes | None]
"""Gives the content of a folder's file by its name, or None when there is no such file."""


def is_hub_name(source: str) -> bool:
    return not os.path.exists(source) and bool(re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", source))


def read_hub_file(repository: str, name: str) -> bytes | None:
    from huggingface_hub import errors, hf_hub_download

    try:
        return Path(hf_hub_download(repository, name)).read_bytes()
    except errors.LocalEntryNotFoundError as error:
        # Offline, the cache is all there is. A failure of the hub must not pass for a missing file,
        # though: without tokenizer_config.json a cased vocabulary would be read as uncased.
        status = getattr(getattr(error.__cause__, "response", None), "status_code", 0)
        if status >= 500 or status == 429:
            raise OSError(f"The hub answered {status} for {name} of {repository}. Try again.") from None
        return None
    except (errors.EntryNotFoundError, errors.RepositoryNotFoundError, errors.HFValidationError):
        return None
