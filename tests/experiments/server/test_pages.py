"""What the pages are made of, without a browser."""

import io
import shlex
import socket
from importlib import metadata

import ipyvuetify
import ipywidgets
import numpy as np
import pandas as pd
import pytest
import solara
from hypothesis import given, settings
from hypothesis import strategies as st
from mesa.visualization import SolaraViz
from PIL import Image
from scipy.stats import binomtest, ttest_1samp

from analysis import style
from analysis.results.catalogue import BUILT_IN, model_class
from analysis.search import tables
from experiments.server import export
from experiments.server.canvas import Canvas, stable_limits
from experiments.server.page import general_views, page_of
from experiments.server.settings import PageSettings, controls
from experiments.server.views import chorus, courtship, search
from experiments.server.views.common import View, running_mean, running_share, share_errors
from matechoice import (
    Animal,
    Chorus,
    Courtship,
    Design,
    Generations,
    InputError,
    MateSearch,
    Mean,
    Model,
    Parameters,
    load_plugin,
    server,
    simulate,
)


def stepped(model, steps=10**6):
    while model.running and model.ticks < steps:
        model.step()
    return model


def drawn(draw, model):
    _, ax = style.axes()
    draw(model, ax)
    return ax


def shown(model, **given):
    chosen = PageSettings(model, given, "1")
    return {control["name"]: control for control in controls(chosen, None)}


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_preset_is_valid_and_uses_all_that_it_sets(name):
    model = model_class(name)
    for preset in page_of(model).presets.values():
        assert model.applicable(preset) == preset
        PageSettings(model, preset, "1").check()


def test_controls_follow_the_rule_and_carry_units_and_meanings():
    abc, sampler = shown(MateSearch), shown(MateSearch, rule="best-of-n", bound="2")
    assert {"bound", "gain"} <= abc.keys() - sampler.keys()
    assert "sample_size" in sampler.keys() - abc.keys()
    assert (abc["cost"]["unit"], abc["cost"]["meaning"]) == ("quality per look", "cost of time")


def test_a_rule_that_clashes_with_a_value_leaves_both_in_reach():
    assert {"rule", "process"} <= shown(MateSearch, rule="obc_mixed", process="walk").keys()


def test_an_idle_parameter_is_hidden_unless_it_is_the_mistake():
    chosen = PageSettings(Chorus, {}, "1")
    trial = chosen.build()
    assert "mate_time" not in [control["name"] for control in controls(chosen, trial)]
    mistaken = chosen.change("mate_time", "-1").change("pond_size", "5")
    assert "mate_time" in [control["name"] for control in controls(mistaken, trial)]


@pytest.mark.parametrize(
    ("kind", "preset", "switch", "idle"),
    [
        (Chorus, "Mated males fall silent", "pond_size", {"mate_time", "distance_cost"}),
        (Courtship, "Rivals deplete the pool", "females", {"cycle_time", "mating_resets"}),
        (MateSearch, "Too few males", "males", set()),
    ],
)
def test_a_page_survives_its_pond_or_pool_being_switched_off(kind, preset, switch, idle):
    given = page_of(kind).presets[preset]
    off = PageSettings(kind, given, "1").change(switch, "0")
    model = stepped(off.build())
    for view in page_of(kind).views(model):
        drawn(view.draw, model)
    assert export.outcome_rows(model)[0]
    assert not idle & {control["name"] for control in controls(off, model)}
    assert not any(name in export.run_line(model) for name in idle)
    on = off.change(switch, given[switch]).build()
    assert {name: on.parameters[name] for name in given} == given


def test_an_emptied_control_returns_to_its_default_and_excluded_ones_are_unset():
    listed = PageSettings(Chorus, {"callers": 8, "threshold": 1}, "1").change("preferences", "1,2")
    assert listed.change("threshold", " ").given == {"preferences": "1,2"}


@pytest.mark.parametrize("name", BUILT_IN)
def test_both_ends_of_every_slider_are_allowed_values(name):
    fields = model_class(name).rulebook.choose({}).world.model_fields
    for control in shown(model_class(name)).values():
        for end in ("min", "max") if "slider" in control else ():
            value = control["slider"][end]
            for limit in fields[control["name"]].metadata:
                assert getattr(limit, "gt", -np.inf) < value < getattr(limit, "lt", np.inf)
                assert getattr(limit, "ge", -np.inf) <= value <= getattr(limit, "le", np.inf)


@pytest.mark.parametrize("given", [{"females": 10**7}, {"males": 1000, "replicates": 10**5}])
def test_a_population_too_large_to_watch_is_refused(given):
    with pytest.raises(InputError, match="a page takes at most"):
        PageSettings(MateSearch, given, "1").build()


def test_the_run_line_and_the_data_give_the_models_own_bits(command):
    model = stepped(MateSearch(females=50, bound=1 / 3, rng=5))
    line = export.run_line(model)
    repeated = command(*shlex.split(line)[1:], "--json").json["outcomes"]
    assert repeated["payoff"]["simulated"] == model.outcomes["payoff"].value
    steps = pd.read_csv(io.StringIO(export.outcomes_csv(model)))
    agents = pd.read_csv(io.StringIO(export.agents_csv(model)))
    assert len(steps) == model.ticks
    assert steps["payoff"].iloc[-1] == pytest.approx(repeated["payoff"]["simulated"], rel=1e-12)
    assert agents["payoff"].mean() == pytest.approx(repeated["payoff"]["simulated"])
    assert set(agents["run_command"]) == set(steps["run_command"]) == {line}


def test_encounters_are_those_decided_so_far_and_end_as_the_reports_own():
    model = MateSearch(females=300, search_time=0, quality_sd=1, rng=2)  # nobody pauses
    for steps in 0, 3, 10:
        females = stepped(model, steps).population.animals
        decided = females["males_met"].sum() - (females["assessing"] & ~females["mated"]).sum()
        assert len(search.encounters_so_far(model)) == decided
    result = simulate(MateSearch, rng=2, **model.parameters)
    pd.testing.assert_frame_equal(
        search.encounters_so_far(stepped(model)), tables.encounters(result)
    )


def test_evidence_paths_end_at_the_evidence_that_females_now_hold():
    model = stepped(MateSearch(females=20, rng=3), 23)
    paths = [
        p for lines in drawn(search.draw_evidence, model).collections for p in lines.get_paths()
    ]
    ends = sorted(path.vertices[-1, 1] for path in paths)
    assert ends == sorted(female.evidence for female in model.animals)


def test_the_payoff_plot_ends_at_the_payoff_of_all_females_and_the_unmated_are_counted():
    model = stepped(MateSearch(females=60, males=40, max_time=300, unmated_payoff=2, rng=1))
    agents = drawn(search.draw_payoff, model).lines[0]
    assert agents.get_xydata()[-1] == pytest.approx((60, model.outcomes["payoff"].value))
    counts = [text.get_text().split()[:2] for text in drawn(search.draw_females, model).texts]
    unmated = round(60 * model.outcomes["unmated"].value)
    assert [int(count) for count, _ in counts] == [0, 0, 60 - unmated, unmated]


def test_the_run_line_loads_a_plugin_whose_model_only_renames_one_of_ours(tmp_path, own_rules):
    lines = "from matechoice import MateSearch", "class Mine(MateSearch):", "    name = 'mine'"
    (tmp_path / "mine.py").write_text("\n".join(lines), encoding="utf-8")
    model = load_plugin(tmp_path / "mine.py").Mine(females=5, rng=1)
    assert str(tmp_path / "mine.py") in shlex.split(export.run_line(model))


def test_a_page_follows_a_model_through_its_generations_and_keeps_its_replicates():
    class Seasons(Parameters):
        replicates: int = 2

    def wait(me, world):
        me.clock += 1
        me.done = me.clock >= 8

    def parents(animals, partners, world, children, rng):
        return np.arange(children)

    class Annuals(Model):
        name, world_class = "annuals", Seasons

        @staticmethod
        def design(world):
            outcomes, generations = [Mean("actions", "days")], Generations(4, parents, clonal=True)
            return Design(
                Animal, 5, wait, outcomes, replicates=world.replicates, generations=generations
            )

    chosen = PageSettings(Annuals, {}, "1")
    model = stepped(chosen.build())
    for view in page_of(Annuals).views(model):
        assert drawn(view.draw, model).get_xlim()[1] > model.ticks > 3 * model.clock
    assert [control["name"] for control in controls(chosen, model)] == ["replicates"]


def test_thresholds_are_drawn_up_to_the_present_only():
    model = stepped(Courtship(males=10, females=500, mating_resets=False, rng=1), 30)
    lives = drawn(courtship.draw_thresholds, model).collections[0].get_paths()
    assert all(125 < life.vertices[-1, 0] <= 150 for life in lives)
    assert len(lives) == 10


def test_choice_shares_are_the_models_outcomes_beside_their_exact_values():
    model = stepped(Chorus(females=500, pond_size=3, rng=1), 150)
    table = chorus.choice_table(model).set_index("outcome")
    assert table["simulated"].to_dict() == {n: model.outcomes[n].value for n in table.index}
    assert table.loc["no_response", "theory"] == pytest.approx(0.158655 * 0.308538, rel=1e-5)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.floats(-100, 100), min_size=5, max_size=300), st.sampled_from([0, 1e6]))
def test_a_running_mean_is_the_mean_and_standard_error_of_the_values_so_far(values, offset):
    series = pd.Series(values) + offset
    table = running_mean(series.index, series)
    assert table["x"].iloc[-1] == len(series) - 1
    for row in table.iloc[[0, len(table) // 2, -1]].itertuples():
        so_far = series[: int(row.x) + 1]
        assert (row.mean, row.se) == pytest.approx((so_far.mean(), so_far.sem()), abs=1e-5)


@settings(derandomize=True, max_examples=50)
@given(*[st.tuples(st.integers(-50, 0), st.integers(1, 50))] * 2)
def test_stable_limits_hold_the_data_and_then_stay(before, wanted):
    low, high = limits = stable_limits(before, wanted)
    assert low <= wanted[0] < wanted[1] <= high
    assert stable_limits(limits, wanted) == limits


def test_a_frame_on_a_kept_background_equals_one_drawn_afresh():
    model, view = MateSearch(females=50, rng=1), View("", search.draw_females)
    canvas = Canvas(view)
    first = canvas.frame(model)
    kept = canvas.frame(stepped(model, 25))
    assert first != kept == Canvas(view).frame(model)


@pytest.mark.parametrize("name", BUILT_IN)
def test_frames_leave_nothing_on_the_axes(name):
    page = page_of(model_class(name))
    model = stepped(
        PageSettings(model_class(name), next(iter(page.presets.values())), "1").build(), 30
    )
    for view in page.views(model):
        counts = []

        def draw(model, ax, view=view, counts=counts):
            view.draw(model, ax)
            counts.append((len(ax.get_children()), len(ax.containers)))

        canvas = Canvas(View("", draw))
        assert canvas.frame(model) == canvas.frame(model)
        assert counts[0] == counts[1]


def test_the_components_work_in_a_users_own_solaraviz():
    model = MateSearch(females=30, rng=1)
    own = server.plot(lambda model, ax: ax.plot([0, model.ticks], color="#FF0000", lw=9))
    components = [*server.plots(model, "Females"), own, server.Outcomes, server.Downloads]
    _, page = solara.render(solara.AppLayout(children=[SolaraViz(model, components=components)]),
                            handle_error=False)  # fmt: skip
    before = [image.value for image in page.find(ipywidgets.Image).widgets]
    page.find(ipyvuetify.Btn, children=["Step"]).widget.click()
    after = [image.value for image in page.find(ipywidgets.Image).widgets]
    page.close()
    assert [old != new for old, new in zip(before, after, strict=True)] == [True, True]
    assert (255, 0, 0) in [rgb for _, rgb in Image.open(io.BytesIO(after[1])).getcolors(10**6)]


def test_a_port_in_use_gets_one_line(command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        answer = command("serve", "--port", port)
    assert answer == (2, "", f"error: port {port} is in use; choose another with --port\n")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["serch"], "did you mean 'search'?"),
        (["search", "bound=-1"], "bound must be above 0"),
        (["search", "females=1e6"], "a page takes at most 200,000"),
        (["search", "port=1"], "give it as --port 1"),
        (["--port", "70000"], "from 0 to 65535"),
    ],
)
def test_bad_input_is_refused_before_anything_is_served(command, words, message):
    answer = command("serve", "--port", 0, *words)
    assert (answer.status, answer.err.count("\n")) == (2, 1)
    assert message in answer.err


def test_a_missing_extra_gets_its_install_line(command, monkeypatch):
    def absent(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(metadata, "version", absent)
    answer = command("serve")
    assert (answer.status, answer.err.count("\n")) == (2, 1)
    assert 'pip install "matechoice[server]"' in answer.err


def test_a_running_share_has_wilsons_interval_even_while_all_agree():
    flags = [True] * 7 + [False, True, False]
    for row in running_share(flags).itertuples():
        wilson = binomtest(sum(flags[: int(row.x)]), int(row.x)).proportion_ci(method="wilson")
        assert (row.low, row.high) == pytest.approx(tuple(wilson), abs=1e-4)


def test_the_intervals_of_a_few_animals_are_students():
    model = stepped(MateSearch(females=6, rng=1))
    expected = ttest_1samp(model.population.animals["payoff"], 0).confidence_interval()
    band = drawn(search.draw_payoff, model).collections[0].get_paths()[0].vertices
    last = band[band[:, 0] == 6, 1]
    assert (last.min(), last.max()) == pytest.approx(tuple(expected))
    view = next(view for view in general_views(model) if view.title == "Payoff")
    bar = drawn(view.draw, model).containers[0].lines[2][0].get_segments()[0]
    assert tuple(bar[:, 1]) == pytest.approx(tuple(expected), rel=1e-4)
    reach = ttest_1samp([1, 1, 0, 0, 0], 0).confidence_interval().high - 0.4
    assert 1.96 * share_errors([0.4], 5) == pytest.approx([reach], rel=1e-4)
