"""One group's model, and the same with columns for its predictors and sides."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from abm.errors import InputError
from analysis.arrays import Floats, Integers
from analysis.preferences.counts import Counts, Pooled, pool
from analysis.preferences.joint import JointFit, finite_fit
from analysis.preferences.likelihood import ModelDesign, UnidentifiableError, build_design
from analysis.preferences.predictors import Lead, Predictors, place_loadings

INTERCEPT = "Intercept"


@contextmanager
def in_group(name: str | None) -> Iterator[None]:
    """Name the group, if there are several, in any refusal."""
    try:
        yield
    except InputError as error:
        if name is not None:
            error.args = (f"in group {name!r}: {error}",)
            if isinstance(error, UnidentifiableError):
                error.group = name
        raise


@dataclass(frozen=True)
class Part:
    """One group's trials, and its model without predictors or individuals."""

    name: str | None  # None for the only group
    index: Integers  # where its rows stand in the whole table
    rows: Counts  # with the stimuli in the order in which they were offered
    pooled: Pooled
    design: ModelDesign
    units: Mapping[str, float] = field(default_factory=dict)  # of the design's covariates


@dataclass(frozen=True)
class Detail:
    """A part with its predictors and sides, fitted as if the trials were independent."""

    part: Part
    pooled: Pooled  # the rows that also agree in their predictors
    fit: JointFit
    predictors: Predictors | None
    lead: Lead | None
    sides: tuple[str, ...]  # the columns for places, each against the last

    @classmethod
    def of(cls, part: Part, method: str, predictors: Predictors | None, sided: bool) -> "Detail":
        rows, design, lead = part.rows, part.design, None
        keys: list[Floats | Integers] = [part.pooled.test]
        scores: dict[str, Floats] = {}
        if predictors:
            predictors, lead = predictors.among(part.index), Lead.of(rows)
            scores = {str(n): x.to_numpy() for n, x in predictors.scores(part.index).items()}
            keys += scores.values()
        by_place = lead is not None and lead.stimulus is None and not lead.lone
        pooled = pool(rows, *keys, *(rows.offered.T if sided or by_place else ()))
        tests, test = pooled.tests, part.pooled.test[pooled.first]
        terms = {name: values[test] for name, values in design.covariates.items()}
        if lead:
            for name in set(scores) & {*design.extras, INTERCEPT}:
                raise InputError(f"{name!r} is a predictor and also a trait or part of the model")
            loadings = lead.loadings(tests)
            terms |= {name: x[pooled.first, None] * loadings for name, x in scores.items()}
        places = range(rows.sizes.max() - 1 if sided else 0)
        sides = {f"place {p + 1} (side)": place_loadings(tests, p) for p in places}
        first = {INTERCEPT: place_loadings(tests, 0)} if by_place else {}

        def fitted(more: Mapping[str, Floats]) -> JointFit:
            covariates = {**terms, **more}
            built = build_design(
                tests, design.model, reference=design.reference, covariates=covariates
            )
            return finite_fit(built, method)

        for more in filter(None, (sides, first)):  # unless each stimulus always had one place
            with suppress(UnidentifiableError):
                placed = tuple(sides) if more is sides else ()
                return cls(part, pooled, fitted(more), predictors, lead, placed)
        return cls(part, pooled, fitted({}), predictors, lead, ())

    def column(self, name: str) -> int:
        """Where a parameter other than a stimulus stands."""
        return len(self.pooled.tests.stimuli) + self.fit.design.extras.index(name)
