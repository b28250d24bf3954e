import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from hcvote.neighbors import db_outliers, db_outliers_on_disk

X = np.random.default_rng(0).normal(size=(20_000, 2))


def test_no_page_is_read_more_than_three_times():
    reads = np.zeros(20, int)

    def pages():
        for number, page in enumerate(np.split(X, 20)):
            reads[number] += 1
            yield page

    result = db_outliers_on_disk(pages, 0.999, 0.5)
    assert len(result.outliers) > 0
    assert_array_equal(result.outliers, db_outliers(X, 0.999, 0.5, algorithm="nested").outliers)
    assert set(reads) == {3} == {result.passes}

    reads[:] = 0
    assert db_outliers_on_disk(pages, 0.999, 50).passes == 1
    assert set(reads) == {1}


@pytest.mark.parametrize(
    "stored", [X, np.asfortranarray(X), X.astype(">f4"), (X * 4).astype(np.int16), X[:, 0] * 9]
)
def test_npy_files(stored, tmp_path):
    np.save(tmp_path / "x.npy", stored)
    result = db_outliers_on_disk(tmp_path / "x.npy", 0.999, 1, memory_limit=2e6)
    expected = db_outliers(stored, 0.999, 1, algorithm="index")
    assert_array_equal(result.outliers, expected.outliers)
    assert_array_equal(result.scores, expected.scores)
    assert_array_equal(result.mask, expected.mask)


def test_a_file_larger_than_the_limit(tmp_path):
    np.save(tmp_path / "x.npy", np.random.default_rng(0).normal(size=(500_000, 2)))
    tracemalloc.start()
    result = db_outliers_on_disk(str(tmp_path / "x.npy"), 0.9999, 1, memory_limit=2e6)
    summary, peak = repr(result), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e6
    assert "500,000 rows, read 3 times" in summary


def test_a_csv_file_with_blanks(tmp_path):
    frame = pd.DataFrame(X[:3000].round(3), columns=["a", "b"]).assign(name="row")
    frame.loc[[0, 1, 700, 2999], "b"] = None
    frame.to_csv(tmp_path / "x.csv", index=False)

    def chunks():
        with pd.read_csv(tmp_path / "x.csv", chunksize=700) as reader:
            yield from reader

    with pytest.raises(ValueError, match="row 0 has a missing"):
        db_outliers_on_disk(chunks, 0.99, 0.5)
    result = pickle.loads(pickle.dumps(db_outliers_on_disk(chunks, 0.99, 0.5, nan_policy="omit")))
    assert result.to_frame().equals(db_outliers(frame, 0.99, 0.5, nan_policy="omit").to_frame())
    assert "not scored: 4 rows" in repr(result)


def test_data_that_change_between_passes():
    once, rng = iter(np.split(X, 4)), np.random.default_rng(0)
    for source in (lambda: once, lambda: [rng.permutation(X)]):
        with pytest.raises(ValueError, match="other data in pass 2"):
            db_outliers_on_disk(source, 0.999, 0.5)


def test_bad_sources(tmp_path):
    (tmp_path / "x.csv").write_text("a,b\n1,2\n3,4\n")
    (tmp_path / "empty.npy").touch()
    np.save(tmp_path / "x.npy", X)
    (tmp_path / "cut.npy").write_bytes((tmp_path / "x.npy").read_bytes()[:-8])
    np.save(tmp_path / "objects.npy", X.astype(object))
    for name in ("x.csv", "empty.npy", "cut.npy", "objects.npy"):
        with pytest.raises(ValueError, match=r"not a whole \.npy file"):
            db_outliers_on_disk(tmp_path / name, 0.9, 1)
    with pytest.raises(TypeError, match="a function that yields"):
        db_outliers_on_disk(iter([X]), 0.9, 1)
    with pytest.raises(ValueError, match="at least 2 rows, got 0"):
        db_outliers_on_disk(list, 0.9, 1)
    with pytest.raises(ValueError, match="columns change at row 20000"):
        db_outliers_on_disk(lambda: [X, X[:, 0]], 0.9, 1)
    with pytest.raises(MemoryError, match="occupied cells"):
        db_outliers_on_disk(lambda: [X], 0.9, 1e-6, memory_limit=1e6)
    with pytest.raises(MemoryError, match="rows that may be outliers"):
        db_outliers_on_disk(lambda: [X], 0.1, 1, memory_limit=1e6)
