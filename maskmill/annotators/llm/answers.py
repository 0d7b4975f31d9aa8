"""An LLM's answers: reading the quotes out of one, and keeping each so that it is paid for once."""

import json
import re
from dataclasses import dataclass

import msgspec

from maskmill.annotators.llm.quotes import Quote
from maskmill.base import storage
from maskmill.base.versions import check_format_version

FORMAT_VERSION = 1
_FOLDER = ".maskmill-answers"
_REASONING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
_START_OF_ANSWER = re.compile(r'\{\s*"entities"\s*:')


class Answer(msgspec.Struct, frozen=True):
    quotes: list[Quote] | None  # None if the text has to be asked about in smaller pieces.
    format_version: int = FORMAT_VERSION


class _Mention(msgspec.Struct):
    text: str
    type: str


def _entities_in(content: str) -> object:
    """Returns the value of `entities`. With no structured output, it may be in a code fence or prose."""
    try:
        whole = json.loads(content)
    except ValueError:
        content = _REASONING.sub("", content)
        starts = list(_START_OF_ANSWER.finditer(content))
        if len(starts) != 1:
            return None
        whole, _ = json.JSONDecoder().raw_decode(content, starts[0].start())
    return whole.get("entities") if isinstance(whole, dict) else whole


def parse_quotes(content: str) -> list[Quote] | None:
    """Returns the quotes in an answer, or None if it is not in the form that was asked for."""
    try:
        mentions = msgspec.convert(_entities_in(content), list[_Mention])
    except (ValueError, RecursionError):
        return None
    return [Quote(mention.text, mention.type) for mention in mentions]


@dataclass(frozen=True)
class AnswerStore:
    """A file for each answer in a job's output folder, named by a hash of its request. No job deletes one."""

    output: str

    def _folder_of(self, key: str) -> str:
        return storage.join(self.output, _FOLDER, key[:2])

    def get(self, key: str) -> Answer | None:
        """Returns the answer to a request, or None if there is none or its file is damaged."""
        content = storage.read_in(self._folder_of(key), key)
        try:
            answer = msgspec.convert(json.loads(content or b""), Answer)
        except ValueError:
            return None
        check_format_version(answer.format_version, FORMAT_VERSION, storage.join(self._folder_of(key), key))
        return answer

    def put(self, key: str, answer: Answer) -> None:
        content = json.dumps(msgspec.structs.asdict(answer)).encode()
        storage.write_bytes(storage.join(self._folder_of(key), key), content)
