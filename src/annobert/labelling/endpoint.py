"""Calls to an OpenAI-compatible server: the key, the pace, and what to do when one fails."""

import ipaddress
import os
import random
import re
import threading
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

from pydantic import Field

from annobert.errors import AnnoBERTError, option, quoted, setting
from annobert.labelling.prompt import Messages, answer_in
from annobert.support import console
from annobert.support.options import Options

# The client would add whatever the environment has for OpenAI, such as an organisation's id.
_HEADERS = {"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"}
# The client reads this one back, to learn that the reply is wanted unparsed.
_HEADERS |= {"x-stainless-raw-response"}
_TOKENS_FOR_AN_ANSWER, _TOKENS_FOR_REASONING = 24, 4096
_IS_UNSUPPORTED = re.compile(
    r"(?i)support|unknown|unrecogni[sz]ed|not (?:allowed|permitted|enabled)"
)
_FIRST_WAIT, _LONGEST_WAIT, _LONGEST_ASKED_WAIT = 0.5, 30, 900
# A server that cuts a prompt to fit its context leaves at least this many tokens.
_SMALLEST_CONTEXT = 1000


class CallOptions(Options):
    concurrency: int = Field(ge=1, le=64)
    per_minute: float | None = Field(gt=0)
    timeout: float = Field(gt=0, le=3600)
    retries: int = Field(ge=0, le=100)


class CallFailed(Exception):
    """This text got no reply, though others may."""


class TextRejected(CallFailed):
    """The server works, but will not take this text: it is too long, say."""


class _NotACompletion(Exception):
    """Such as a gateway's page of apology, sent with the status 200."""


class Stopped(Exception):
    """The run was stopped before this call was made."""


def checked_address(endpoint: Any) -> str:
    """The message does not repeat the address, which may hold a password."""
    with suppress(AttributeError, ValueError):
        parts = urlsplit(address := endpoint.strip())
        is_plain = not (parts.username or parts.password or parts.query or parts.fragment)
        is_whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        if is_plain and is_whole and address.isprintable():
            return address.rstrip("/").removesuffix("/chat/completions")
    raise AnnoBERTError(
        f"{setting('endpoint')} takes a server's address, such as http://127.0.0.1:8080/v1, with "
        f"no password or query. A key goes in the variable that {option('key_variable')} names."
    )


def is_on_this_machine(address: str) -> bool:
    host = urlsplit(address).hostname or ""
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def key_for(address: str, variable: str | None) -> str:
    """Unless it is named, OpenAI's variable is read only for OpenAI's own address."""
    is_openai = urlsplit(address)[:2] == ("https", "api.openai.com")
    key = os.environ.get(variable or "OPENAI_API_KEY", "").strip() if variable or is_openai else ""
    # Neither is repeated, since the key itself is easily given in place of its variable's name.
    if (variable or key) and not re.fullmatch(r"[!-~]+", key):
        raise AnnoBERTError(
            f"{setting('key_variable')} takes the name of an environment variable, and that one is "
            "empty or holds more than a key. Set it, and give its name with no $."
        )
    return key


class Endpoint:
    """It is shared by the threads, so that what one learns of the server holds for all."""

    def __init__(self, address: str, model: str, key: str, options: CallOptions) -> None:
        import openai

        def set_headers(request: Any) -> None:
            for name in set(request.headers) - _HEADERS:
                del request.headers[name]
            if key:
                request.headers["authorization"] = f"Bearer {key}"

        # A redirect, or a proxy for a local address, would take texts where the user did not ask.
        connections = openai.DefaultHttpxClient(
            follow_redirects=False,
            trust_env=not is_on_this_machine(address),
            event_hooks={"request": [set_headers]},
        )
        # The client is not given the key, so none of its logs or errors can hold it.
        self._client = openai.OpenAI(
            base_url=address,
            api_key="none",
            timeout=options.timeout,
            max_retries=0,
            http_client=connections,
        )
        self._address, self._model, self._key, self._options = address, model, key, options
        self._fields: dict[str, Any] = {"temperature": 0, "logprobs": True, "top_logprobs": 5}
        self._limit_name, self._limit = "max_tokens", _TOKENS_FOR_AN_ANSWER
        self._lock, self.stop = threading.Lock(), threading.Event()
        self._next_start, self._replies = 0.0, 0

    def close(self) -> None:
        self._client.close()

    def ask(self, messages: Messages) -> dict[str, Any]:
        """The reply's first choice. An AnnoBERTError means that no other call would work either."""
        import openai

        failures = 0
        while True:
            replies = self._replies
            self._wait_for_a_turn()
            sent = self._fields | {self._limit_name: self._limit}
            wait = min(_FIRST_WAIT * 2**failures, _LONGEST_WAIT) * random.SystemRandom().uniform(
                1, 1.3
            )
            try:
                if choice := self._call(messages, sent):
                    return choice
                continue
            except openai.APIStatusError as error:
                status, said = error.status_code, self._said(error)
                if status in (400, 422) and self._adapts(sent, said):
                    continue
                fault = self._passing_fault(status, said)
                if (asked := self._asked_wait(error.response.headers)) is not None or status == 429:
                    wait = max(asked or wait, _FIRST_WAIT / 10)
                    with self._lock:
                        self._next_start = max(self._next_start, time.monotonic() + wait)
                    # While other calls get through, being told to wait is no failure.
                    failures -= status == 429 and self._replies > replies
            except openai.APITimeoutError:
                fault = f"no reply in {self._options.timeout:g} seconds"
            except openai.APIConnectionError as error:
                fault = "the connection failed"
                if not self._replies and type(error.__cause__).__name__ == "ConnectError":
                    raise AnnoBERTError(
                        f"Cannot reach {self._address}: {error.__cause__}. Check the address, and "
                        "that the server is running."
                    ) from None
            except _NotACompletion:
                fault = "the reply is not a chat completion"
            if (failures := failures + 1) > self._options.retries:
                raise CallFailed(fault)
            self.stop.wait(wait)

    def _wait_for_a_turn(self) -> None:
        while not self.stop.is_set():
            with self._lock:
                if (wait := self._next_start - time.monotonic()) <= 0:
                    rate = self._options.per_minute
                    self._next_start = time.monotonic() + (60 / rate if rate else 0)
                    return
            self.stop.wait(wait)
        raise Stopped

    def _call(self, messages: Any, sent: dict[str, Any]) -> dict[str, Any] | None:
        """None if the model had not finished reasoning, and now has more room for it."""
        create = self._client.chat.completions.with_raw_response.create
        response = create(model=self._model, messages=messages, **sent).http_response
        try:
            reply = response.json()
            choice = reply["choices"][0]
            said, read = (
                answer_in(choice),
                int((reply.get("usage") or {}).get("prompt_tokens") or 0),
            )
        except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
            raise _NotACompletion from None
        self._replies += 1
        if not said and choice.get("finish_reason") == "length" and self._makes_room(sent):
            return None
        # A word takes at least a token. Ollama cuts a long prompt's start, and does not say so.
        if _SMALLEST_CONTEXT <= read < sum(len(one["content"].split()) for one in messages):
            raise TextRejected(f"the server read only {read:,} tokens, so give it a longer context")
        for field, value in choice["message"].items():
            choice["message"][field] = self._hidden(value) if isinstance(value, str) else value
        return choice

    def _makes_room(self, sent: dict[str, Any]) -> bool:
        self._limit = _TOKENS_FOR_REASONING
        return _TOKENS_FOR_AN_ANSWER in sent.values()

    def _adapts(self, sent: dict[str, Any], said: str) -> bool:
        """Whether the server objects to a field that can be left out or changed."""
        if "output limit was reached" in said:
            return self._makes_room(sent)
        if not _IS_UNSUPPORTED.search(said):
            return False
        if "max_tokens" in sent and "max_completion_tokens" in said:
            self._limit_name = "max_completion_tokens"
            return True
        refused = [
            name for name in ("logprobs", "temperature") if name in sent and name in said.lower()
        ]
        with self._lock:
            self._fields = {
                name: value
                for name, value in self._fields.items()
                if name.removeprefix("top_") not in refused
            }
        return bool(refused)

    def _passing_fault(self, status: int, said: str) -> str:
        """The fault in words, if another try may work."""
        fault = f"the server answered {status}" + f": {quoted(said, 200)}" * bool(said)
        # Some hosts answer 403 to a text that their own filter stops.
        if status == 401 or (status == 403 and not self._replies):
            # Its message is left out, since it may quote a part of the key.
            advice = "Check the key" if self._key else "Name its key's environment variable"
            raise AnnoBERTError(
                f"{self._address} answered {status}. {advice} with {option('key_variable')}."
            ) from None
        if status == 402 or "insufficient_quota" in said:
            raise AnnoBERTError(f"At {self._address}, {fault}. Add to your credit.") from None
        if status < 400 or status in (404, 405):
            raise AnnoBERTError(
                f"At {self._address}, {fault}. Check the model's name and the address, which "
                "usually ends in /v1. A redirect is not followed."
            ) from None
        if status < 500 and status not in (408, 409, 429):
            raise TextRejected(fault) from None
        return fault

    def _said(self, error: Any) -> str:
        body = error.body
        if isinstance(body, dict) and "message" in body:
            code = body.get("code")
            body = f"{body['message']} ({code})" if isinstance(code, str) else body["message"]
        return self._hidden(str(body or "").strip())

    def _hidden(self, text: str) -> str:
        """A placeholder such as "no" is no secret, and hiding it would spoil the answers."""
        return text.replace(self._key, "[key]") if len(self._key) > 5 else text

    def _asked_wait(self, headers: Any) -> float | None:
        """Retry-After holds seconds or a date."""
        value = headers.get("retry-after", "").strip()
        try:
            is_seconds = re.fullmatch(r"\d+(\.\d+)?", value)
            wait = (
                float(value)
                if is_seconds
                else parsedate_to_datetime(value).timestamp() - time.time()
            )
        except (OverflowError, ValueError):
            return None
        if wait > _LONGEST_ASKED_WAIT:
            raise AnnoBERTError(
                f"{self._address} asks for a wait of {wait / 60:,.0f} minutes. Try again then."
            ) from None
        if wait > _LONGEST_WAIT:
            console.note(f"The server asks for a wait of {wait:.0f} seconds.")
        return wait
