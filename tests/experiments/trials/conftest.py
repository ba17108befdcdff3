import re
import shlex

import pytest

from abm.errors import InputError
from experiments.trials.flags import ReadOptions
from experiments.trials.read import read_trials


@pytest.fixture
def read(tmp_path):
    """Read a file with these contents, or a path or data frame as it is."""

    def read(source, name="trials.csv", **options):
        if isinstance(source, str | bytes):
            data = source.encode("utf-8") if isinstance(source, str) else source
            source = tmp_path / name
            source.write_bytes(data)
        return read_trials(source, ReadOptions(**options))

    return read


@pytest.fixture
def tallies(read):
    """The tallies as {"group: a b": (chose a, chose b, no response)}."""

    def tallies(source, **options):
        return {
            f"{t.group}: {' '.join(t.stimuli)}".removeprefix("all: "): (*t.chosen, t.no_response)
            for t in read(source, **options).account.tallies
        }

    return tallies


@pytest.fixture
def left_out(read):
    """The reason for each row that is left out."""

    def left_out(source, **options):
        account = read(source, **options).account
        return {row: left.reason for left in account.left_out for row in left.rows.tolist()}

    return left_out


@pytest.fixture
def refusal(read):
    """The message with which a file is refused."""

    def refusal(source, **options):
        with pytest.raises(InputError) as error:
            read(source, **options)
        return str(error.value)

    return refusal


OFFER = re.compile(r"""(?:add |, |or )--([a-z-]+)(?: (?!if )('[^']*'|"[^"]*"|[^\s,]+(?:,\S+)*))?""")
REPEATABLE = ("recode", "missing", "no_response", "yes", "where", "never", "skip_rows", "keep_rows")


@pytest.fixture
def answers(read, refusal):
    """What is read after each flag that a question offers, pasted as a shell would take it."""

    def answers(source, cause, **options):
        message = refusal(source, **options)
        assert cause in message and "\n" not in message
        found = {}
        for name, word in OFFER.findall(message[message.rindex(": add ") :]):
            keyword, value = name.replace("-", "_"), shlex.split(word)[0] if word else True
            if keyword in REPEATABLE and keyword in options:
                value = [options[keyword], value]
            found[f"--{name} {word}".strip()] = read(source, **options | {keyword: value})
        return found

    return answers


@pytest.fixture
def answered(answers):
    """The tallies after each answer, as {flag: {"group: a b": (chose a, chose b)}}."""

    def answered(source, cause, **options):
        return {
            flag: {
                f"{t.group}: {' '.join(t.stimuli)}".removeprefix("all: "): t.chosen
                for t in trials.account.tallies
            }
            for flag, trials in answers(source, cause, **options).items()
        }

    return answered
