"""`matechoice power`"""

from pathlib import Path
from statistics import NormalDist
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from abm.errors import InputError
from experiments.cli.common import AsJson, Out, Overwrite, print_json, print_table, say
from experiments.output import Output

if TYPE_CHECKING:
    from analysis.preferences.power import Plan

Row = dict[str, Any]

FILES = ("power.csv", "curves.csv", "curves.png", "curves.pdf")
USUAL_FEMALES = 20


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
        str, Option(metavar="replaced|dropped|pooled", help="Their fate in the referent design.")
    ] = "replaced",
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
    if females is not None and target is not None:
        raise InputError("give --females for its power, or --target for a sample size, not both")
    output = Output("power", out, overwrite=overwrite, files=FILES) if out else None

    from experiments.fitting.power import make_plan

    settings = {
        "design": design,
        "preferences": preferences,
        "share": share,
        "response_rate": response_rate,
        "one_sided": one_sided,
        "alpha": alpha,
        "non_responders": non_responders,
        "referent": referent,
        "shared_noise": shared_noise,
    }
    plan = make_plan(fit, stimuli, group, **{k: v for k, v in settings.items() if v is not None})
    rows = _rows(plan, design is None, USUAL_FEMALES if females is None else females, target)
    if as_json:
        asked = next(row for row in rows if row["design"] == plan.design)
        print_json(asked | {"target": target, "parameters": dict(plan), "designs": rows})
    else:
        _show(plan, rows, target)
    if output:
        _write(output, plan, rows, target)


def _rows(plan: "Plan", compare: bool, females: int, target: float | None) -> list[Row]:
    from analysis.preferences.power import animals, needed, needed_by_design, powers

    if target is not None:
        sizes = needed_by_design(plan, target) if compare else {plan.design: needed(plan, target)}
        nothing = {"females": None, "power": None}
        return [vars(size) if size else {"design": k} | nothing for k, size in sizes.items()]
    plans = [plan.replace(design=name) for name in plan.designs] if compare else [plan]
    return [
        {
            "design": each.design,
            "females": females,
            "power": powers(each, [females])[0],
            "animals": int(animals(each, females)),
        }
        for each in plans
    ]


def _show(plan: "Plan", rows: list[Row], target: float | None) -> None:
    import pandas as pd

    from analysis.preferences.power import limits

    (share, rate), (a, b) = plan.head_to_head(), plan.names
    print(f"Offered {a} and {b}, {rate:.1%} respond, and {share:.1%} of those choose {a}.")
    if plan.is_anchored:
        alone = [NormalDist().cdf(z) for z in plan.strengths()]
        print(f"Offered each alone, {alone[0]:.1%} respond to {a} and {alone[1]:.1%} to {b}.")
    sides = f"one-sided tests that {a} is preferred" if plan.one_sided else "two-sided tests"
    print(f"Exact {sides}, at alpha {plan.alpha:g}.\n")
    table = pd.DataFrame([row for row in rows if row["females"]])
    table = table.drop(columns="target", errors="ignore")
    print_table(table, {"power": ".4f", "stable_power": ".4f"})
    print("\nfemales: in each test. animals: in all tests", end="")
    replaces = plan.non_responders == "replaced" and "referent" in set(table["design"])
    print(", with the referent design's replacements." if replaces else ".")
    if target is not None:
        print(f"Power first reaches {target:g} at females, and stays there from stable_females on.")
    for row in rows:
        if not row["females"]:
            limit = limits(plan.replace(design=row["design"])).sample_size
            print(f"The {row['design']} design needs more than {limit:,} females a test.")


def _write(output: Output, plan: "Plan", rows: list[Row], target: float | None) -> None:
    import pandas as pd

    from analysis.preferences.plots import plot_power
    from analysis.preferences.power import curves_to

    found = [row for row in rows if row["females"]]
    most = [row.get("stable_animals") or row["animals"] for row in found]
    # A design that is far worse than the best would squeeze the others against the axis.
    widest = min(1.4 * max(most), 8 * min(most))
    curves = curves_to(plan, [row["design"] for row in rows], widest)
    output.table("power", pd.DataFrame(rows).convert_dtypes())
    output.table("curves", curves)
    output.figure("curves", plot_power(curves, target=target))
    say(f"wrote {output.finish(seed=None, parameters=dict(plan), target=target)}")
