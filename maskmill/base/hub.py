"""The files of a Hugging Face folder, whether it is a path, a URL or a name on the hub."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from maskmill.base import storage
from maskmill.base.errors import InputError, RunError
from maskmill.base.imports import require

ReadFile = Callable[[str], bytes | None]
"""A function that returns the content of a folder's file by name, or None if there is no such file."""

_LOG_IN = "accept any terms on its page, then log in with `hf auth login` or set HF_TOKEN"


def is_hub_name(source: str) -> bool:
    """Return whether `source` looks like NAME or NAME@REVISION, and is not a local path."""
    return not os.path.exists(source) and bool(re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?(@\w[\w./-]*)?", source))


class Folder:
    """A folder on this machine or in a bucket."""

    revision: str | None = None

    def __init__(self, source: str) -> None:
        self.source = source

    def read(self, name: str) -> bytes | None:
        """Return a file's content, or None if there is no such file."""
        return storage.read_in(self.source, name)


class HubFolder(Folder):
    """A repository on the hub. The first file found sets `revision`, and all others come from that commit.

    A failure of the hub is never mistaken for a missing file: without its tokenizer_config.json, a
    tokenizer could read text in the wrong case. `snapshot_download` makes that mistake: with the hub down,
    version 2.8 returned a cached folder that lacked a file that it was asked for, and raised nothing.
    """

    def __init__(self, source: str, noun: str) -> None:
        super().__init__(source)
        self._hub = require("huggingface_hub")
        self._repository, _, revision = source.partition("@")
        self._requested = revision or "main"
        self._not_found = f"Found no {noun} at {source}: there is no such folder here, and"
        settings = require("huggingface_hub.constants")
        self._is_offline = settings.HF_HUB_OFFLINE
        self._cache = Path(settings.HF_HUB_CACHE, "models--" + self._repository.replace("/", "--"))
        self._absent: set[str] = set()

    def read(self, name: str) -> bytes | None:
        # A path, None if the cache knows nothing, or a sentinel if it knows that the file is absent.
        cached = self._hub.try_to_load_from_cache(
            self._repository, name, revision=self.revision or self._requested
        )
        cached_path = cached if isinstance(cached, str) else None
        if self._is_offline:
            self._check_is_cached()
        if self._is_offline or (self.revision and cached):
            path = cached_path
        else:
            path = self._download(name, was_absent=bool(cached) and not cached_path)
        if path:
            self.revision = Path(path).parents[name.count("/")].name
        self._remember_absent()
        return Path(path).read_bytes() if path else None

    def _check_is_cached(self) -> None:
        if not any((self._cache / kind / self._requested).exists() for kind in ("refs", "snapshots")):
            raise InputError(f"{self._not_found} it isn't in the cache. Run once without HF_HUB_OFFLINE.")

    def _remember_absent(self) -> None:
        """Record the missing files in the cache.

        huggingface_hub does so only when the response names the commit, and a mirror's may not.
        """
        with suppress(OSError):  # The cache may be read-only.
            while self.revision and self._absent:
                marker = self._cache / ".no_exist" / self.revision / self._absent.pop()
                marker.parent.mkdir(parents=True, exist_ok=True)
                marker.touch()

    def _download(self, name: str, was_absent: bool) -> str | None:
        """Return the local path of a file, or None if the repository has no such file."""
        errors = require("huggingface_hub.errors")
        try:
            return self._hub.hf_hub_download(
                self._repository, name, revision=self.revision or self._requested
            )
        except errors.GatedRepoError:
            raise InputError(f"{self._repository} is gated: {_LOG_IN}.") from None
        except errors.RevisionNotFoundError:
            raise InputError(
                f"{self._repository} has no revision {self._requested}. Give a branch, a tag or a commit."
            ) from None
        except (errors.RepositoryNotFoundError, errors.HFValidationError):
            raise InputError(
                f"{self._not_found} the hub has no such model. Check the name. If it is private, {_LOG_IN}."
            ) from None
        except Exception as error:  # Its HTTP library, and so its errors, differ between versions.
            if getattr(error, "errno", None):  # A local disk error.
                raise
            cause = (error.__cause__ or error) if isinstance(error, errors.LocalEntryNotFoundError) else error
        status = getattr(getattr(cause, "response", None), "status_code", None)
        if status == 404:
            self._absent.add(name)
        elif status in (401, 403):
            start = f"For {self.source}," if self.revision else self._not_found
            raise InputError(
                f"{start} the hub refuses {name} ({status}). Check the name. If it is gated or "
                f"private, {_LOG_IN}."
            )
        elif not was_absent:
            raise RunError(
                f"The hub can't be reached for {name} of {self.source} ({status or cause}). Try again, "
                "give a folder, or set HF_HUB_OFFLINE=1 to use only the cache."
            )
        return None


def open_folder(source: str, noun: str = "model") -> Folder:
    """Open a path, a URL, NAME or NAME@REVISION. `noun` is what error messages say was looked for."""
    return HubFolder(source, noun) if is_hub_name(source) else Folder(source)
