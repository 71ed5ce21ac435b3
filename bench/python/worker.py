"""Runs functions in another process, so that a crash, a hang or a CUDA error loses only one of them."""

import contextlib
import multiprocessing
import sys
import traceback
from collections.abc import Callable
from typing import Any

_SECONDS_TO_EXIT = 3


class WorkerError(Exception):
    pass


def _serve(connection: Any) -> None:
    with contextlib.suppress(EOFError):  # the parent has no more calls
        while True:
            function, arguments = connection.recv()
            outcome: tuple[Any, str | None]
            try:
                outcome = function(*arguments), None
            except Exception as error:
                traceback.print_exc()
                outcome = None, f"raised {type(error).__name__}"
            sys.stdout.flush()
            connection.send(outcome)


class Worker:
    """One process serves the calls, because importing PyTorch is slow. A failed call ends that process."""

    def __init__(self, timeout: float) -> None:
        self.timeout = timeout  # of one call, in seconds
        self.process: Any = None

    def submit(self, function: Callable[..., Any], *arguments: Any) -> None:
        if self.process is None:
            context = multiprocessing.get_context("spawn")  # CUDA does not survive a fork
            self.connection, theirs = context.Pipe()
            # A daemon could not start Inductor's compile workers.
            self.process = context.Process(target=_serve, args=(theirs,))
            self.process.start()
            theirs.close()
        self.connection.send((function, arguments))

    def result(self) -> Any:
        """Waits for the call that was submitted."""
        value, failure = None, f"took more than {self.timeout:g} s"
        try:
            if self.connection.poll(self.timeout):
                value, failure = self.connection.recv()
        except (EOFError, ConnectionError):
            failure = "crashed"
        if failure:
            self.process.kill()
            self.close()
            raise WorkerError(failure)
        return value

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        self.submit(function, *arguments)
        return self.result()

    def close(self) -> None:
        if self.process is not None:
            self.connection.close()
            self.process.join(_SECONDS_TO_EXIT)
            self.process.kill()
            self.process.join()
            self.process = None
