"""The study's captions and summary."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from matechoice import Panel

CITATION = (
    "Castellano (2015). Bayes' rule and bias roles in the evolution of decision making. "
    "Behavioral Ecology."
)
PREMISE = (
    "A female looks at one male at a time, and adds up noisy evidence from a start value until it "
    "reaches a bound: above to accept him, below to leave. Her payoff is her mate's quality less "
    "a cost for her time. The Bayesian rule adds the log-odds that he is above her threshold of "
    "quality; the simple rule adds just how far above it he seems. The paper lets evidence flow "
    "continuously but leaves the Bayesian rule's noise undefined, so that rule is read four ways: "
    "three such diffusions, and a walk of whole looks."
)
_KEY = (
    "OBC is the Bayesian rule and ABC the simple one. Points are simulated females with 95% "
    "intervals, and lines are theory."
)

# The title and caption of each figure, by the name of its files.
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
        "take longest. The paper computes the diffusions; females who take whole looks (the walks) "
        f"overshoot the bound, so they are slower and more accurate. {_KEY} Both are means over "
        "narrow classes of quality, and every other class has a point.",
    ),
    "figure-5": (
        "Figure 5. What choosing is worth",
        "(a) Payoff is mate quality less the cost of the whole search. On this scale the two rules "
        "coincide, and both meet the line of no choice. (b) Their difference, for each reading of "
        f"OBC against ABC with the same process. {_KEY} In (b) points are set slightly apart, and "
        "are drawn only if there were enough females for a standard error below 0.01.",
    ),
    "figure-6": (
        "Figure 6. The biases that pay",
        "(a to c) The best strategy, from theory; each line ends at the last cost tried at which "
        "choosing pays. Dotted lines mark no bias. When time is cheap she aims above the average "
        "male and starts out against each one; when it is dear she does the opposite. (d to f) "
        f"What females who use these strategies get and do. {_KEY}",
    ),
    "figure-7": (
        "Figure 7. Both rules against the best possible policy",
        "Not in the paper. No rule that takes whole looks can beat the best policy, which is found "
        "by dynamic programming. (a) Both rules come close to it. (b) Their shortfalls, from "
        "theory. OBC's grows at high costs because its threshold fixes its start, which its bound "
        "must then exceed. (c) The best policy is itself an ABC rule, with bounds that close in as "
        "looks add less. Its threshold is what a fresh search is worth and its start is the prior, "
        f"which explains ABC's best “biases”. {_KEY}",
    ),
}


def panel(name: str, figure: Figure, table: pd.DataFrame) -> Panel:
    """A figure and its table, under the title and caption of this name."""
    return Panel(name, *CAPTIONS[name], figure, table)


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
        "The paper describes females who take whole looks (a walk) but computes with evidence that "
        "flows continuously (a diffusion), and the noise that it gives for OBC's diffusion cannot "
        "be used. So OBC is tested four ways: the walk; the diffusion with the walk's own drift "
        "and noise; a plug-in diffusion, nearest to the printed drift; and a mixed one, with the "
        "walk's drift but the plug-in noise, which is inconsistent and flatters OBC. "
        "A comparison with ABC holds if it is true all four ways, and fails if it is true in no "
        "way but the mixed one. The paper does not give the time to find a male; "
        f"{world['search_time']:g} looks is inferred from its landmarks. The paper was read from "
        "a damaged copy without figures, so claims are checked against its prose, and some of the "
        "misprints may be the copy's.\n\n"
        "Claims are measured from exact theory, which simulated females check: "
        f"{(z < 1.96).sum()} of {len(z)} simulated payoffs have theory inside their 95% interval, "
        f"and the furthest is {z.max():.1f} standard errors from it."
    )
