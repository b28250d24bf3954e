"""Threads, cancellation, progress and memory for one call.

Kernels do bounded pieces of work without the GIL. Between pieces the calling thread handles
Ctrl-C and reports progress, and the others notice that the call was abandoned. No thread outlives
the `map` that started it, so a fork between calls is safe.
"""

import _thread
import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from ._arguments import check_count, check_real
from ._machine import free_memory, usable_cores
from ._types import Progress

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_THREAD_PAYS_SECONDS = 1e-3
_PIECE_SECONDS = 0.02
_SHORT_PIECES = 64  # at most, so that many threads still finish together
_ALWAYS_FREE_BYTES = 32 << 20  # asking the system would cost more than such a job


class _AbandonedError(Exception):
    """Unwinds a thread after another one failed."""


class _Call:
    """The state that all parts of a call share."""

    def __init__(self, threads: int, memory_limit: int | None, progress: Progress | None) -> None:
        self.threads = threads
        self.memory_limit = self.given_memory_limit = memory_limit
        self.progress = progress
        self.caller = threading.get_ident()
        self.spare_threads = [None] * (threads - 1)  # tokens; pop and append are atomic
        self.lock = threading.Lock()
        self.done = 0.0
        self.abandoned = False


class Run:
    """The resources of one call, or of a part of it that counts for `share` of its progress."""

    __slots__ = ("_call", "_memory_share", "_share")

    def __init__(
        self,
        n_jobs: int | None = None,
        memory_limit: float | None = None,
        progress: Progress | None = None,
    ) -> None:
        threads = usable_cores() if n_jobs in (None, -1) else check_count("n_jobs", n_jobs)
        if memory_limit is not None:
            memory_limit = int(check_real("memory_limit (in bytes)", memory_limit, above=0))
        if progress is not None and not callable(progress):
            raise TypeError(f"progress must be a function of the fraction done, got {progress!r}")
        self._call = _Call(min(threads, 1024), memory_limit, progress)
        self._share = self._memory_share = 1.0

    @property
    def threads(self) -> int:
        """The most threads that the call may use."""
        return self._call.threads

    @property
    def has_idle_thread(self) -> bool:
        """Whether a `map` would find a thread to help it now."""
        return bool(self._call.spare_threads)

    @property
    def given_memory_limit(self) -> int | None:
        """The user's limit, if any, to hand on to another machine."""
        return self._call.given_memory_limit

    def parts_for(self, seconds: float) -> int:
        """One for each thread that would join in now. No result may depend on it."""
        return 1 + min(len(self._call.spare_threads), int(seconds / _THREAD_PAYS_SECONDS))

    def part(self, share: float, memory_share: float = 1.0) -> "Run":
        """A view for a step that makes `share` of this run's progress, in a share of its memory."""
        part = object.__new__(Run)
        part._call, part._share = self._call, self._share * share
        part._memory_share = self._memory_share * memory_share
        return part

    def tick(self, fraction: float = 0.0) -> None:
        """Count a further `fraction` of this run as done, and stop if the call was abandoned."""
        call = self._call
        if call.abandoned:
            raise _AbandonedError
        if call.progress is not None:
            with call.lock:
                call.done += fraction * self._share
            if threading.get_ident() == call.caller:
                call.progress(min(call.done, 1.0))

    def finish(self) -> None:
        """Report that the whole call is done."""
        if self._call.progress is not None:
            self._call.progress(1.0)

    def memory(self) -> int:
        """The bytes that this run may use."""
        if self._call.memory_limit is None:
            self._call.memory_limit = int(0.9 * free_memory())
        return int(self._call.memory_limit * self._memory_share)

    def fits(self, n_bytes: float) -> bool:
        """Whether this run may use `n_bytes`."""
        if self._call.memory_limit is None and n_bytes <= _ALWAYS_FREE_BYTES:
            return True
        return n_bytes <= self.memory()

    def require(self, n_bytes: float, what: str, way_out: str) -> None:
        """Raise MemoryError before starting work that cannot fit."""
        if not self.fits(n_bytes):
            raise MemoryError(
                f"{what} needs {_size(n_bytes)} of memory, but only {_size(self.memory())} "
                f"may be used (memory_limit, by default what is free): {way_out}"
            )

    def over_range(
        self, task: Callable[[int, int], Answer], n: int, seconds: float
    ) -> list[Answer]:
        """Call `task(start, stop)` on short pieces of range(n), counting them as this run.

        `seconds` estimates all of it on one thread. The pieces do not depend on the threads.
        """
        short = min(_SHORT_PIECES, int(seconds / _THREAD_PAYS_SECONDS * 2))
        step = max(1, -(-n // max(1, short, int(seconds / _PIECE_SECONDS))))

        def piece(start: int) -> Answer:
            stop = min(n, start + step)
            answer = task(start, stop)
            self.tick((stop - start) / n)
            return answer

        return self.map(piece, range(0, n, step), seconds)

    def map_in_memory(
        self,
        task: Callable[[Item, "Run"], Answer],
        items: Sequence[Item],
        seconds: Sequence[float],
        bytes_each: float,
    ) -> list[Answer]:
        """Call `task(item, part)` for each item, longest first, and as many at once as fit."""
        if len(items) == 1:
            return [task(items[0], self)]
        total = sum(seconds)
        at_once = min(self.threads, len(items))
        if not self.fits(at_once * bytes_each):
            at_once = max(1, int(self.memory() / bytes_each))
        order = sorted(range(len(items)), key=seconds.__getitem__, reverse=True)
        answers = self.map(
            lambda i: task(items[i], self.part(seconds[i] / total, 1 / at_once)),
            order,
            total,
            at_once,
        )
        return [answer for _, answer in sorted(zip(order, answers, strict=True))]

    def map(
        self,
        task: Callable[[Item], Answer],
        items: Iterable[Item],
        seconds: float,
        at_once: int | None = None,
    ) -> list[Answer]:
        """`[task(item) for item in items]`, on spare threads too if `seconds` makes that pay.

        Maps nest: an inner one takes up the threads that an outer one has finished with.
        """
        call = self._call
        if seconds < _THREAD_PAYS_SECONDS or call.threads == 1 or at_once == 1:
            return [task(item) for item in items]
        queue = deque(enumerate(items))
        answers: list[Any] = [None] * len(queue)
        helpers: list[threading.Lock] = []  # each is held until its thread is done
        most_helpers = (at_once or call.threads) - 1
        failures: list[BaseException] = []

        def abandon(error: BaseException) -> None:
            if not (failures or isinstance(error, _AbandonedError)):
                failures.append(error)
            call.abandoned = True

        def drain(recruit: Callable[[], None] = lambda: None) -> None:
            while not call.abandoned:
                try:
                    place, item = queue.popleft()
                except IndexError:
                    return
                recruit()
                answers[place] = task(item)

        def assist(busy: threading.Lock) -> None:
            try:
                drain()
            except BaseException as error:
                abandon(error)
            call.spare_threads.append(None)
            busy.release()

        def recruit() -> None:
            for _ in range(min(len(queue), most_helpers - len(helpers))):
                helper = threading.Lock()
                helper.acquire()
                try:
                    call.spare_threads.pop()
                    # Unlike Thread.start, this does not wait for the thread to get going.
                    _thread.start_new_thread(assist, (helper,))
                except (IndexError, RuntimeError):  # none is spare, or the system gives no more
                    return
                helpers.append(helper)

        try:
            drain(recruit)
            self._wait_for(helpers)
        except BaseException as error:
            abandon(error)
            for helper in helpers:
                with helper:
                    pass
        if call.abandoned:
            # No reference to the error stays here, or its traceback would keep large buffers alive.
            del failures[1:]
            raise failures.pop() if failures else _AbandonedError
        return answers

    def borrow_threads(self, most: int) -> int:
        """Take up to `most` spare threads for a kernel that starts its own. Returns how many."""
        for taken in range(most):
            try:
                self._call.spare_threads.pop()
            except IndexError:
                return taken
        return max(most, 0)

    def return_threads(self, count: int) -> None:
        """Undo `borrow_threads`."""
        self._call.spare_threads += [None] * count

    def _wait_for(self, helpers: list[threading.Lock]) -> None:
        # A waiting thread lends its place, so that the last long job can still use every core.
        spare = self._call.spare_threads
        spare.append(None)
        for helper in helpers:
            while not helper.acquire(timeout=0.05):
                self.tick()
            helper.release()
        while True:
            try:
                return spare.pop()
            except IndexError:
                threading.Event().wait(1e-4)
                self.tick()


def _size(n_bytes: float) -> str:
    return f"{n_bytes / 1e9:,.1f} GB" if n_bytes >= 1e9 else f"{n_bytes / 1e6:,.3g} MB"
