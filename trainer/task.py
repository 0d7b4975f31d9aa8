"""Vertex AI runs a training package as the module `trainer.task`."""

from trainer.cli import main

__all__ = ["main"]

if __name__ == "__main__":
    raise SystemExit(main())
