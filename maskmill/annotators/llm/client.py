"""Asking one chat endpoint for answers, through OpenAI's client, from many threads.

The client's own retries are off. They can't tell a spent quota from a rate limit, nor be stopped.
"""

import json
import random
import threading
from collections import Counter
from typing import Any, NamedTuple, NoReturn

import msgspec

from maskmill.annotators.llm import endpoint
from maskmill.annotators.llm.instructions import Message
from maskmill.base.errors import InputError, RunError
from maskmill.base.imports import require

FIRST_WAIT = 0.5  # Seconds. Each further wait is twice as long.
_LONGEST_BACKOFF = 30
_LONGEST_WAIT = 600  # If the server asks for more, the job stops.
_TRIES = 5
_TRIES_WHEN_LIMITED = 9  # They outlast a limit by the minute.
_LONGEST_ANSWER = 4096  # Tokens. Small models can repeat themselves without end.
_QUOTED_CHARACTERS = 300

Settings = dict[str, Any]


class NoAnswer(Exception):
    """One request has failed for good, though others may succeed. The message is the cause."""


class Refused(NoAnswer):
    """The model or its filter declines this text."""


class TooLong(NoAnswer):
    """The prompt doesn't fit the model's context."""


class _Rejected(NoAnswer):
    """The server finds fault with the request, perhaps for a setting that it doesn't have."""

    def __init__(self, cause: str, body: str) -> None:
        super().__init__(cause)
        self.body = body


class _PassingError(NamedTuple):
    cause: str
    requested_wait: float = 0
    is_rate_limit: bool = False
    is_unreachable: bool = False


class Reply(NamedTuple):
    content: str
    is_cut_short: bool


class _ChatMessage(msgspec.Struct):
    content: str | None = None
    refusal: str | None = None


class _Choice(msgspec.Struct):
    message: _ChatMessage = msgspec.field(default_factory=_ChatMessage)
    finish_reason: str | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(msgspec.Struct):
    choices: tuple[_Choice]
    usage: _Usage | None = None


def _plainer(settings: Settings, complaint: str) -> Settings | None:
    """Returns the settings without the one that a server complains of, or else with a simpler format."""
    named = [name for name in ("temperature", "max_tokens") if name in settings and name in complaint]
    if not named and settings.get("response_format", {}).get("type") == "json_schema":
        return settings | {"response_format": {"type": "json_object"}}
    dropped = named[0] if named else "response_format"
    return (
        {name: value for name, value in settings.items() if name != dropped} if dropped in settings else None
    )


class ChatClient:
    def __init__(self, url: str, llm: str, schema: dict[str, Any], timeout: float) -> None:
        self.counts = Counter[str]()  # Of `requests` that were answered, and of their tokens.
        self._url = endpoint.checked_endpoint(url)
        self._llm = llm
        self._key = endpoint.read_key()
        self._openai = require("openai")
        # Neither a redirect nor, for a local server, a proxy may take the text elsewhere.
        may_use_proxy = not endpoint.is_on_this_machine(self._url)
        http = self._openai.DefaultHttpxClient(follow_redirects=False, trust_env=may_use_proxy)
        self._client = self._openai.OpenAI(
            base_url=self._url,
            api_key=self._key or "none",
            http_client=http,
            max_retries=0,
            timeout=self._openai.Timeout(timeout, connect=10),
        )
        self._post_chat = self._client.chat.completions.with_raw_response.create
        self._settings: Settings = {
            "temperature": 0,
            "max_tokens": _LONGEST_ANSWER,
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "entities", "strict": True, "schema": schema},
            },
        }
        self._counting = threading.Lock()
        self._stopped = threading.Event()
        self._stop_reason: Exception = RunError("The job has stopped.")

    def close(self) -> None:
        self._client.close()

    def stop(self, reason: Exception | None = None) -> None:
        """Make every request that has not been sent yet raise `reason`. The first reason given stays."""
        if reason and not self._stopped.is_set():
            self._stop_reason = reason
        self._stopped.set()

    def _fail_all(self, reason: Exception) -> NoReturn:
        self.stop(reason)
        raise reason

    def ask(self, messages: list[Message]) -> Reply:
        """Returns the model's reply. Raises `NoAnswer`, or another error if no request can succeed."""
        settings = first_settings = self._settings
        while True:
            try:
                completion = self._ask_patiently(messages, settings)
                break
            except _Rejected as rejection:
                if (plainer := _plainer(settings, rejection.body)) is None:
                    raise
                settings = plainer
        if settings is not first_settings:  # Only now is it known that they, and not the text, were at fault.
            self._settings = settings

        (choice,) = completion.choices
        if choice.message.refusal or choice.finish_reason == "content_filter":
            raise Refused("the model refused")
        return Reply(choice.message.content or "", choice.finish_reason == "length")

    def _ask_patiently(self, messages: list[Message], settings: Settings) -> _Completion:
        """Returns the completion, after waiting out passing errors."""
        tries = 0
        while not self._stopped.is_set():
            answered = self.counts["requests"]
            outcome = self._post(messages, settings)
            if isinstance(outcome, _Completion):
                return outcome
            if outcome.requested_wait > _LONGEST_WAIT:
                minutes = outcome.requested_wait / 60
                self._fail_all(RunError(f"{outcome.cause}. Run the command again in {minutes:.0f} minutes."))
            tries += 1
            if tries >= (_TRIES_WHEN_LIMITED if outcome.is_rate_limit else _TRIES):
                if outcome.is_unreachable:
                    self._fail_all(RunError(f"{outcome.cause}. Start the server, or check --endpoint."))
                raise NoAnswer(outcome.cause)
            backoff = min(FIRST_WAIT * 2 ** (tries - 1), _LONGEST_BACKOFF) * random.uniform(1, 1.25)
            self._stopped.wait(max(backoff, outcome.requested_wait))
            if outcome.is_rate_limit and self.counts["requests"] > answered:
                tries = min(tries, _TRIES)  # Others get through, so this one's turn will come.
        raise self._stop_reason

    def _post(self, messages: list[Message], settings: Settings) -> _Completion | _PassingError:
        """Sends one request."""
        headers = {} if self._key else {"Authorization": self._openai.omit}
        try:
            response = self._post_chat(model=self._llm, messages=messages, extra_headers=headers, **settings)
        except self._openai.APIStatusError as error:
            response = error.response  # It is judged below, so that no traceback has this error with the key.
        except self._openai.APIConnectionError as error:
            trouble = type(error.__cause__).__name__
            if trouble in ("ConnectError", "ConnectTimeout", "ProxyError"):
                return _PassingError(f"{self._url} can't be reached ({error.__cause__})", is_unreachable=True)
            if isinstance(error, self._openai.APITimeoutError):
                return _PassingError("no answer came within --timeout")
            return _PassingError("the connection broke")
        if response.status_code >= 300:
            return self._judge(response)
        try:
            completion = msgspec.convert(json.loads(response.content), _Completion)
        except (ValueError, RecursionError):
            return _PassingError(f"{self._url} sent no chat completion, but: {self._quote(response.text)}")
        usage = completion.usage or _Usage()
        with self._counting:
            self.counts["requests"] += 1
            self.counts["prompt_tokens"] += usage.prompt_tokens or 0
            self.counts["completion_tokens"] += usage.completion_tokens or 0
        return completion

    def _quote(self, body: str) -> str:
        """Returns the start of a response's body, without the key, which some servers echo."""
        if self._key:
            body = body.replace(self._key, f"${endpoint.KEY_VARIABLE}")
        return " ".join(body.split())[:_QUOTED_CHARACTERS]

    def _judge(self, response: Any) -> _PassingError:
        """Returns an error response as a passing error, or raises what else it means."""
        status = response.status_code
        body = response.text
        cause = f"{self._url} answered with status {status}: {self._quote(body)}"
        if cure := endpoint.cure_for(status, body):
            self._fail_all(InputError(f"{cause}\n{cure}, and run the command again."))
        if status != 429 and (status == 413 or endpoint.TOO_LONG.search(body)):
            # vLLM counts the longest answer as part of the prompt.
            raise _Rejected(cause, body) if "max_tokens" in body else TooLong(cause)
        if endpoint.FILTERED.search(body):
            raise Refused("the server's content filter refused")
        if (status < 500 and status not in (408, 409, 429)) or "response_format" in body:
            raise _Rejected(cause, body)
        return _PassingError(cause, endpoint.requested_wait(response.headers), is_rate_limit=status == 429)
