import pickle

import matplotlib as mpl
import pytest

from analysis import style


def test_making_a_figure_changes_no_global_setting():
    before = dict(dict.items(mpl.rcParams))  # plain reading would choose a backend
    style.panels(2, 2)
    assert dict(dict.items(mpl.rcParams)) == before


def test_a_users_rule_never_takes_the_colour_of_a_built_in_one():
    built_in = {style.colour(name) for name in ("abc", "obc", "optimal", "linear", "bayes")}
    assert not built_in & {style.colour(f"rule-{number}") for number in range(50)}


def test_points_have_95_per_cent_intervals():
    (bar,) = style.points(style.axes()[1], [0], [10], [1])[2][0].get_segments()
    assert bar[:, 1] == pytest.approx([8.04, 11.96])


def test_users_words_are_drawn_as_typed_even_after_a_trip_between_processes():
    figure, ax = style.axes()
    for name in ("_control", r"$\oops$"):
        ax.plot([0], label=style.text(name))
    ax.legend()
    figure = pickle.loads(pickle.dumps(figure))
    figure.draw_without_rendering()
    assert len(figure.axes[0].get_legend().get_texts()) == 2
