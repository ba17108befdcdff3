import numpy as np
import pytest

AB = {"choice": "pick", "offered": "a,b"}


def column(name, values, separator=";"):
    return f"pick{separator}{name}\n" + "".join(f'a{separator}"{value}"\n' for value in values)


@pytest.mark.parametrize(
    ("values", "separator", "expected"),
    [
        (["2,315", "1,5"], ";", [2.315, 1.5]),
        (["2.315", "1.234,5"], ";", [2315, 1234.5]),
        (["2,315", "1,234.5"], ",", [2315, 1234.5]),
        (["2.315", "7.250"], ",", [2.315, 7.25]),
        (["2 315", "1e3"], ";", [2315, 1000]),
        (["12 Hz", "0,5Hz"], ";", [12, 0.5]),
    ],
)
def test_a_columns_own_values_show_its_decimal_mark(read, values, separator, expected):
    table = read(column("x", values, separator), traits="x", **AB).table
    assert table["x"].tolist() == expected


def test_a_number_that_reads_two_ways_is_asked_about(read, refusal):
    text = column("x", ["2,315", "980"])
    assert "'2,315' in column 'x' (row 2) can be read two ways" in refusal(text, traits="x", **AB)
    assert read(text, traits="x", decimal="comma", **AB).table["x"][0] == 2.315
    assert read(text, traits="x", decimal="point", **AB).table["x"][0] == 2315


def test_counts_may_have_thousands_and_needless_decimals(tallies):
    assert tallies('a,b\n359,"2,265"\n1.0,5\n', counts="a,b") == {"a b": (360, 2270, None)}


@pytest.mark.parametrize(
    ("values", "words"), [(["1 g", "900 mg"], "mixes g and mg"), (["1", "big"], "--missing big")]
)
def test_a_trait_that_is_not_one_measure_is_refused(refusal, values, words):
    assert words in refusal(column("x", values), traits="x", **AB)


def test_latencies_become_seconds(read):
    values = ["1:02:03", "2:30", "0:00:01,5", "90", "2 min", "NA", "", "#DIV/0!"]
    trials = read(column("time", values), latency="time", never="NA,#DIV/0!", **AB)
    np.testing.assert_array_equal(trials.table["latency"], [3723, 150, 1.5, 90, 120, *[np.nan] * 3])
    assert trials.account.used == 8
    assert "No latency in rows 7-9" in trials.account.text()


def test_a_unit_in_the_columns_name_is_used(read):
    table = read(column("Latency (min)", ["2", "30 s"]), latency="latency (min)", **AB).table
    assert table["latency"].tolist() == [120, 30]


def test_a_code_for_never_is_not_taken_for_a_time(read, refusal):
    text = column("time", ["40", "9999", "55"])
    assert "--never 9999" in refusal(text, latency="time", **AB)
    table = read(text, latency="time", never=9999, **AB).table
    np.testing.assert_array_equal(table["latency"], [40, np.nan, 55])


def test_a_trial_without_a_choice_has_no_latency(read):
    table = read("pick,time\na,40\nnone,600\n", latency="time", no_response="none", **AB).table
    np.testing.assert_array_equal(table["latency"], [40, np.nan])
