"""The study's captions and summary."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from experiments.search import design
from matechoice import Panel

CITATION = (
    "Castellano (2015). Bayes' rule and bias roles in the evolution of decision making. "
    "Behavioral Ecology."
)
PREMISE = (
    "A female looks at one male at a time, and adds up noisy evidence from a start value until it "
    "reaches a bound: above to accept him, below to leave. Her payoff is her mate's quality less "
    "a cost for her time. The Bayesian rule adds the log-odds that he is above her threshold of "
    "quality; the simple rule adds just how far above it he seems. For its results the paper lets "
    "evidence flow continuously, as a diffusion. It gives the Bayesian rule's noise only up to a "
    "trend, so each result on that rule is tested under three readings. The paper states no "
    "error, and our theory is exact, so any difference above 0.0000001 counts."
)
READINGS = {
    design.READINGS[design.MIXED]: "The drift is the mean evidence in a look at the male, and the "
    "noise is the error of a look times the slope of the evidence at his true quality. It is "
    "probably the paper's own calculation.",
    design.READINGS[design.PLUGIN]: "The same noise, but the drift is the evidence in a look that "
    "shows his true quality. It is nearest to the words after eq. 12.",
    design.READINGS[design.OBC]: "Drift and variance are the mean and variance of the evidence in "
    "a look at the male, as in the walk of eq. 5.",
}
_KEY = (
    "OBC is the Bayesian rule and ABC the simple one. Points are simulated females with 95% "
    "intervals, and lines are theory."
)

# The title and caption of each figure. The paper's end at 6.
CAPTIONS = {
    "figure-2": (
        "Figure 2. From an impression to evidence",
        "(a) Impressions vary more than males do, because every look is noisy. (b) The log-odds "
        "that a male is above average, given one impression. The points count how often he really "
        "was, among the males that simulated females met. OBC uses this curve, "
        f"and ABC a straight line. {_KEY}",
    ),
    "figure-3": (
        "Figure 3. Evidence adds up to a decision",
        "OBC females whose threshold is a little below the mean, so that evidence starts above "
        "zero (dashed). (a) Each line is one female with her first male, replayed look by look. "
        "The last look carries her past the bound, which the paper's diffusion leaves out. (b) The "
        f"distribution of decision times, which the paper does not give. {_KEY}",
    ),
    "figure-4": (
        "Figure 4. Accuracy and speed",
        "Unbiased rules when looks are accurate (a, b) and noisy (c, d). Males near the threshold "
        "take longest. The readings of OBC differ by about as much as OBC differs from ABC, which "
        "is why the ranking in (c, d) turns on the reading. In (d) the mixed one is slower than "
        f"ABC with males near the mean, and faster with the rest. {_KEY} Both are means over "
        "narrow classes of quality, and every other class has a point.",
    ),
    "figure-5": (
        "Figure 5. What choosing is worth",
        "(a) Payoff is mate quality less the cost of the whole search. On this scale the two rules "
        f"coincide, and both meet the line of no choice. {_KEY} (b) is ours, and magnifies their "
        "difference: each form of OBC against ABC with the same process. It is from exact theory "
        "alone, since these differences are about as small as the intervals in (a).",
    ),
    "figure-6": (
        "Figure 6. The biases that pay",
        "(a to c) The best strategy, from theory; each line ends at the last cost tried at which "
        "choosing pays. Dotted lines mark no bias. When time is cheap she aims above the average "
        "male and starts out against each one; when it is dear she does the opposite. (d to f) are "
        f"ours: what females who use these strategies get and do. {_KEY}",
    ),
    "figure-7": (
        "Our Figure 7. Both rules against the best possible policy",
        "Not in the paper. No rule that takes whole looks can beat the best policy, which is found "
        "by dynamic programming. (a) Both rules come close to it. (b) Their shortfalls, from "
        "theory. OBC's grows at high costs because its threshold fixes its start, which its bound "
        "must then exceed. (c) The best policy is itself an ABC rule, with bounds that close in as "
        "looks add less. Its threshold is what a fresh search is worth and its start is the prior, "
        f"which explains ABC's best “biases”. {_KEY}",
    ),
    "figure-8": (
        "Our Figure 8. Several males at once",
        "Not in the paper, whose conclusion proposes it. Each male of a group has his own "
        "accumulator, and the first to reach the upper bound wins. The rules are unbiased, with "
        "bound 4. (a) ABC as a diffusion: among rivals a good male is no longer sure to be chosen. "
        "(b, c) A larger group gives her a better mate sooner. In a walk several males can "
        f"arrive at the same look, and she then draws lots. {_KEY}",
    ),
    "figure-9": (
        "Our Figure 9. Social experience",
        "Not in the paper, whose discussion explains two results on crickets in this way. ABC "
        "females, as diffusions, average what they have heard with the quality that they expected "
        "before, which counts as five males. (a) Hearing ordinary males slows her choice if she "
        "had expected less of them. (b, c) Females who expected the true mean, after hearing poor "
        "or good males. Points are simulated females with 95% intervals, and lines are theory.",
    ),
}


def panel(name: str, figure: Figure, table: pd.DataFrame) -> Panel:
    """A figure and its table, under their title and caption. Our own say so in their files too."""
    title, caption = CAPTIONS[name]
    return Panel(f"our-{name}" if title.startswith("Our") else name, title, caption, figure, table)


def summary(world: Mapping[str, float], best: pd.DataFrame) -> str:
    """The model and the experiment, for a reader without the paper."""
    runs = best.dropna(subset="payoff")
    z = ((runs["payoff"] - runs["payoff_theory"]) / runs["payoff_se"]).abs()
    return (
        f"A female meets males one at a time. Their quality has mean {world['mean_quality']:g} and "
        f"SD {world['quality_sd']:g}, and each look at one is noisy. She adds up evidence from a "
        "start value until it reaches a bound, above to accept him or below to leave. Her payoff "
        "is her mate's quality less a cost for all her time. Under the Bayesian rule (the paper's "
        "optimal Bayesian choice, OBC) a look's evidence is the log-likelihood ratio that he is "
        "above her threshold. Under the simple rule (approximate Bayesian choice, ABC) it is just "
        "the distance of the impression from the threshold, and threshold and start may be "
        "biased.\n\n"
        "The paper describes females who take whole looks (a walk) but computes its results with "
        "evidence that flows continuously (a diffusion). So its results are tested on diffusions, "
        "under each reading of OBC's, and what it says of the rule of eq. 5 is tested on the walk. "
        "The paper does not give the time to find a male; we use "
        f"{world['search_time']:g} looks. Our copy of it is damaged and has no figures, so claims "
        "are checked against its prose and captions. Its arguments on method, on nervous systems "
        "and on what to call a bias are not results of the model, and get no verdict.\n\n"
        "Claims are measured from exact theory, which simulated females check: "
        f"{(z < 1.96).sum()} of {len(z)} simulated payoffs have theory inside their 95% interval, "
        f"and the furthest is {z.max():.1f} standard errors from it."
    )
