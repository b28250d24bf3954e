import numpy as np
import pytest
from matplotlib.figure import Figure

from hcvote import deviation, plot


def fitted(items=8):
    item, month = np.indices((items, 12)).reshape(2, -1)
    sold = (100.0 + item) * np.where(month == 11, 2, 1)
    sold[(item == items - 2) & (month == 5)] /= 2
    table = {"item": [f"${i}^$" for i in item], "month": month + 1, "sold": sold}
    return deviation.cube_exceptions(table, ["item", "month"], "sold")


def drawn(view, **options):
    ax = plot.cube(view, ax=Figure().subplots(), **options)
    ax.figure.draw_without_rendering()
    return ax, np.asarray(ax.collections[0].get_array())


def test_shade_and_arrow_mark_the_exception():
    result = fitted()
    ax, shades = drawn(result)
    assert np.argwhere(shades).tolist() == [[6, 5]]
    assert shades[6, 5] == -result.view("item", "month").self_exp.max()
    assert [text.get_text() for text in ax.texts if "▼" in text.get_text()] == ["53▼"]


def test_a_box_marks_where_to_drill():
    ax, shades = drawn(fitted().view("month"))
    assert np.argwhere(shades > 0).tolist() == [[0, 11]]
    assert [round(box.get_center()[0]) for box in ax.patches] == [5]


def test_a_large_view_keeps_its_most_surprising_rows_and_columns():
    ax, shades = drawn(fitted(500), max_rows=5, max_columns=3)
    assert shades.shape == (5, 3)
    assert shades[-1, -1] < 0
    assert "498" in ax.get_yticklabels()[-1].get_text()
    assert "the 5 most surprising of 500" in ax.get_ylabel()


def test_the_grand_total_and_a_wrong_argument():
    assert drawn(fitted().view())[1].shape == (1, 1)
    with pytest.raises(TypeError, match="cube's result or view"):
        plot.cube([1, 2])
