"""Several server processes on one port, which take up each new model together."""

import multiprocessing
import os
import shutil
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import repeat
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from prometheus_client.multiprocess import mark_process_dead

from annobert.core import hub
from annobert.core.model import load
from annobert.errors import AnnoBERTError, running_the_command
from annobert.server.app import ServerSettings, make_app
from annobert.server.monitoring import SHARED_FOLDER
from annobert.server.running import run, say_where
from annobert.server.service import SECONDS_BETWEEN_LOOKS, Service, changes_in
from annobert.support import console, processes
from annobert.support.files import model_files, whole_model_in

_CONTEXT = multiprocessing.get_context("spawn")


class _Worker(NamedTuple):
    process: Any
    pipe: Connection


class Supervisor:
    """It answers no request. It starts the workers, replaces any that dies, and leads reloads.

    Each model is copied before it is opened, so that every worker gets the same files, and one
    that starts later gets them too.
    """

    def __init__(
        self,
        model: str,
        hardware: dict[str, str],
        settings: ServerSettings,
        listener: socket.socket,
    ) -> None:
        self._model, self._hardware, self._settings, self._listener = (
            model,
            hardware,
            settings,
            listener,
        )
        self._version = _CONTEXT.Value("i", 1, lock=False)
        self._workers: list[_Worker] = []

    def run(self, count: int) -> None:
        hung_up = threading.Event()
        with suppress(AttributeError):  # Windows has no SIGHUP.
            signal.signal(signal.SIGHUP, lambda *_: hung_up.set())
        with tempfile.TemporaryDirectory(prefix="annobert-serve-") as scratch:
            self._scratch = Path(scratch)
            os.environ[SHARED_FOLDER] = scratch
            os.environ["OMP_NUM_THREADS"] = str(max(processes.threads() // count, 1))
            watched = self._settings.watched
            looks: Iterator[bool] = changes_in(watched) if watched else repeat(False)
            next(looks)
            self._served = self._copied()
            try:
                # The first builds and caches the graph, which the others then only read.
                for at in range(count):
                    self._workers.append(self._started(announces=at == 0))
                say_where(self._listener, has_inbox=self._settings.inbox is not None)
                for is_new in looks:
                    if hung_up.wait(SECONDS_BETWEEN_LOOKS) or is_new:
                        hung_up.clear()
                        self._replace_the_dead()
                        self._reload()
                    self._replace_the_dead()
            finally:
                for worker in self._workers:
                    worker.process.terminate()
                for worker in self._workers:
                    worker.process.join()

    def _copied(self) -> str:
        if repository := hub.repository_named(self._model, None):
            return str(hub.download(repository, None))
        source = whole_model_in(Path(self._model).expanduser())
        if not (names := model_files(source)):
            return self._model
        copy = Path(tempfile.mkdtemp(dir=self._scratch))
        for name in names:
            with suppress(FileNotFoundError):  # Loading says so, if the file was needed.
                (copy / name).parent.mkdir(exist_ok=True)
                shutil.copy(source / name, copy / name)
        return str(copy)

    def _started(self, *, announces: bool = False) -> _Worker:
        ours, theirs = _CONTEXT.Pipe()
        arguments = (
            self._served,
            self._hardware,
            self._settings,
            self._listener,
            self._version,
            theirs,
            announces,
        )
        worker = _Worker(_CONTEXT.Process(target=_work, args=arguments), ours)
        worker.process.start()
        theirs.close()
        if problem := _reply(worker):
            worker.process.join()
            raise AnnoBERTError(problem.replace(self._served, self._model))
        return worker

    def _replace_the_dead(self) -> None:
        for at, worker in enumerate(self._workers):
            if not worker.process.is_alive():
                console.warn(
                    f"A worker stopped with status {worker.process.exitcode}. Starting another."
                )
                mark_process_dead(worker.process.pid)
                self._workers[at] = self._started()

    def _reload(self) -> None:
        """No worker answers with the new model until all have it ready."""
        new, problem = self._served, None
        try:
            new = self._copied()
        except (AnnoBERTError, OSError) as error:
            problem = str(error)
        for worker in self._workers:
            problem = problem or _reply(worker, ("prepare", new))
        self._version.value += problem is None
        for worker in self._workers:
            said = problem and problem.replace(new, self._model)
            _reply(worker, ("settle", said, worker is self._workers[0]))
        unused, self._served = (new, self._served) if problem else (self._served, new)
        if unused != self._served and Path(unused).parent == self._scratch:
            shutil.rmtree(unused)


def _reply(worker: _Worker, message: tuple[Any, ...] | None = None) -> str | None:
    """The worker's problem, or None if it had none."""
    try:
        if message:
            worker.pipe.send(message)
        return worker.pipe.recv()
    except (EOFError, OSError):
        return "A worker stopped while it was opening the model."


def _work(
    model: str,
    hardware: dict[str, str],
    settings: ServerSettings,
    listener: socket.socket,
    version: Any,
    pipe: Connection,
    announces: bool,
) -> None:
    with suppress(AttributeError):
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with running_the_command(), suppress(KeyboardInterrupt):
        try:
            app = make_app(partial(load, model, **hardware), settings, lambda: version.value)
        except AnnoBERTError as error:
            pipe.send(str(error))
            sys.exit(2)
        if announces:
            app.state.service.announce()
        pipe.send(None)
        threading.Thread(
            target=_obey, args=(pipe, app.state.service, hardware), daemon=True
        ).start()
        run(app, listener)


def _obey(pipe: Connection, service: Service, hardware: dict[str, str]) -> None:
    with suppress(EOFError, OSError):
        while True:
            match pipe.recv():
                case "prepare", model:
                    pipe.send(service.prepare(partial(load, model, **hardware)))
                case "settle", problem, reports:
                    service.settle(problem, reports=reports)
                    pipe.send(None)
    # The supervisor has gone, so this worker finishes its requests and stops.
    signal.raise_signal(signal.SIGTERM)
