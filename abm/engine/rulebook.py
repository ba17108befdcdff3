"""The rules that a model's animals can follow, built in or written by a user."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, get_type_hints

from abm.engine.animal import Animal
from abm.engine.errors import InputError, unknown
from abm.engine.parameters import Parameters, about
from abm.engine.sources import F, Function, Sources, is_built_in, names_in, rule


@dataclass(frozen=True)
class Rule:
    """A rule's code, the classes of its `me` and `world`, and the strategy parameters it uses."""

    name: str
    function: Function
    animal: type[Animal]
    world: type[Parameters]
    uses: tuple[str, ...]
    when: Mapping[str, Any]

    @property
    def summary(self) -> str:
        """The first line of its docstring."""
        return (self.function.__doc__ or "").strip().partition("\n")[0]


class Rulebook:
    """A decorator that adds a rule to a model, under a name that `parameter` then accepts.

    The model's behaviour calls `stand_in`, and the engine puts the chosen rule in its place.
    Unless a rule says otherwise, it holds only `when` these parameters have these values.
    """

    def __init__(self, parameter: str, stand_in: Function, **when: Any) -> None:
        self.parameter, self.stand_in, self._when = parameter, stand_in, when
        hints = get_type_hints(stand_in)
        self.animal: type[Animal] = hints["me"]
        self.world: type[Parameters] = hints["world"]
        self.rules: dict[str, list[Rule]] = {}

    def __call__(
        self, name: str, *, uses: Iterable[str] | None = None, **when: Any
    ) -> Callable[[F], F]:
        """Register the decorated function as the rule `name`.

        Annotate `me` with a subclass of the model's animal to give the rule state of its own, and
        `world` with a subclass of its parameters to give it parameters of its own. `uses` names
        the model's strategy parameters that it reads, if they cannot be seen in its code.
        """
        if not isinstance(name, str):
            raise InputError(f'give the {self.parameter} a name in brackets, as in ("my-rule")')

        def register(function: F) -> F:
            hints = get_type_hints(function)
            given = [hints.get(arg, object) for arg in function.__code__.co_varnames[:2]]
            animal = next((c for c in given if _extends(c, self.animal)), self.animal)
            world = next((c for c in given if _extends(c, self.world)), self.world)
            read = set(_names_read(function, world) if uses is None else uses)
            used = tuple(
                field
                for field, info in world.model_fields.items()
                if field not in self.world.model_fields or (about(info).strategy and field in read)
            )
            self.add(Rule(name, function, animal, world, used, self._when | when))
            return rule(function)

        return register

    def add(self, new: Rule) -> None:
        """Add a rule. One of the user's own with the same name is replaced, as a notebook needs."""
        known = self.rules.get(new.name, [])
        if not is_built_in(new.function) and any(is_built_in(old.function) for old in known):
            raise InputError(f"{new.name!r} is a built-in {self.parameter}; choose another name")
        self.rules[new.name] = [*(old for old in known if old.when != new.when), new]

    def choose(self, values: Mapping[str, Any]) -> Rule:
        """The rule that these parameter values ask for."""
        name = values.get(self.parameter, self.world.model_fields[self.parameter].default)
        if not isinstance(name, str) or name not in self.rules:
            raise unknown(self.parameter, name, self.rules)
        for variant in self.rules[name]:
            clashes = {k: v for k, v in variant.when.items() if values.get(k, v) != v}
            if not clashes:
                return variant
        self.world(**{key: values[key] for key in clashes})  # a mistyped value has its own error
        needs = " and ".join(f"{key}={value}" for key, value in clashes.items())
        got = " and ".join(str(values[key]) for key in clashes)
        raise InputError(f"{self.parameter} {name} needs {needs}, got {got}")

    def unused(self, chosen: Rule) -> set[str]:
        """The strategy parameters, of this model or of its other rules, that a rule ignores."""
        fields = self.world.model_fields
        strategy = {name for name, info in fields.items() if about(info).strategy}
        others = {name for known in self.rules.values() for each in known for name in each.uses}
        return (strategy | others) - set(chosen.uses)


def _extends(annotation: object, base: type) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, base)


def _names_read(function: Function, world: type[Parameters]) -> set[str]:
    """Every name in a rule's code, in what it calls, and in the derived values that it reads."""
    names = {name for called in Sources(function, {}).reads for name in names_in(called.__code__)}
    formulas = [getattr(getattr(world, name, None), "func", None) for name in names]
    return names.union(*(names_in(formula.__code__) for formula in formulas if formula))
