"""The commands for real choice trials: `fit` and `power`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from experiments.cli.common import (
    AsJson,
    Out,
    Overwrite,
    Seed,
    finish,
    output_in,
)

One = str | None
Many = list[str] | None


def _flag(metavar: str, meaning: str) -> Any:
    return Option(metavar=metavar, help=meaning)


def _without(arguments: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if name not in names}


def fit(
    file: Annotated[Path, Argument(metavar="FILE", help="A CSV, text, Excel or R file.")],
    choice: Annotated[One, _flag("COL", "The column that says what was chosen.")] = None,
    offered: Annotated[One, _flag("A,B", "The stimuli offered in every trial.")] = None,
    stimuli: Annotated[One, _flag("COL,COL", "The columns that name each trial's stimuli.")] = None,
    side: Annotated[One, _flag("COL", "The side on which the first stimulus stood.")] = None,
    no_response: Annotated[Many, _flag("VALUE", "A value that means no choice was made.")] = None,
    missing: Annotated[Many, _flag("VALUE", "A value whose rows are left out.")] = None,
    yes: Annotated[Many, _flag("VALUE", "A value that means a response to the first.")] = None,
    recode: Annotated[Many, _flag("OLD=NEW", "Read one value as another.")] = None,
    count: Annotated[One, _flag("COL", "How many trials each row stands for.")] = None,
    counts: Annotated[One, _flag("COL,COL", "How often each stimulus was chosen.")] = None,
    total: Annotated[One, _flag("COL", "With --counts, the number tested.")] = None,
    times: Annotated[One, _flag("COL,COL", "The time spent near each stimulus.")] = None,
    trial: Annotated[One, _flag("COL", "Names the trial, if each stimulus has its row.")] = None,
    matrix: Annotated[One, _flag("rows-win|columns-win", "The table is a matrix of wins.")] = None,
    table: Annotated[One, _flag("NAME", "The Excel sheet or R object to read.")] = None,
    where: Annotated[Many, _flag("COL=VALUE", "Rows to keep; also !=, <, <=, > and >=.")] = None,
    skip_rows: Annotated[Many, _flag("26,30-32", "Rows to leave out.")] = None,
    keep_rows: Annotated[Many, _flag("26,30-32", "Rows to count, whatever they look like.")] = None,
    header_row: Annotated[int | None, _flag("N", "The row with the column names.")] = None,
    decimal: Annotated[One, _flag("point|comma", "The decimal mark, if it is in doubt.")] = None,
    case: Annotated[One, _flag("distinguish|ignore", "Whether AA, Aa and aa differ.")] = None,
    clock: Annotated[One, _flag("m:ss|h:mm", "What a time such as 10:00 means.")] = None,
    by: Annotated[Many, _flag("COL", "Fit each group apart, and compare them.")] = None,
    id: Annotated[One, _flag("COL", "Who chose; allows for repeated trials.")] = None,
    animal_per_row: Annotated[
        bool | None, Option("--animal-per-row", help="Each row of counts is a different animal.")
    ] = None,
    independent: Annotated[
        bool | None, Option("--independent", help="Every choice is a different animal's.")
    ] = None,
    predictors: Annotated[Many, _flag("FORMULA", 'Such as "genotype * age".')] = None,
    traits: Annotated[Many, _flag("COL,A:B", "Traits of the first stimulus, or of each.")] = None,
    join: Annotated[Many, _flag("FILE|SHEET", "A second table, of traits or predictors.")] = None,
    on: Annotated[Many, _flag("[COL=]KEY", "Its column that names stimuli or animals.")] = None,
    shape: Annotated[str, _flag("linear|peaked", "The preference function's shape.")] = "linear",
    latency: Annotated[One, _flag("COL", "Test whether harder choices are slower.")] = None,
    never: Annotated[Many, _flag("VALUE", "A latency that stands for never.")] = None,
    method: Annotated[One, _flag("jeffreys|ml", "Jeffreys by default in the plain model.")] = None,
    model: Annotated[str, _flag("NAME", "plain, shift, gain, shift+gain or shared.")] = "plain",
    reference: Annotated[One, _flag("STIMULUS", "The zero, if only differences are known.")] = None,
    bootstrap: Annotated[int, _flag("N", "Check the tests of fit by N simulations.")] = 0,
    seed: Seed = None,
    out: Out = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Preferences on one scale from your own choice trials.

    Run it with no flags to see the file's columns and the layouts to choose from. Flags that take
    a VALUE, and --recode, --where, --by, --traits, --join and --on, may be repeated.
    """
    options = _without(locals(), "file", "out", "overwrite", "as_json")

    from experiments.fitting.fit import fit as fit_trials
    from experiments.fitting.result import FIT_FILES

    output = output_in(out, "fit", overwrite, FIT_FILES, [file, *map(Path, join or ())])
    finish(fit_trials(file, **options), output, as_json, notes=False)


def power(
    design: Annotated[
        str | None,
        Option(metavar="one-choice|two-choice|referent", help="Without one, all are compared."),
    ] = None,
    preferences: Annotated[
        str | None, Option(metavar="A,B", help="In SDs of the noise above the threshold.")
    ] = None,
    share: Annotated[
        float | None, Option(help="Or: the share of responders who choose A over B.")
    ] = None,
    response_rate: Annotated[
        float | None, Option(help="With --share: the share who respond at all; 1 if not given.")
    ] = None,
    fit: Annotated[
        Path | None, Option(metavar="DIR", help="Or: the --out folder of `matechoice fit`.")
    ] = None,
    stimuli: Annotated[str | None, Option(metavar="A,B", help="Two of the fit's stimuli.")] = None,
    group: Annotated[str | None, Option(help="One of the fit's groups.")] = None,
    females: Annotated[int | None, Option(help="Females in each test; 20 if not given.")] = None,
    target: Annotated[float | None, Option(help="Find the sample size with this power.")] = None,
    one_sided: Annotated[
        bool, Option("--one-sided", help="Test only whether A is preferred, as the paper does.")
    ] = False,
    alpha: Annotated[float, Option(help="Significance level.")] = 0.05,
    non_responders: Annotated[
        str | None,
        Option(
            metavar="replaced|dropped|pooled", help="In the referent design; replaced if not given."
        ),
    ] = None,
    referent: Annotated[
        float | None, Option(help="The referent's preference; 1.28 (90% respond) if not given.")
    ] = None,
    shared_noise: Annotated[
        float | None, Option(help="Share of noise common to both stimuli; 0 if not given.")
    ] = None,
    out: Out = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """The exact power of a test between two stimuli, or the sample size that reaches a target."""
    options = _without(locals(), "out", "overwrite", "as_json")

    from experiments.fitting.power import POWER_FILES, power_analysis

    output = output_in(out, "power", overwrite, POWER_FILES, [fit])
    finish(power_analysis(**options), output, as_json, notes=False)
