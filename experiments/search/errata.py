"""What is misprinted in Castellano (2015), as (place, problem, correct form).

They were found in a scanned text, so some may be the scan's. The symbols are the paper's, with t
for the threshold.
"""

CORRECTIONS = [
    ("Eq. 4 and 6", "Both outcomes are coded D = 1.", "Rejection is D = 0."),
    ("Eq. 6", "The last inequality is reversed.", "Reject when V < z₂."),
    (
        "Wald's bounds, before eq. 6",
        "α (a false rejection) and β (a false acceptance) are swapped.",
        "z₁ = log((1 − α)/β) and z₂ = log(α/(1 − β)). They bound V − V₀, and do not hold here, "
        "because looks at one male are not independent given the hypothesis.",
    ),
    (
        "Eq. 5",
        "The sum and the mean of the evidence are called equivalent, and the rule an optimal "
        "sequential probability ratio test.",
        "Neither is so, with fixed bounds and a hypothesis that covers many qualities.",
    ),
    ("The prior", "P(H) = 1 − G(q).", "P(H) = 1 − G(t)."),
    (
        "Eq. 8 and 12, and before A3",
        "The logarithm covers the numerator only.",
        "It is the logarithm of the ratio.",
    ),
    ("Before eq. 7", "σe² + 0.363 σp² is called an SD.", "It is the variance."),
    ("After eq. 7", "The limit of δ is given as 4.391 σp.", "It is 4.391/σp."),
    ("After eq. 8", "Figure 3b is cited.", "Figure 2b."),
    ("The bias b₀", "b₀ = q − θ.", "b₀ = t − θ."),
    (
        "After eq. 12",
        "OBC's variance c² is said to be proportional to (q − θ)². An average male would then "
        "have no noise, and the mean decision time would be infinite.",
        "That is only its trend far from θ. Here c² is the variance of one look's evidence; the "
        "plug-in and mixed readings use I′(q)² σe².",
    ),
    ("A2", "It includes the factor f(q), which makes it a joint density.", "Drop f(q)."),
    (
        "After A2",
        "The integral starts at 0, is not normalised, and is set to one minus the other density.",
        "Integrate from θ and divide by ½. The two densities are not complements.",
    ),
    (
        "Before A3",
        "The signs of the two means are exchanged.",
        "Under H the mean is θ + 0.798 σp. A3 and A4 are right.",
    ),
    (
        "Appendix 1",
        "z and d are reused for other quantities.",
        "There z(0) is the normal density at 0, and d = 0.798 σp.",
    ),
    (
        "A5",
        "The first term is 1/(1 − exp(−ẑq̂)), which exceeds 1 for males above the threshold.",
        "1/(1 + exp(2ẑq̂)), for either sign of q̂. Here q̂ = (q − t)/σe², ẑ = z/d and V̂₀ = V₀/d.",
    ),
    (
        "A7",
        "The second term is not divided by q − t, and the term in V₀ is missing.",
        "[ẑ tanh(ẑq̂) + 2ẑ (1 − exp(−2V̂₀q̂))/(exp(2ẑq̂) − exp(−2ẑq̂)) − V̂₀]/(q − t).",
    ),
    (
        "Figure 6",
        "Low costs are given as k < 0.6, far beyond the cost at which choice ends.",
        "Presumably k < 0.06.",
    ),
]
