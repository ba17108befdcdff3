"""The words round the study's figures."""

import pandas as pd
from matplotlib.figure import Figure

from experiments.courtship import design
from experiments.courtship.design import REPLICATES, STARTS, VISIBLE_PREVALENCE
from experiments.courtship.tables import ridge_slope
from matechoice import Panel

CITATION = (
    "Lange & Dukas (2009). Bayesian approximations and extensions: optimal decisions for small "
    "brains. Journal of Theoretical Biology 259: 503–516."
)

PREMISE = (
    "A male fly courts only females above a threshold of attractiveness, and can learn it from "
    "those he meets. The Bayes strategy works it out exactly; the linear, quadratic and cubic ones "
    "approximate it; the fixed one never learns. Each learner is tried in 25 cells: five levels of "
    "memory by five of innate knowledge, both from 0 to 1. Gain is the per cent by which his "
    "matings exceed the fixed strategy's, and differences in gain are in points.\n\n"
    "The paper puts its sampling error below 1%. Two strategies within 1 point therefore count as "
    "equal, and a smaller difference never contradicts it. Our own error is far smaller, so a "
    "difference in the paper's favour counts if it is clear: over three of our standard errors. A "
    "ranking holds if it is clear in most cases, with at most one against it for every four in its "
    "favour. It fails if a third of the cases are against it, with at most one in its favour for "
    "every four. Otherwise it holds partly: in some cases, or to within the paper's error."
)

_DEFINITIONS = {
    "printed": "Eqs 16 and 23 as printed: an uncourted female moves both means and both counts, "
    "and the threshold moves by increments, with the constant coefficients of Figure 3. The weight "
    "in eq. 15 is corrected. This reading was found by searching some 800 for one that gives the "
    "paper's main result, and then confirmed on fresh seeds. It is still not the authors' program.",
    "default": "An uncourted female is filed as refusing, and the threshold is one polynomial in "
    "the two means, expanded about their true values.",
    "reexpanded": "As printed, with the coefficients worked out afresh at his last beliefs at "
    "every step, as eq. 21 is written.",
    "half_knowledge": "Our default, but full knowledge makes his mean for accepting females "
    "exactly 1.5 times that for refusing ones (k = κ/2 in eq. 19).",
    "ignore_uncourted": "Our default, but he learns only from females whom he courts.",
    "step_memory": "Our default, but a new female's weight is his memory over his count of her "
    "kind (m/n), and the threshold moves by increments.",
}
READINGS = {
    design.READINGS[value]: f"{words} (reading={value})" for value, words in _DEFINITIONS.items()
}

CAPTIONS = {
    "figure-2": (
        "Figure 2. Females cycle between refusing and accepting",
        "A female's attractiveness jumps to a low value, rises while she refuses males, and rises "
        "further in a brief spell in which she accepts them; then she starts again. A and B show "
        "three random distances that set these stages. She starts to accept at the sum of the "
        "first two, and stops at the sum of three new draws, so she has an accepting stage even "
        "where the third is 0. β and γ are the least and the greatest rise while she refuses. "
        "The paper's simulations use the limit on the right.\n\n"
        "C and D follow a female whose three distances are all at their mean, or all at their "
        f"maximum. The jump takes no time, and the accepting stage is stretched to "
        f"{VISIBLE_PREVALENCE:.0%} of the time so that its slope shows. E and F show the paper's "
        "densities (lines). The two kinds of female overlap widely, so attractiveness is a weak "
        "cue. A full run adds a simulated pool after five cycles (points, with 95% intervals), and "
        "two panels of our own, G and H, which follow one simulated female for a week.",
    ),
    "figure-3": (
        "Figure 3. The best threshold and its approximations",
        "A male's beliefs are two numbers: the mean attractiveness of females who refuse (u) "
        "and of those who accept (v). Solid contours give the threshold that would be best if "
        "he were right, which is what the Bayes strategy uses. Dashed contours are the "
        "polynomials that the simpler strategies use, expanded about the truth (dot). Shading "
        "marks where each is within 0.01 of the exact threshold.",
    ),
    "figure-4": (
        "Figure 4. What a threshold costs",
        "A higher threshold makes acceptance likelier (A, solid) but means more searching; λ is "
        "the share of all females who would accept. The "
        "time spent on each mating (dashed; the three curves nearly coincide) is least at the "
        "dots, and the minimum is shallow: that is why learning can gain only a few per cent. The "
        "paper's two families of curves intersect around the best threshold. Its cost is in "
        "arbitrary units, so here the right axis is set to give that intersection; the place of "
        "the minimum does not depend on it.\n\n"
        "Many wrong beliefs give the right threshold; they form the dark ridge in B, whose "
        f"slope is {ridge_slope():.2f} (black arrow). Innate knowledge ties v to 1.5 u (orange "
        "arrow), so it moves beliefs across the ridge and changes the threshold (C).",
    ),
    "figure-5": (
        "Figure 5. Mating success of the five strategies",
        "Matings in a life above the fixed strategy's, averaged over the five initial thresholds, "
        "with 95% intervals. The dashed line is a male born with the best threshold. The axis is "
        "linear within 4% and logarithmic beyond. The paper's surfaces are shown as one slice for "
        "each level of memory, under the rule as printed and under our default.",
    ),
    "figure-6": (
        "Figure 6. Sampling error",
        "The standard error of the mean number of matings of 10,000 males. In A the shading runs "
        "from 0 to the paper's bound. Boxes in B show the quartiles and range of all runs; the "
        "large errors are those of learners who seldom mate. The "
        "other figures sum each male's chance of mating over his encounters, which has the same "
        "mean as his count of matings and a far smaller error.",
    ),
    "figure-7": (
        "Figure 7. Thresholds and their flexibility",
        "A: a male's threshold averaged over his encounters, against the best fixed one (dashed). "
        "B: the paper's flexibility, the difference between that average and his last threshold, "
        "here taken without its sign; the table has it both ways. The fixed strategy is left out, "
        "since it keeps its initial threshold and has a flexibility of 0.",
    ),
    "figure-8": (
        "Figure 8. The linear strategy with other slopes",
        "Both slopes of the linear approximation are scaled together. Lines show the change from "
        "the slopes as derived, in percentage points of gain, with 95% intervals. A change inside "
        "the grey band is smaller than the paper's sampling error.",
    ),
    "figure-9": (
        "Figure 9. The full model of the females",
        "The paper's figure prints the formulas of the two densities and their means. A and B show "
        "those means for every allowed pair of β and γ, and Figure 2E shows the densities for one. "
        "C, which is ours, is the best threshold. The paper's limit is the top left corner.",
    ),
    "readings": (
        "Ours: the grid under each reading of the learning equations",
        "Gain over the fixed strategy, in per cent; blue is a profit and red a loss. Each reading "
        "is defined above the claims. In a full run, those that Figure 5 does not show have a "
        "fifth of the males.",
    ),
    "changing": (
        "Ours: is the linear strategy robust in a changing environment?",
        f"Every female's attractiveness falls by {design.SHIFT:.0%}, and recovers, at random "
        f"moments: {design.RAPID:g} changes a minute, or about six in a life. Bars are the linear "
        "learner in his best cell with memory up to 0.25, with 95% intervals. In B he is compared "
        "with males who spend their whole life in one state or the other. The gain in A is larger "
        "than in Figure 5 because most of the fixed thresholds are too high for the poor state.",
    ),
    "changes": (
        "Ours: other rates and sizes of change",
        "Every female's attractiveness falls by the stated share, and recovers, at random moments. "
        "Points are linear learners, averaged over their initial thresholds, with 95% intervals: "
        "those of poor memory at the amount of knowledge that suits them best, and the others with "
        "full knowledge. Lines without points are exact theory. The best fixed threshold suits the "
        "mixture of the two states; no learner can beat the male who always knows the state. With "
        "no change, half of the males spend their life in each state.",
    ),
    "populations": (
        "Ours: the same strategies among other females",
        "Each point is one learner in one cell. The females follow the full model of Figure 2, "
        "which the males know, and the initial thresholds are scaled with the best one. In the "
        "grey band the gain is within 1 point of that among the paper's females. The axes are "
        "linear within 4% and logarithmic beyond.",
    ),
    "learners": (
        "Ours: learners whom the paper describes and does not simulate",
        "A: Bayesian males with full memory and knowledge among females of the full model, who "
        "assume its limit, know its β and γ, or infer these from their two means as in Appendix "
        "A.3. B: Bush and Mosteller's operator, which raises his chance of courting after a mating "
        "and lowers it after a refusal. C: the linear strategy with full knowledge and with memory "
        "up to the paper's limit, his smaller count, which here starts at 4. Points are means over "
        "the initial thresholds, with 95% intervals.",
    ),
    "sex-ratio": (
        "Ours: when males compete",
        "The paper's females are endless. Here they are a finite pool, and a mating sends a female "
        "back to the start of her cycle. Lines are a mean-field theory; a full run adds "
        f"simulated pools, with 95% intervals from {REPLICATES} replicates, set slightly apart.\n\n"
        "As males grow common they use up the accepting females (A), the attractive ones first. "
        "Since females then limit matings, it hardly matters which threshold all males share, and "
        "the two lines coincide. It matters to each male, though. The best reply, the threshold "
        "that no single male can improve on when all keep it, falls towards courting everyone "
        "(B). Learners assume the paper's population, in which "
        "accepting females are never used up, and stay too choosy.",
    ),
}


def panel(name: str, figure: Figure, table: pd.DataFrame) -> Panel:
    """A figure and its table, under the title and caption of this name."""
    return Panel(name, *CAPTIONS[name], figure, table)


def summary(males: int) -> str:
    """The model and the experiment, for a reader without the paper."""
    return (
        "A male fruit fly has ten hours to mate as often as he can. Finding a female takes a "
        "minute, courting her another, and mating twenty. Only one female in a hundred will accept "
        "him, and those tend to be more attractive, so he courts only females above a threshold. "
        "He does not know the best threshold, but can learn it from the mean attractiveness of the "
        "females who refuse and of those who accept.\n\n"
        "The Bayes strategy computes the best threshold for his two estimates. The linear, "
        "quadratic and cubic strategies approximate that calculation, and the fixed strategy never "
        "learns. Memory runs from 0, where he recalls only the last female, to 1, where he "
        "averages them all. Innate knowledge, from 0 to 1, is his trust that accepting females are "
        "1.5 times as attractive as refusing ones. The paper argues that the linear rule does as "
        "well as Bayes, or better.\n\n"
        f"Each cell of Figure 5 was run with {males:,} males at each of the initial thresholds "
        f"{', '.join(map(str, STARTS))}. Within an experiment, runs from the same start share "
        "their random numbers, so differences between them are more precise than their intervals "
        "suggest. The standard error of a difference comes from ten batches of the males.\n\n"
        "The learning equations can be read in several ways, so the claims about learners are "
        "tested under six readings, and that about other distributions under two. The readings "
        "were not all chosen in advance: the one called "
        "“as printed” was found by a search, and none is the authors' own program. Nor does the "
        "paper give its initial thresholds, on which every gain depends. A claim that is not borne "
        "out here may therefore have held in the authors' simulations. The paper was read in a "
        "copy without its figures or supplement, so the figures follow their captions."
    )
