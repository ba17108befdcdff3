"""What a file cannot show is asked, with the flag that answers it."""

import shlex

import pandas as pd
import pytest

from experiments.trials import limits

AB = {"choice": "pick", "offered": "a,b"}


@pytest.mark.parametrize("value", ["NA", "na", "None", "0", "N", "", "#N/A"])
def test_a_value_that_names_no_stimulus_is_never_guessed(tallies, refusal, value):
    text = f"id,pick\n1,a\n2,{value}\n3,b\n4,a\n"
    message = refusal(text, **AB)
    assert "row 3" in message and "\n" not in message
    word = value if value.isalnum() else f'"{value}"'
    assert f"--no-response {word}" in message and f"--missing {word}" in message
    assert tallies(text, no_response=value, **AB) == {"a b": (2, 1, 1)}
    assert tallies(text, missing=value, **AB) == {"a b": (2, 1, None)}


def test_non_responses_are_zero_only_if_the_user_says_they_were_recorded(tallies):
    text = "pick\na\nb\na\n"
    assert tallies(text, **AB) == {"a b": (2, 1, None)}
    assert tallies(text, no_response="none", **AB) == {"a b": (2, 1, 0)}


def test_a_data_frames_nulls_are_asked_about_too(tallies, refusal):
    frame = pd.DataFrame({"id": [1, 2, 3], "pick": ["a", None, "b"]})
    assert "--missing NA" in refusal(frame, **AB)
    assert tallies(frame, no_response=float("nan"), **AB) == {"a b": (1, 1, 1)}


def test_a_missing_code_of_zero_leaves_counts_of_zero_alone(tallies):
    text = "pond,pick,n\n0,a,4\n0,0,9\n0,b,2\n0,b,-999\n"
    found = tallies(text, count="n", by="pond", missing=[0, -999], **AB)
    assert found == {"0: a b": (4, 2, None)}


def test_half_a_pair_in_a_matrix_is_zero_or_missing_as_told(tallies, refusal):
    text = ",a,b,c\na,,3,\nb,1,,2\nc,5,4,\n"
    assert '--recode "=0"' in refusal(text, matrix="rows-win")
    assert tallies(text, matrix="rows-win", recode="=0")["a c"] == (0, 5, None)
    assert list(tallies(text, matrix="rows-win", missing="")) == ["a b", "b c"]


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("l,r,pick\na,b,a\nb,c,a\n", {"stimuli": "l,r", "choice": "pick"}, "row 3) is not 'b'"),
        ("l,r,pick\na,b,a\nb,none,b\n", {"stimuli": "l,r", "choice": "pick"}, "--recode none="),
        ("w,l\na,b\ntie,b\n", {"stimuli": "w,l", "choice": "w"}, "--missing tie"),
        ("a,b\n1,2\nNA,3\n", {"counts": "a,b"}, "--recode NA=0"),
        ("a,b\n1,2\n0.4,0.6\n", {"counts": "a,b"}, "not means, shares or times"),
        ("a,b\n1,2\n40%,60%\n", {"counts": "a,b"}, "not means, shares or times"),
        ("a,b\n1,2\n-1,3\n", {"counts": "a,b"}, "not a count from 0"),
        ("a,b,none\n1,2,3\n", {"counts": "a,b,none"}, "--no-response none"),
        ("s,yes,n\nx,1,9\n", {"counts": "yes,n", "stimuli": "s"}, "--total n"),
        ("a,b,n\n5,5,9\n", {"counts": "a,b", "total": "n"}, "less than the choices"),
        (",a,b,c\na,,1,2\nb,3,,4\n", {"matrix": "rows-win"}, "'c' has no row"),
        ("a,b\n1,2\n3,4\n5,6\n", {"matrix": "rows-win"}, "no column lists 'a', 'b'"),
        ("s,y\nx,1\n", {"stimuli": "s", "choice": "y", "yes": 1}, "without its non-responses"),
        ("pick\na\nb\n", {"choice": "pick"}, "--offered NAME,NAME"),
        ("pick\na\n", {"choice": "pik", "offered": "a,b"}, "did you mean 'pick'"),
        ("pick,pick\na,b\n", AB, "2 columns are called"),
        ("pond,pick\nupper,a\n", AB | {"where": "pond!=uper"}, "did you mean 'upper'"),
        ("pick\na\n", AB | {"where": "pick"}, "COLUMN=VALUE"),
        ("pick\na\n", AB | {"recode": ["x=a", "x=b"]}, "into both"),
        ("pick\na\n", AB | {"missing": "NA", "no_response": "na"}, "given to both"),
        ("pick\na\n", AB | {"skip_rows": "3-1"}, "row numbers"),
        ("pick\na\n", AB | {"matrix": "rows-win"}, "do not go together"),
        ("pick\na\n", {"matrix": "rows"}, "rows-win or columns-win"),
        ("pick\na\n", AB | {"never": 999}, "needs --latency"),
        ('id,pick,note\n1,a,"\n2,b,"\n3,a,x\n', AB, "row 2 of trials.csv opens a quote"),
        ('id,pick\n1,a\n2,"b\n3,a\n', AB, "row 3 of trials.csv opens a quote"),
        ("size,pick\n1,a\n2,5,b\n3,a\n", AB, "more fields than column names in row 3"),
        ("pick\na\n", AB | {"skip_rows": 2, "keep_rows": "2"}, "both name row 2"),
        ("pick\na\n", AB | {"keep_rows": "hiden"}, "summaries, hidden"),
        ("pick\na\n", AB | {"id": "pick", "independent": True}, "do not go together"),
        ("a,b\n1,2\n", {"times": "a"}, "a column for each stimulus"),
        ("", AB, "is empty"),
        ("id,pick\n", AB, "no rows of data"),
        (b"\x89PNG\x01\x02\x03", AB, "not a table"),
        (b"PK\x03\x04 broken", AB, "cannot be read as a workbook"),
        (b"not R", AB | {"name": "frogs.rda"}, "cannot be read as R data"),
    ],
)
def test_bad_input_is_refused_in_one_line_that_names_the_cause(refusal, text, options, words):
    message = refusal(text, **options)
    assert words in message and "\n" not in message


@pytest.mark.parametrize(
    "options",
    [{}, {"choice": "score", "stimuli": "song"}, {"counts": "score,n"}, {"matrix": "rows-win"}, AB],
)
def test_mean_scores_are_refused_whatever_the_flags(refusal, options):
    text = "song,score,sd,n\nslow,0.2,0.3,9\nusual,0.6,0.25,9\nfast,-0.1,0.4,9\n"
    assert "these are mean scores, and the fit needs choices" in refusal(text, **options)


def test_without_flags_the_columns_and_layouts_are_shown_and_nothing_is_suggested(refusal):
    listing = refusal("id,pick\n1,red\n2,white\n3,red\n4,NA\n")
    columns, _, layouts = listing.partition("Choose its layout")
    assert "pick  red, white, NA" in columns and "--" not in columns
    assert "--no-response VALUE" in layouts and "--missing VALUE" in layouts
    assert refusal("a,b\n1,2\n").endswith(layouts)


def test_names_stay_text_in_a_question(refusal):
    message = refusal("pick\na\n$(it's) `b`\n", **AB)
    word = message.partition("--missing ")[2].removesuffix(" to leave it out")
    assert word.startswith("'") and shlex.split(word) == ["$(it's) `b`"]


@pytest.mark.parametrize("limit", ["ROWS", "COLUMNS", "CELLS", "STIMULI", "GROUPS", "BYTES"])
def test_input_past_a_limit_is_refused(refusal, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2)
    text = "w,l,pond\na,b,1\nb,c,2\nc,a,3\n"
    assert "the limit of" in refusal(text, stimuli="w,l", choice="w", by="pond")


def test_a_number_spelt_another_way_is_offered_as_its_stimulus_and_not_as_a_side(tallies, refusal):
    text, options = "l,r,pick\n2.5,3,2.50\n3,2.5,2.50\n3,2.5,3\n", {"stimuli": "l,r"}
    assert "add --recode 2.50=2.5 if" in refusal(text, choice="pick", **options)
    assert tallies(text, choice="pick", recode="2.50=2.5", **options) == {"2.5 3": (2, 1, None)}
