"""`annobert.label`: a language model's answers to rules in words, as a machine's votes."""

import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import closing
from typing import Any

import pandas as pd

from annobert.data.rules import Rules, WordedRule, read_rules
from annobert.errors import AnnoBERTError, counted, option, quoted, setting
from annobert.io.detection.part import MACHINE
from annobert.io.formats.machine_votes import COLUMNS
from annobert.io.read_options import TextOptions
from annobert.labelling.endpoint import (
    CallFailed,
    CallOptions,
    Endpoint,
    Stopped,
    TextRejected,
    checked_address,
    is_on_this_machine,
    key_for,
)
from annobert.labelling.prompt import Reply, messages_for, read_reply
from annobert.labelling.reply_cache import ReplyCache, call_key
from annobert.labelling.texts import table_of_texts
from annobert.support import console
from annobert.support.extras import require_extra
from annobert.support.files import PathLike

Call = tuple[str, WordedRule]

FAILED = "failed"
_FAILURES_IN_A_ROW = 20
_LISTED = 5


def label(
    texts: Any,
    rules: Rules,
    *,
    endpoint: str,
    model: str,
    key_variable: str | None = None,
    cache: PathLike | None = None,
    text: str | None = None,
    concurrency: int = 4,
    per_minute: float | None = None,
    timeout: float = 120,
    retries: int = 5,
    estimate: bool = False,
) -> pd.DataFrame:
    """Ask a language model about each text and rule. The texts are sent to `endpoint`.

    Args:
        texts: A list, a Series, a DataFrame or a file. Copies of a text are asked about once.
        rules: Each rule's wording by its name, or a TOML file, which may add examples.
        endpoint: An OpenAI-compatible address, such as "http://127.0.0.1:8080/v1".
        model: The model's name on that server, which is also its name as an annotator.
        key_variable: The environment variable that holds the server's key. By default none is
            sent, except OPENAI_API_KEY to OpenAI's own address.
        cache: A file that keeps each reply as it comes, so that no call is made twice.
        text: The column with the texts, if it is not recognised.
        concurrency: How many calls run at once.
        per_minute: The most calls to start in a minute.
        timeout: The seconds to wait for a reply.
        retries: How many more times to try a call that fails.
        estimate: Only say how many calls it would make, and give the votes in `cache`.

    Returns:
        Votes that `read` takes as a machine's. `probability` is the model's own for its label, if
        the server gives logprobs. `attrs["left_out"]` lists each text and question with no vote.

    Example:
        >>> at = {"endpoint": "http://127.0.0.1:8080/v1", "model": "local"}
        >>> list(annobert.label(["Selling gold"], "examples/rules.toml", **at, estimate=True))
        ['text', 'question', 'annotator', 'label', 'probability', 'role']
    """
    require_extra("label")
    options = CallOptions.of(
        concurrency=concurrency, per_minute=per_minute, timeout=timeout, retries=retries
    )
    if not isinstance(model, str) or not model.strip():
        raise AnnoBERTError(f"{setting('model')} takes the model's name on the server.")
    address, worded = checked_address(endpoint), read_rules(rules)
    key = "" if estimate else key_for(address, key_variable)
    distinct = list(dict.fromkeys(table_of_texts(texts, TextOptions(text=text))[1]))
    # A rule's calls go together, so that a server can reuse its work on their instructions.
    calls = [(one, rule) for rule in worded for one in distinct]

    def key_of(call: Call) -> bytes:
        return call_key(address, model, messages_for(call[1], call[0]))

    with closing(ReplyCache(cache)) as kept:
        replies = {
            call: kept.get(key_of(call)) if call[0] else Reply(reason="empty") for call in calls
        }
        to_ask = [call for call, reply in replies.items() if reply is None]
        _announce(len(to_ask), sum(bool(text) for text, _ in calls), address, has_key=bool(key))

        def keep(call: Call, reply: Reply) -> None:
            replies[call] = reply
            if reply.reason != FAILED:
                kept.put(key_of(call), reply)

        def has_votes() -> bool:
            return any(reply and reply.label for reply in replies.values())

        if to_ask and not estimate:
            try:
                with closing(Endpoint(address, model, key, options)) as server:
                    _ask_all(server, to_ask, keep, options.concurrency, has_worked=has_votes())
            except AnnoBERTError as error:
                if not has_votes():
                    raise
                if cache is not None:
                    raise AnnoBERTError(
                        f"{error} The replies so far are kept in {cache}."
                    ) from None
                # An error would lose the votes that were paid for.
                console.warn(f"{error} With {option('cache')}, it would carry on from here.")
    return _votes(replies, model, is_quiet=estimate)


def _announce(to_make: int, needed: int, address: str, *, has_key: bool) -> None:
    done = f" Another {needed - to_make:,} are answered already." * (to_make < needed)
    leaving = " The texts leave this machine." * bool(to_make and not is_on_this_machine(address))
    console.note(f"{counted(to_make, 'call')} to make, to {address}.{done}{leaving}")
    if leaving and has_key and address.startswith("http:"):
        console.warn("The address is not https, so the key and the texts are sent unencrypted.")


def _ask_all(
    server: Endpoint,
    calls: list[Call],
    keep: Callable[[Call, Reply], None],
    concurrency: int,
    *,
    has_worked: bool,
) -> None:
    waiting, lock, failures = iter(calls), threading.Lock(), 0

    def work() -> None:
        nonlocal failures, has_worked
        for text, rule in waiting:
            is_the_servers = False
            try:
                reply = read_reply(server.ask(messages_for(rule, text)), rule.classes)
            except CallFailed as fault:
                reply = Reply(reason=FAILED, said=str(fault))
                # Texts that are too long all come together when a run carries on.
                is_the_servers = not (has_worked and isinstance(fault, TextRejected))
            except Stopped:
                return
            with lock:
                keep((text, rule), reply)
                bar.update()
                has_worked |= reply.reason != FAILED
                failures = failures + 1 if is_the_servers else 0
                if failures == _FAILURES_IN_A_ROW:
                    raise AnnoBERTError(f"{failures} calls in a row failed. Last, {reply.said}.")

    with (
        console.progress("Asking", len(calls), "calls") as bar,
        ThreadPoolExecutor(concurrency) as pool,
    ):
        try:
            workers = [pool.submit(work) for _ in range(concurrency)]
            for worker in wait(workers, return_when=FIRST_EXCEPTION).done:
                worker.result()
        finally:
            # Calls under way are paid for, so they finish and are kept, even after Ctrl-C.
            server.stop.set()


def _votes(replies: dict[Call, Reply | None], model: str, *, is_quiet: bool) -> pd.DataFrame:
    rows, left_out = [], []
    for (text, rule), own in replies.items():
        reply = own or Reply(reason="not asked")
        if reply.label is not None:
            rows.append((text, rule.name, model, reply.label, reply.probability, MACHINE))
        else:
            left_out.append(
                {"text": text, "question": rule.name, "reason": reply.reason, "reply": reply.said}
            )
    if left_out and not is_quiet:
        reasons = Counter(one["reason"] for one in left_out)
        counts = ", ".join(f"{count:,} {reason}" for reason, count in reasons.items())
        first = (
            f"\n  {one['question']}, {quoted(one['text'])}: {one['reason']}"
            + f", {quoted(one['reply'], 200)}" * bool(one["reply"])
            for one in left_out[:_LISTED]
        )
        console.warn(
            f"{len(left_out):,} of {len(replies):,} got no vote: {counts}.{''.join(first)}"
        )
    votes = pd.DataFrame(rows, columns=list(COLUMNS)).astype({"probability": float})
    votes.attrs["left_out"] = left_out
    return votes
