"""The words that introduce the Castellano study."""

from collections.abc import Mapping

import pandas as pd


def summary(world: Mapping[str, float], best: pd.DataFrame) -> str:
    runs = best.dropna(subset="payoff")
    z = ((runs["payoff"] - runs["payoff_theory"]) / runs["payoff_se"]).abs()
    return (
        f"A female meets males one at a time. Their quality has mean {world['mean_quality']:g} and "
        f"SD {world['quality_sd']:g}, and each look at one is noisy. She adds up evidence from a "
        "start value until it reaches a bound, above to accept him or below to leave. Her payoff "
        "is her mate's quality less a cost for all her time. Under optimal Bayesian choice (OBC) "
        "a look's evidence is the log-likelihood ratio that he is above her threshold. Under "
        "approximate Bayesian choice (ABC) it is just the distance of the impression from the "
        "threshold, and threshold and start may be biased.\n\n"
        "The paper describes females who take whole looks (a walk) but computes with evidence that "
        "flows continuously (a diffusion), and the noise that it gives for OBC's diffusion cannot "
        "be used. So OBC is tested four ways: the walk; the diffusion with the walk's own drift "
        "and noise; a plug-in diffusion, nearest to the printed drift; and a mixed one, with the "
        "drift of the first and the noise of the second, which is inconsistent and flatters OBC. "
        "A comparison with ABC holds if it is true all four ways, and fails if it is true in no "
        "way but the mixed one. The paper does not give the time to find a male; "
        f"{world['search_time']:g} looks is inferred from its landmarks.\n\n"
        "Claims are measured from exact theory, which simulated females check: "
        f"{(z < 1.96).sum()} of {len(z)} simulated payoffs have theory inside their 95% interval, "
        f"and the furthest is {z.max():.1f} standard errors from it."
    )
