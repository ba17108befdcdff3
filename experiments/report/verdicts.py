"""A paper's claims, the rules that turn measurements into verdicts, and findings of our own."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal, get_args

import pandas as pd

from abm.errors import InputError, unknown

Verdict = Literal["holds", "depends", "partly", "fails", "untestable"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)


def by_parts(*parts: bool) -> Verdict:
    """The verdict on a claim that says several things, each found true or false."""
    return "holds" if all(parts) else "partly" if any(parts) else "fails"


def by_share(true: pd.Series, enough: float = 0.8) -> Verdict:
    """A claim about many cases holds if true in `enough` of them, and partly in over a fifth."""
    return "holds" if true.mean() >= enough else "partly" if true.mean() > 0.2 else "fails"


def by_readings(readings: Mapping[str, Verdict]) -> Verdict:
    """The verdict on a claim that was tested under each reading of the paper's text.

    It fails only if it fails under all, and depends on the reading if it holds under some.

    Parameters
    ----------
    readings
        The verdict under each reading, by the reading's name.

    Examples
    --------
    >>> by_readings({"as printed": "holds", "repaired": "fails"})
    'depends'
    """
    found = set(readings.values())
    for verdict in found - set(VERDICTS):
        raise unknown("verdict", verdict, VERDICTS)
    if not found:
        raise InputError("a verdict by readings needs at least one reading")
    if len(found) == 1:
        return found.pop()
    if found & {"holds", "depends"}:
        return "depends"
    return "partly" if "partly" in found else "untestable"


def count(true: pd.Series) -> str:
    """In how many cases something is true, as in "3 of 5"."""
    return f"{true.sum()} of {len(true)}"


@dataclass(frozen=True)
class Claim:
    """One statement of a paper, and the verdict on it.

    Parameters
    ----------
    claim
        What the paper says.
    setting
        Where it was tested: the rule or the parameters.
    measured
        What was found there, in a sentence.
    verdict
        "holds", "depends", "partly", "fails" or "untestable".
    note
        Anything more that a reader needs.
    place
        Where the paper says it: a section, figure or equation.
    pass_mark
        What the measurements must show for it to hold.
    readings
        Its verdict under each reading of the text, where there are several. `verdict` is then
        `by_readings(readings)`, or "untestable".
    figure
        The name of the `Panel` that shows it.

    Examples
    --------
    >>> Claim("Choice pays.", "cost=0.04", "It gains 1.2 over no choice.", "holds").verdict
    'holds'
    """

    claim: str
    setting: str
    measured: str
    verdict: Verdict
    note: str = ""
    _: KW_ONLY
    place: str = ""
    pass_mark: str = ""
    readings: Mapping[str, Verdict] = field(default_factory=dict, hash=False)
    figure: str = ""

    def __post_init__(self) -> None:
        if self.verdict not in VERDICTS:
            raise unknown("verdict", self.verdict, VERDICTS)
        if self.verdict == "depends" and not self.readings:
            raise InputError(f"the verdict 'depends' needs readings, in {self.claim!r}")
        if self.readings and self.verdict not in (by_readings(self.readings), "untestable"):
            raise InputError(
                f"its readings make the verdict {by_readings(self.readings)!r}, "
                f"not {self.verdict!r}, in {self.claim!r}"
            )

    def under(self, verdict: Verdict) -> list[str]:
        """The readings under which it gets this verdict."""
        return [name for name, found in self.readings.items() if found == verdict]


@dataclass(frozen=True)
class Finding:
    """A result of the study that the paper does not claim, and that so gets no verdict.

    Parameters
    ----------
    finding
        What was found, in a sentence.
    setting
        Where: the rule or the parameters.
    measured
        The measurements behind it.
    figure
        The name of the `Panel` that shows it.

    Examples
    --------
    >>> Finding("Noise slows choice.", "noise_sd 1 and 3", "12 looks against 40.").measured
    '12 looks against 40.'
    """

    finding: str
    setting: str
    measured: str
    figure: str = ""
