"""The two Beam jobs from start to end: check everything, run, and clean up whatever happens."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

from pipeline.base import storage
from pipeline.base.errors import InputError
from pipeline.base.imports import require
from pipeline.base.terminal import log, noting_stops
from pipeline.corpus.listing import list_files
from pipeline.corpus.options import CorpusOptions
from pipeline.corpus.plan import Plan, plan_tasks
from pipeline.dataset.settings import Settings
from pipeline.dataset.staging import Staging
from pipeline.runners.launch import Launcher
from pipeline.stages.build import Build, check_tokenizer
from pipeline.stages.learn import REPORT, Learn
from pipeline.stages.parcels import Carrier
from pipeline.stages.routing import Routing, default_shards
from pipeline.tokenizer.files import load_tokenizer
from pipeline.vocab.options import VocabOptions

_LISTED = 10


@contextmanager
def _interruptible() -> Iterator[None]:
    """Ctrl-C and SIGTERM unwind as KeyboardInterrupt, whatever Beam makes of it on the way."""
    with noting_stops(at_once=True) as received:
        try:
            yield
        except Exception:
            if received:
                raise KeyboardInterrupt from None
            raise


@dataclass(frozen=True)
class Job:
    inputs: Sequence[str]
    output: str
    overwrite: bool
    corpus: CorpusOptions
    launcher: Launcher

    def _plan(self) -> Plan:
        listing = list_files(self.inputs, self.output)
        if skipped := sorted(listing.passed_over):
            more = f" and {len(skipped) - _LISTED:,} more" if len(skipped) > _LISTED else ""
            log.info(f"Passed over, as not part of the corpus: {', '.join(skipped[:_LISTED])}{more}")
        return plan_tasks(listing, self.corpus, self.launcher.workers)

    @contextmanager
    def _workspace(self) -> Iterator[Carrier]:
        """Holds the output folder, and leaves no new one behind that is empty."""
        is_new = not storage.is_url(self.output) and not os.path.exists(self.output)
        try:
            with _interruptible(), storage.locked(self.output), self.launcher.carrier(self.output) as carrier:
                yield carrier
        finally:
            if is_new:
                with suppress(OSError):
                    os.rmdir(self.output)  # Only if nothing was written.

    def build(self, settings: Settings, tokenizer_source: str) -> Any:
        """Gives Beam's result, on a cluster."""
        staging = Staging(self.output, self.overwrite)
        staging.check()
        plan = self._plan()
        tokenizer = load_tokenizer(tokenizer_source)
        check_tokenizer(tokenizer, settings)
        settings = replace(
            settings, shards=settings.shards or default_shards(plan.text_bytes, settings.passes)
        )
        sources = {"input": list(self.inputs), "tokenizer": tokenizer_source, **asdict(self.corpus)}
        with self._workspace() as carrier:
            build = Build(settings, staging, Routing.of(settings), carrier, sources)

            def chain(pipeline: Any, engine: Any) -> None:
                require("pipeline.stages.chains").build_dataset(pipeline, plan.tasks, build, engine)

            try:
                if not self.launcher.is_dry_run:
                    staging.claim(tokenizer.definition)
                return self.launcher.run(chain, len(plan.tasks), build.warm_up)
            finally:
                staging.discard()

    def learn_vocabulary(self, options: VocabOptions) -> None:
        def holds(name: str) -> bool:
            return storage.exists(storage.join(self.output, name))

        if any(map(holds, ("tokenizer.json", "tokenizer_config.json", "vocab.txt"))):
            if not holds(REPORT):
                raise InputError(f"{self.output} holds a tokenizer from elsewhere. Choose another --output.")
            if not self.overwrite:
                raise InputError(
                    f"{self.output} already holds a vocabulary. Choose another --output, or add --overwrite."
                )
        plan = self._plan()
        with self._workspace() as carrier:
            learn = Learn(options, self.corpus, self.output, carrier)

            def chain(pipeline: Any, engine: Any) -> None:
                require("pipeline.stages.chains").learn_vocabulary(pipeline, plan.tasks, learn, engine)

            self.launcher.run(chain, len(plan.tasks))
