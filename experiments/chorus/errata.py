"""Three lists on the text of Phelps, Rand & Ryan (2006). Each row is a place, a point, a remedy."""

# Slips that a transcription is unlikely to have made. None changes a conclusion.
CORRECTIONS = [
    (
        "The power of choice tests",
        "The referent is given both as recognised by 90% and as having a preference ψ of 1.24, "
        "which 89.25% recognise.",
        "ψ = 1.28 for 90%. The claims about power are tested under both.",
    ),
    (
        "Numerical exploration",
        "The passage that introduces Figure 2 exchanges panels b and c.",
        "As in the caption and the next paragraph: b leaves out non-responses, and c keeps them.",
    ),
    (
        "Eq. 3",
        "One symbol, r_i, stands for the densities of both responses, whose means differ.",
        "One density for each stimulus, as in the equation's last line.",
    ),
]

DAMAGE = [
    (
        "Eq. 4",
        "Two equations have this number, and the first has a misplaced bracket.",
        "Pr(a) / [Pr(a) + Pr(b)]. Here the second is called the binomial likelihood.",
    ),
    ("After eq. 3", "A stray line reads “(4)3”.", "Nothing."),
    (
        "Figure 5, caption",
        "Two panels are called f, and the first repeats the second's opening sentence.",
        "The first, 14:0, is e: 40+ch against 40nsf, as the Results say.",
    ),
    ("Study 3, introduction", "ψ_a,b stands once for the difference.", "Δψ_a,b"),
]

CHOICES = [
    (
        "The formal model",
        "The noise may have any density, and any female her own.",
        "Normal with one SD for all, as in all the paper's calculations.",
    ),
    (
        "The formal model",
        "Each female i has her own preferences ψ, but their distribution is not given.",
        "A normal deviation for each female and call, and one for her threshold. Both are 0 unless "
        "stated, since the paper estimates the population's preferences.",
    ),
    (
        "The power of choice tests",
        "It does not say what becomes of females who choose neither a stimulus nor the referent.",
        "The claims are tested with them replaced and with them dropped. Figure 3 replaces them.",
    ),
    (
        "The power of choice tests",
        "The text gives no boundary for the zone of marginal stimuli, nor a number for high power.",
        "Near the threshold is within 1 SD of it, since the effective zone starts there. A call "
        "that is not well above the threshold is taken to be at or below it. High is the customary "
        "0.8.",
    ),
    (
        "Study 2, hierarchies",
        "Both are described in words.",
        "In species first, a call is recognised by its whine alone, and the chuck counts only "
        "among those recognised. In the gated rule, a chuck adds to the preference only if the "
        "whine signals the species, which 40nsf does not.",
    ),
    (
        "Study 2, Methods",
        "The null stimulus is white noise, and 2 females in 20 approach a silent speaker.",
        "Neither is in the fits, since the model has no term for them.",
    ),
    (
        "Figure 5",
        "Two-choice counts such as 14:1 leave out the females who did not respond.",
        "Those are 20 less the responders where n = 20 is given, and otherwise unknown.",
    ),
    (
        "Study 3, feature weighting",
        "It is defined as a change in preference that is specific to a stimulus and a task.",
        "Tested both as a weight on the chuck and as a bonus for it, in two-choice tests.",
    ),
    (
        "Study 3, Methods",
        "They imply ten tests in the chuck set, and Figure 6 has eight two-choice tests.",
        "Simulated studies reach 29 as 21 + 8, with fresh females for the three pairs in both "
        "sets.",
    ),
    (
        "Study 3, Methods",
        "Noise is mixed in with a weight such as 0.15, and the stimuli are named for its share of "
        "the energy. As weights on amplitude, those would give shares of 3%, 16% and 40%.",
        "The paper's names are kept. No result here depends on them.",
    ),
    (
        "Estimating preference strength",
        "A result such as 14:0 has no finite maximum-likelihood estimate, and no rule is given.",
        "The Jeffreys penalty, and also estimates confined to a range.",
    ),
    (
        "Study 3, Results",
        "Most preferences are not printed.",
        "Simulated studies take four from the one-choice counts, and assume the other five.",
    ),
    (
        "Study 3, Results",
        "Four pairs lie within the regression's 95% confidence intervals, whose kind is not given.",
        "The interval for a single pair (the prediction interval).",
    ),
    (
        "Study 3, Results",
        "A Bayesian strategy is suggested, but not specified.",
        "She has a normal prior about the threshold with the SD of the noise, gains her mate's "
        "preference, pays for each look, and stops when that is best.",
    ),
]
