"""What `detect` flags by default, on inputs whose right answer is plain."""

import numpy as np
import pytest

from hcvote import detect

SEEDS = range(5)


def flagged(X, **options):
    return sorted(detect(X, **options).outliers.tolist())


def assert_finds(X, rows, others=0.02):
    mask = detect(X).mask
    assert mask[rows].all()
    assert np.delete(mask, rows).mean() <= others


@pytest.mark.parametrize(
    ("X", "expected"),
    [
        ([9, 10, 10, 10, 11, 50], [5]),
        ([5] * 50 + [1000], [50]),
        ([5] * 50 + [1000, 2000], [50, 51]),
        ([(x, 2**x) for x in range(1, 9)], [7]),
        ([(x, x) for x in range(1, 17)], []),
        ([3, 3, 3, 4, 1000], [4]),
        ([1, 2, 3, 1000], [3]),
        ([*range(21, 30), -999, -999, -999], [9, 10, 11]),
        ([*range(17), 116, 216, 316], [17, 18, 19]),
        ([0] * 4997 + [1, 1, 1000], [4999]),
        ([0.3] * 20 + [0.1 + 0.2], []),
        (1.7e9 + np.array([0, 1, 2, 3, 4, 5, 6, 40]), [7]),
        ([0, 1, 2, 3, 30], [4]),
        ([1, 2, 3, 4, 5, 1e300], [5]),
        ([1, 2, 3, 4, 5, 6, 7, 8, -1.7e308, 1.7e308], [8, 9]),
        (np.array([1, 2, 3, 4, 5, 99]) * 1e-300, [5]),
        ([x**2 for x in range(1500)], []),
        (np.array([0, 0, 1, 1, 0, 1]) * 5e-324, []),
        (range(60), []),
        (np.indices((12, 12)).reshape(2, -1).T, []),
        (np.ones((30, 3)), []),
        (np.eye(40), []),
        ([0] * 90 + [1] * 10, []),
    ],
)
def test_plain_cases(X, expected):
    assert flagged(X) == expected


@pytest.mark.parametrize("seed", SEEDS)
class TestOnRandomTables:
    @pytest.mark.parametrize("n", [15, 400])
    def test_a_sentinel_does_not_hide_an_impossible_age(self, seed, n):
        ages = np.random.default_rng(seed).normal(40, 8, n).round()
        assert_finds(np.r_[ages, -999, 140], [n, n + 1])

    @pytest.mark.parametrize("columns", [1, 2, 8])
    def test_a_tight_distant_clump_is_flagged_whole(self, seed, columns):
        X = np.random.default_rng(seed).normal(size=(500, columns))
        X[:10] = 8 + X[:10] / 20
        assert_finds(X, range(10))

    def test_a_clump_of_distinct_values_is_found_among_ratings(self, seed):
        rng = np.random.default_rng(seed)
        assert_finds(np.r_[rng.normal(50, 0.1, 10), rng.integers(1, 6, 490)], range(10), others=0)

    @pytest.mark.parametrize("spread", [2, 10])
    def test_a_looser_third_is_a_cluster(self, seed, spread):
        X = np.random.default_rng(seed).normal(size=(450, 2))
        X[:150] = (X[:150] + 6) * spread
        assert detect(X).mask[:150].mean() <= 0.05

    @pytest.mark.parametrize(("noise", "more_columns"), [(0.05, 0), (0.25, 0), (0.1, 10)])
    def test_a_row_off_the_line(self, seed, noise, more_columns):
        X = np.random.default_rng(seed).normal(size=(300, 2 + more_columns))
        X[:, 1] = X[:, 0] + noise * X[:, 1]
        X[0, :2] = 1.3, -1.3
        assert_finds(X, [0])

    def test_a_rounded_conversion_is_on_its_line(self, seed):
        celsius = np.random.default_rng(seed).uniform(0, 30, 300).round(1)
        assert flagged(np.c_[celsius, (celsius * 1.8 + 32).round()]) == []

    @pytest.mark.parametrize(("levels", "columns"), [((1, 6), 5), ((0, 2), 8)])
    def test_a_99_among_ratings(self, seed, levels, columns):
        X = np.random.default_rng(seed).integers(*levels, (200, columns))
        X[3, 1] = 99
        assert flagged(X) == [3]

    @pytest.mark.parametrize("n", [5, 9, 15])
    def test_a_huge_value_among_few_rows(self, seed, n):
        X = np.random.default_rng(seed).normal(size=(n, 3))
        X[2, 1] = 1000
        assert detect(X).outliers[0] == 2

    @pytest.mark.parametrize("n", [60, 400])
    def test_one_cell_among_noise_columns(self, seed, n):
        X = np.random.default_rng(seed).normal(size=(n, 100))
        X[7, 31] = 10
        assert_finds(X, [7])

    def test_a_lone_value_in_a_constant_column_among_noise(self, seed):
        X = np.random.default_rng(seed).normal(size=(100, 30))
        X[:, 4], X[9, 4] = 5, 1000
        assert_finds(X, [9])

    def test_sentinels_in_15_percent_of_a_column(self, seed):
        X = np.random.default_rng(seed).normal(size=(200, 4))
        X[:30, 2] = -999
        assert_finds(X, range(30))

    def test_flags_and_rare_categories_are_ordinary(self, seed):
        rng = np.random.default_rng(seed)
        X = np.c_[rng.normal(size=(400, 2)), rng.random(400) < 0.1]
        assert detect(X).mask.mean() <= 0.015
        categories = np.eye(40)[rng.zipf(1.5, 400).clip(max=40) - 1]
        assert detect(np.c_[X, categories]).mask.mean() <= 0.015

    @pytest.mark.parametrize("nonzero", [1, 0.3, 0.05])
    @pytest.mark.parametrize("columns", [1, 4])
    def test_skewed_amounts(self, seed, nonzero, columns):
        rng = np.random.default_rng(seed)
        X = rng.lognormal(3, 1, (500, columns)) * (rng.random((500, columns)) < nonzero)
        assert detect(X).mask.mean() <= 0.03
        X[0, 0] = 1000 * np.quantile(X[:, 0], 0.99)
        assert detect(X).outliers[0] == 0


def test_a_shifted_profile_in_a_wide_matrix():
    X = np.random.default_rng(0).normal(size=(60, 20_000))
    X[17] += 0.5
    assert flagged(X) == [17]


def test_clean_tables_raise_few_alarms_and_planted_rows_are_found():
    rng, alarms, found = np.random.default_rng(0), [], []
    for n, d in [(n, d) for n in (40, 150) for d in (1, 2, 4, 12)] * 4:
        for X in (rng.normal(size=(n, d)), rng.uniform(-1.7, 1.7, (n, d))):
            units, direction = 10 ** rng.uniform(-6, 6, d), rng.normal(size=d)
            direction /= np.linalg.norm(direction)
            planted = X[(X @ direction).argmax()] + (6 + np.sqrt(d)) * direction
            alarms.append(detect(X * units).mask.mean())
            found.append(detect(np.vstack((X, planted)) * units).mask[-1])
    assert np.mean(alarms) <= 0.003
    assert np.mean(found) >= 0.98


def test_a_few_clean_values_rarely_raise_an_alarm():
    rng = np.random.default_rng(0)
    alarms = [detect(rng.normal(size=n)).mask.any() for n in list(range(5, 16)) * 25]
    assert np.mean(alarms) <= 0.08


def tables(seed, n):
    """Tables full of ties, where any rounding or change of order would show."""
    rng = np.random.default_rng(seed)
    yield np.c_[rng.normal(40, 12, n).round(), rng.normal(20, 3, n).round(1), rng.random(n) < 0.3]
    yield np.c_[rng.lognormal(2, 1, n).round(), rng.integers(1, 6, (n, 3))]
    yield np.c_[rng.permutation(n), rng.permutation(n), rng.permutation(n) % 2, rng.normal(size=n)]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("n", "sample_size"), [(30, 2048), (200, 2048), (3000, 128)])
def test_units_signs_origins_and_orders_change_no_score(seed, n, sample_size):
    rng = np.random.default_rng(seed)
    for X in tables(seed, n):
        d = X.shape[1]
        expected = detect(X, sample_size=sample_size)
        rows = rng.permutation(n)
        moved = X * rng.choice([2.54, -1, -1e-7, 1e12], d)
        moved += np.abs(moved).max(axis=0) * rng.choice([0, 2.7315], d)
        moved = np.c_[moved, np.full(n, 7.0)][rows][:, rng.permutation(d + 1)]
        result = detect(moved, sample_size=sample_size)
        np.testing.assert_allclose(result.scores, expected.scores[rows], atol=1e-4)
        np.testing.assert_array_equal(result.ballots, expected.ballots[:, rows])


def test_a_far_cell_in_a_small_table_without_long_tails():
    found = 0
    for seed in range(40):
        X = np.random.default_rng(seed).normal(size=(19, 5))
        X[0, 0] = 12
        found += detect(X).mask[0]
    assert found >= 38


@pytest.mark.parametrize("seed", range(8))
def test_the_tails_of_a_long_normal_column_are_no_clump(seed):
    assert detect(np.random.default_rng(seed).normal(size=5000)).mask.mean() < 0.003


@pytest.mark.parametrize("n", [3, 4, 5, 6])
@pytest.mark.parametrize("columns", [1, 3, 10, 30])
def test_a_few_clean_replicates_are_kept_and_a_sentinel_is_not(n, columns):
    X = np.random.default_rng(0).normal(50, 0.2, (100 * n, columns))
    batch = np.arange(100).repeat(n)
    assert detect(X, by=batch).mask.mean() <= 0.04
    X[::n, 0] = -999
    assert detect(X, by=batch).mask[::n].mean() >= 0.95


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("ones", [0.1, 0.3, 0.8])
def test_a_code_far_past_the_common_ends_of_a_flag_or_rating(seed, ones):
    rng = np.random.default_rng(seed)
    X = np.c_[rng.random(300) < ones, rng.integers(1, 6, (300, 10))]
    X[3, 0], X[8, 1] = 9, 15
    assert flagged(X) == [3, 8]
