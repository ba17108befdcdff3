"""The settings chosen on a page, the controls that show them, and the model that they make."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from pydantic.fields import FieldInfo

from abm.engine.model import Model
from abm.engine.parameters import about, allowed, idle, limits, options
from abm.engine.seed import choose_seed
from abm.engine.setup import Setup
from abm.errors import InputError
from analysis.results.catalogue import ModelClass, as_typed
from experiments.server.page import page_of

MOST_ON_A_PAGE = 200_000  # beyond it a step takes seconds
MOST_IN_REPLICATES = 2_000_000  # they run while the page waits, once the first has finished


@dataclass(frozen=True)
class PageSettings:
    """The parameters that were given, valid or not, and the seed as it was typed."""

    model: ModelClass
    given: Mapping[str, Any]
    seed: str
    preset: str = ""

    def change(self, name: str, value: Any) -> Self:
        """With one parameter set or, if it was left empty, back at its default."""
        excluded = page_of(self.model).excludes.get(name)
        given = {k: v for k, v in self.given.items() if k not in (name, excluded)}
        chosen = {name: value} if str(value).strip() else {}
        return replace(self, given=given | chosen, preset="")

    def keywords(self) -> dict[str, Any]:
        """The model's arguments, as text: SolaraViz takes no lists, and keeps these for Reset."""
        values = self.model.applicable(self.given)
        return {k: as_typed(v) for k, v in values.items()} | {"rng": choose_seed(self.seed)}

    def check(self) -> None:
        """Refuse what no page can show."""
        values = self.keywords()
        del values["rng"]
        design = Setup(self.model, values).design
        for count, most, what in (
            (design.size, MOST_ON_A_PAGE, "animals"),
            (design.size * design.replicates, MOST_IN_REPLICATES, "animals over all replicates"),
        ):
            if count > most:
                raise InputError(
                    f"a page takes at most {most:,} {what}, got {count:,}; "
                    "`matechoice run` takes more"
                )

    def build(self) -> Model[Any]:
        """A new model at its start."""
        self.check()
        return self.model(**self.keywords())


def controls(settings: PageSettings, running: Model[Any] | None) -> list[dict[str, Any]]:
    """One control for each parameter that matters: the rule and what it uses, then the world.

    Defaults that depend on other parameters are read from the model that is `running`.
    """
    book, given = settings.model.rulebook, settings.given
    fields, first = dict(settings.model.world_class.model_fields), []
    if book:
        try:
            rule = book.choose(given)
        except InputError:  # it clashes with another value, whose control must stay visible
            rule = book.choose({k: v for k, v in given.items() if k == book.parameter})
        unused = book.unused(rule)
        fields = {k: field for k, field in rule.world.model_fields.items() if k not in unused}
        first = [book.parameter, *(name for name in rule.when if name in fields), *rule.uses]
    in_force = running.parameters if running else {}
    known = {k: f"{v:.6g}" if isinstance(v, float) else v for k, v in in_force.items()}
    # A control for a mistaken value is never hidden, or it could not be put right.
    hidden = set() if running is None else _idle(running) - _pending(settings, running)
    return [
        _control(name, fields[name], given.get(name, known.get(name, _default(fields[name]))))
        | {"group": "Rule" if name in first else "World"}
        | ({"options": list(book.rules)} if book and name == book.parameter else {})
        | ({"meaning": rule.summary} if book and name == book.parameter and rule.summary else {})
        for name in dict.fromkeys([*first, *fields])
        if name not in hidden
    ]


def _idle(model: Model[Any]) -> set[str]:
    values = model.parameters
    names = page_of(type(model)).idle(values) | set(idle(type(model.setup.world), values))
    is_used = model.setup.design.replicates == values.get("replicates")
    return names if is_used else names | {"replicates"}


def _pending(settings: PageSettings, model: Model[Any]) -> set[str]:
    """The given values that are meant to be in force, and are not."""
    now, given = model.parameters, settings.given
    differing = {name for name in given if as_typed(given[name]) != as_typed(now.get(name))}
    return differing - set(idle(type(model.setup.world), given))


def _default(field: FieldInfo) -> Any:
    return None if field.default_factory else field.default


def _control(name: str, field: FieldInfo, value: Any) -> dict[str, Any]:
    facts = about(field)
    control = {
        "name": name,
        "symbol": facts.symbol,
        "unit": facts.unit,
        "meaning": facts.meaning,
        "allowed": allowed(field),
        "options": list(options(field)),
        "switch": field.annotation is bool,
        "text": "" if value is None else as_typed(value),
    }
    low, high = limits(field).get("ge", -math.inf), limits(field).get("le", math.inf)
    if usual := facts.usual or (high - low <= 100 and (low, high)):
        control["slider"] = _slider(*usual, whole=field.annotation is int)
    return control


def _slider(low: float, high: float, whole: bool) -> dict[str, float]:
    """A few dozen to a few hundred round stops, none of them outside the usual range."""
    step = 10.0 ** math.floor(math.log10((high - low) / 25 or 1))
    step = max(step, 1) if whole else step
    first, last = math.ceil(round(low / step, 6)), math.floor(round(high / step, 6))
    return {"min": round(first * step, 12), "max": round(last * step, 12), "step": step}
