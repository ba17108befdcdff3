"""What the study finds in Castellano's model that the paper does not claim."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from experiments.report.study import Claim, Finding, count
from experiments.search import measures
from experiments.search.design import ABC, ABC_WALK, BEST, FIGURE_4, MIXED, NAMES, OBC_WALK
from experiments.search.measures import World
from experiments.search.tables import ENDS, difference, rows_of, rows_with_choice
from matechoice import search


def on_the_rules(world: World, best: pd.DataFrame, marks: pd.DataFrame) -> Iterator[Finding]:
    """The mixed reading, whole looks, and what the biases are."""
    ends = marks[marks["search_time"] == world["search_time"]].set_index("rule")[ENDS]
    yield Finding(
        "The mixed reading is probably the paper's own calculation, but its drift and its noise "
        "do not belong to one process.",
        "The Bayesian rule as a diffusion",
        f"Under it choice ends at a cost of {ends[NAMES[MIXED]]:.3f}, beside the paper's 0.2; "
        "the table of readings counts the claims that it gives. For an average male its variance "
        f"is {1 - measures.mixed_noise(world):.0%} below that of the evidence whose mean is its "
        "drift, which favours the Bayesian rule.",
        "figure-5",
    )
    times = measures.accuracy(world).set_index(["rule", "process", "noise_sd", "bound"])["time"]
    walk, flow = (times[(*model, *FIGURE_4[1])] for model in (ABC_WALK, ABC))
    lead = difference(best, OBC_WALK, ABC_WALK).set_index("cost")["payoff_theory"]
    lead = lead[rows_with_choice(best, ABC_WALK).index]
    yield Finding(
        "Females who take whole looks differ from the diffusion that stands for them.",
        "Eqs 5 and 8, against eq. 12",
        f"At the setting of Figure 4c the simple rule takes {walk:.2f} looks, against {flow:.2f}. "
        f"Choice ends at a cost of {ends[NAMES[ABC_WALK]]:.3f}, against {ends[NAMES[ABC]]:.3f}. "
        "With whole looks the simple rule pays more than the Bayesian rule at "
        f"{count(lead < 0)} costs.",
        "figure-5",
    )
    gaps = rows_with_choice(best, ABC_WALK)["threshold"]
    gaps = (gaps - rows_with_choice(best, BEST)["payoff_theory"]).abs()
    payoffs = measures.bias_gains(world)
    alone = payoffs.eval("(threshold - unbiased) / (both - unbiased)").min()
    yield Finding(
        "The simple rule's best threshold is close to what a fresh search is worth, and carries "
        "most of the gain from bias.",
        "The simple rule at its best strategy",
        f"With whole looks it lies within {gaps.max():.2f} of the best policy's payoff at every "
        "cost. In the diffusion, a biased threshold alone gives at least "
        f"{np.floor(100 * alone):.0f}% of the gain.",
        "our-figure-7",
    )
    one = search.world(**world, rule="obc", threshold=world["mean_quality"] + world["quality_sd"])
    seen = one.threshold - world["quality_sd"] / 6
    summed = one.initial_evidence + 100 * search.evidence_curve(one, seen)["evidence"][0]
    yield Finding(
        "After the first look, the Bayesian rule's sum is not the posterior log-odds.",
        f"Threshold {one.threshold:g}, and 100 looks that each give {seen:g}",
        f"The sum is {summed:+.1f}, and the posterior log-odds are "
        f"{search.posterior_log_odds(one, 100, seen):+.1f}.",
    )


def on_rivals(races: pd.DataFrame) -> Finding:
    rows = rows_of(races, ABC).set_index("males_at_once")
    alone, most = rows.iloc[0], rows.iloc[-1]
    return Finding(
        "A race among males saves time, since she needs fewer searches and waits only for the "
        "first to reach the bound.",
        "The unbiased simple rule as a diffusion; a group takes as long to find as one male",
        f"With {rows.index[-1]} males at once she mates after {most['time_theory']:.1f} looks, "
        f"{most['looks_theory']:.1f} of them spent assessing. With single males those are "
        f"{alone['time_theory']:.1f} and {alone['looks_theory']:.1f}.",
        "our-figure-8",
    )


def on_search_time(claims: Sequence[Claim], others: Sequence[Claim], time: float) -> Finding:
    """`others` are the same claims, judged at another search `time`."""
    pairs = zip(claims, others, strict=True)
    changed = [b for a, b in pairs if (a.verdict, a.readings) != (b.verdict, b.readings)]
    listed = "".join(f" An exception: “{claim.claim}” {claim.measured}" for claim in changed)
    return Finding(
        f"At another search time, {len(claims) - len(changed)} of {len(claims)} verdicts on "
        "payoffs and trends stay the same under every reading.",
        f"Figures 5 and 6, at a search time of {time:g} looks",
        listed.strip() or "None changes.",
    )
