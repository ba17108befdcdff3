"""Remarks on the text of Castellano (2015), each as (place, what is there, what is used here).

The symbols are the paper's, since each remark is read beside it.
"""

CORRECTIONS = [
    ("Eqs 4 and 6", "Both outcomes are coded D = 1.", "Rejection is D = 0."),
    ("Eq. 6", "The last inequality is reversed.", "Reject when V < z₂."),
    (
        "Before eq. 6",
        "In the bounds, α (a false rejection) and β (a false acceptance) have changed places.",
        "z₁ = log((1 − α)/β) and z₂ = log(α/(1 − β)), for V − V₀.",
    ),
    (
        "Before eq. 5",
        "The sum and the mean of the evidence are called equivalent.",
        "With fixed bounds they differ. The sum is used, as in eq. 5.",
    ),
    ("Before eq. 7", "σerr² + 0.363 σpop² is called a standard deviation.", "It is the variance."),
    ("After eq. 7", "The limit of δ is given as 4.391 σpop.", "It is 4.391/σpop."),
    ("After eq. 8", "Figure 3b is cited.", "Figure 2b."),
    (
        "Caption of Figure 6",
        "Low costs are given as k < 0.6, beyond the cost at which the paper ends choice.",
        "Presumably k < 0.06.",
    ),
    ("A2", "It includes the factor f(q), which makes it a joint density.", "Drop f(q)."),
    (
        "After A2",
        "The density given q > θ is not normalised, and is set to one minus that given q < θ.",
        "Divide the integral by ½. The two densities are not complements.",
    ),
    (
        "Before A3",
        "The signs of the two means are exchanged.",
        "Under H the mean is θ + 0.798 σpop. A3 and A4 are right.",
    ),
    (
        "A5",
        "The first term is 1/(1 − exp(−ẑq̂)), which exceeds 1 for males above the threshold.",
        "1/(1 + exp(2ẑq̂)), for males on either side of the threshold.",
    ),
    (
        "A7",
        "The second term is not divided by q − q̄, and the term in V₀ is missing.",
        "[ẑ tanh(ẑq̂) + 2ẑ (1 − exp(−2V̂₀q̂))/(exp(2ẑq̂) − exp(−2ẑq̂)) − V̂₀]/(q − q̄).",
    ),
]

DAMAGE = [
    (
        "Eq. 8, after eq. 12, and before A3",
        "The logarithm covers the numerator only.",
        "The logarithm of the ratio.",
    ),
    ("The prior, after eq. 1", "P(H) = 1 − G(q).", "P(H) = 1 − G(q*), at the threshold."),
    ("The bias b₀", "b₀ = q − θ.", "b₀ = q̃ − θ; the mark over q is lost."),
    ("After A2", "The integral starts at 0.", "It starts at θ."),
]

CHOICES = [
    (
        "After eq. 12",
        "The Bayesian rule's variance c² is said to rise with (q − θ)², and is written as "
        "proportional to it, with no constant.",
        "We take that as its trend. Taken to the letter, an average male would have neither drift "
        "nor noise, and the mean decision time in Figure 4 would be infinite. The three readings "
        "keep the trend and give him some noise.",
    ),
    (
        "Eq. 10",
        "The time to find a male, Ψ₀, is not given.",
        "20 looks, which comes near the costs at which the paper ends choice. The claims that name "
        "a cost are untestable without it.",
    ),
    (
        "Figure 4",
        "The rules are compared by their curves.",
        "We compare means over all males: the share put on the wrong side of the mean, and the "
        "time to decide.",
    ),
    (
        "Figures 5 and 6",
        "The range of costs and the method of optimising are not given.",
        "Costs up to 0.2, and Newton's method on exact theory. A start at or above the bound "
        "accepts a male unseen.",
    ),
    (
        "Discussion",
        "Experience sets the quality that a female expects, by a rule that is not given.",
        "Before her search she hears some males once each. She then expects the weighted mean of "
        "those impressions and of what she expected before, which counts as five males.",
    ),
    (
        "Conclusion",
        "Simultaneous choice is proposed without details.",
        "Each male has his own accumulator, and one look serves for all. By eq. 6 a bound commits "
        "her: a male at the lower one drops out, and she searches again once all have. Eq. 6 makes "
        "nothing of how far a bound is passed, so among males who reach the upper one together she "
        "draws lots.",
    ),
]
