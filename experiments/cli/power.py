"""`matechoice power`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from experiments.cli.common import AsJson, Out, Overwrite, finish
from experiments.output import Output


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
    options = dict(locals())
    for name in ("out", "overwrite", "as_json"):
        del options[name]

    from experiments.fitting.power import POWER_FILES, power_analysis

    output = None
    if out is not None:
        output = Output("power", out, overwrite=overwrite, files=POWER_FILES, inputs=[fit])
    finish(power_analysis(**options), output, as_json, notes=False)
