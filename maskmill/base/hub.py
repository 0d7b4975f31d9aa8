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
"""Gives the content of a folder's file by its name, or None when there is no such file."""

_LOG_IN = "accept any terms on its page, then log in with `hf auth login` or set HF_TOKEN"


def is_hub_name(source: str) -> bool:
    return not os.path.exists(source) and bool(re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?(@\w[\w./-]*)?", source))


class Folder:
    """On this machine or in a bucket."""

    revision: str | None = None

    def __init__(self, source: str) -> None:
        self.source = source

    def read(self, name: str) -> bytes | None:
        return storage.read_in(self.source, name)


class HubFolder(Folder):
    """The first file that is found sets `revision`, and all others come from that commit.

    A failure of the hub never passes for a missing file: without its tokenizer_config.json, a tokenizer
    could read text in the wrong case.
    """

    def __init__(self, source: str, holding: str) -> None:
        super().__init__(source)
        self._hub = require("huggingface_hub")
        self._repository, _, wanted = source.partition("@")
        self._wanted = wanted or "main"
        self._not_found = f"Found no {holding} at {source}: there is no such folder here, and"
        settings = require("huggingface_hub.constants")
        self._is_offline = settings.HF_HUB_OFFLINE
        self._cache = Path(settings.HF_HUB_CACHE, "models--" + self._repository.replace("/", "--"))
        self._absent: set[str] = set()

    def read(self, name: str) -> bytes | None:
        cached = self._hub.try_to_load_from_cache(
            self._repository, name, revision=self.revision or self._wanted
        )
        if self._is_offline:
            self._check_is_cached()
        if self._is_offline or (self.revision and cached):
            path = cached if isinstance(cached, str) else None
        else:
            path = self._download(name, was_absent=bool(cached) and not isinstance(cached, str))
        if path:
            self.revision = Path(path).parents[name.count("/")].name
        self._remember_absent()
        return Path(path).read_bytes() if path else None

    def _check_is_cached(self) -> None:
        if not any((self._cache / part / self._wanted).exists() for part in ("refs", "snapshots")):
            raise InputError(f"{self._not_found} it isn't in the cache. Run once without HF_HUB_OFFLINE.")

    def _remember_absent(self) -> None:
        """huggingface_hub does so only when the answer names the commit, and a mirror's may not."""
        with suppress(OSError):  # The cache may be read-only.
            while self.revision and self._absent:
                marker = self._cache / ".no_exist" / self.revision / self._absent.pop()
                marker.parent.mkdir(parents=True, exist_ok=True)
                marker.touch()

    def _download(self, name: str, was_absent: bool) -> str | None:
        errors = require("huggingface_hub.errors")
        try:
            return self._hub.hf_hub_download(self._repository, name, revision=self.revision or self._wanted)
        except errors.GatedRepoError:
            raise InputError(f"{self._repository} is gated: {_LOG_IN}.") from None
        except errors.RevisionNotFoundError:
            raise InputError(
                f"{self._repository} has no revision {self._wanted}. Give a branch, a tag or a commit."
            ) from None
        except (errors.RepositoryNotFoundError, errors.HFValidationError):
            raise InputError(
                f"{self._not_found} the hub has no such model. Check the name. If it is private, {_LOG_IN}."
            ) from None
        except Exception as error:  # Its HTTP library, and so its errors, differ between versions.
            if getattr(error, "errno", None):  # The disk's fault.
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
                "give a folder, or set HF_HUB_OFFLINE=1 to make do with the cache."
            )
        return None


def open_folder(source: str, holding: str = "model") -> Folder:
    """`source` is a path, a URL, NAME or NAME@REVISION. `holding` is what messages say was looked for."""
    return HubFolder(source, holding) if is_hub_name(source) else Folder(source)
