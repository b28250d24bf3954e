import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hcvote
from hcvote._runtime import Run

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs fork or POSIX signals")
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's memory accounting")


def table(n, columns):
    return np.random.default_rng(0).normal(size=(n, columns))


def test_nested_maps_keep_order_and_the_thread_limit():
    run, lock, active, most = Run(3), threading.Lock(), [], []

    def leaf(item):
        with lock:
            active.append(item)
            most.append(len(active))
        threading.Event().wait(0.002)
        with lock:
            active.pop()
        return item

    answers = run.map(lambda i: run.map(leaf, range(i * 9), 1), range(5), 1)
    assert answers == [list(range(i * 9)) for i in range(5)]
    assert max(most) == 3


def test_a_kernel_borrows_only_spare_threads():
    run = Run(4)
    assert [run.borrow_threads(most) for most in (-1, 2, 9, 1)] == [0, 2, 1, 0]
    run.return_threads(3)
    assert run.borrow_threads(9) == 3


def test_a_failure_while_small_trees_grow_waits_for_their_threads():
    X = table(600, 2) * 1e200
    for _ in range(20):
        with pytest.raises(ValueError, match="overflow the metric 'sqeuclidean'"):
            hcvote.vote(X, modes=[*hcvote.MODES, "average-sqeuclidean"], n_jobs=4)


def test_a_failure_on_any_thread_reaches_the_caller():
    for bad in range(8):
        with pytest.raises(ZeroDivisionError):
            Run(4).map(lambda i, bad=bad: 1 / (i - bad), range(8), 1)


@pytest.mark.parametrize("shape", [(2000, 20), (7000, 2)])
def test_progress_rises_to_one_on_the_calling_thread(shape):
    calls = []
    hcvote.vote(
        table(*shape), n_jobs=2, progress=lambda f: calls.append((f, threading.get_ident()))
    )
    fractions = [fraction for fraction, _ in calls]
    assert fractions == sorted(fractions)
    assert any(0.2 < fraction < 0.8 for fraction in fractions)
    assert fractions[-1] == 1
    assert {thread for _, thread in calls} == {threading.get_ident()}


def test_progress_counts_small_trees():
    fractions = []
    hcvote.detect(table(2000, 100), n_jobs=1, progress=fractions.append)
    assert len({round(fraction, 2) for fraction in fractions}) > 10


def test_calls_from_several_threads():
    X = table(1500, 3)
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(hcvote.vote, [X] * 4):
            assert_array_equal(result.scores, hcvote.vote(X).scores)


@pytest.mark.parametrize(
    "call",
    [
        lambda: hcvote.pdist(np.arange(2e6)),
        lambda: hcvote.linkage(table(2_000_000, 1), "weighted", memory_limit=8e9),
        lambda: hcvote.vote(table(3000, 30), memory_limit=1e5),
        lambda: hcvote.linkage(table(3000, 2), metric="canberra", memory_limit=1e7),
    ],
)
def test_work_that_cannot_fit_is_refused_with_its_size(call):
    with pytest.raises(MemoryError, match=r"needs [\d,.]+ [MG]B .*: use fewer rows"):
        call()


@linux
def test_an_address_space_cap_is_respected(python):
    script = """
        import resource, numpy as np, hcvote
        hcvote.pdist([0, 1])
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 10**9, -1))
        try:
            hcvote.pdist(np.arange(20_000))
        except MemoryError as error:
            print(error)
    """
    assert "needs 1.6 GB" in python(script)


@posix
@pytest.mark.parametrize("call", ["vote(X[:20_000])", "linkage(X[:, :2], 'average', 'l4')"])
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_a_call_and_the_next_one_works(python, call, n_jobs):
    script = f"""
        import os, signal, threading, numpy as np, hcvote
        signal.signal(signal.SIGINT, signal.default_int_handler)
        X, done = np.random.default_rng(0).normal(size=(400_000, 12)), [0]
        threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            hcvote.{call[:-1]}, n_jobs={n_jobs}, progress=done.append)
        except KeyboardInterrupt:
            print(done[-1] < 1, hcvote.vote([0, 1, 2, 3, 50], 1).outliers)
    """
    assert python(script) == "True [4]\n"


@posix
def test_small_votes_survive_interrupts_at_any_moment(python):
    script = """
        import signal, numpy as np, hcvote
        rng = np.random.default_rng(0)
        X = rng.normal(size=(200, 3))
        before = hcvote.vote(X, n_jobs=3).scores
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for delay in rng.uniform(1e-6, 1e-3, 1000):
            try:
                signal.setitimer(signal.ITIMER_REAL, delay)
                while True:
                    hcvote.vote(X, n_jobs=3)
            except KeyboardInterrupt:
                pass
        print((hcvote.vote(X, n_jobs=3).scores == before).all())
    """
    assert python(script) == "True\n"


@posix
def test_a_forked_child_can_use_threads(python):
    script = """
        import os, numpy as np, hcvote
        X = np.random.default_rng(0).normal(size=(1000, 4))
        before = hcvote.vote(X, n_jobs=2).scores
        if os.fork() == 0:
            os._exit(int((hcvote.vote(X, n_jobs=2).scores != before).any()))
        print(os.wait()[1])
    """
    assert python(script) == "0\n"


def test_the_core_imports_only_numpy(python):
    script = """
        import sys, hcvote
        print("numpy" in sys.modules)
        hcvote.vote([0, 1, 2, 3, 50])
        print({"scipy", "narwhals", "pandas", "sklearn", "matplotlib"} & set(sys.modules))
    """
    assert python(script) == "False\nset()\n"
