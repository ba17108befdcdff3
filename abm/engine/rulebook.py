"""The rules that a model's animals can follow, built in or written by a user."""

import importlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, get_args, get_type_hints
from weakref import WeakSet

from abm.compiler.diagnosis import refusal
from abm.compiler.sources import F, Function, Sources, attributes_in, is_built_in, rule
from abm.engine.animal import Animal
from abm.engine.declarations import check_declarations, check_signature
from abm.engine.parameters import Parameters, about
from abm.errors import InputError, unknown


@dataclass(frozen=True)
class Rule:
    """A rule's code, and the classes of its `me` and `world`."""

    name: str
    function: Function
    animal: type[Animal]
    world: type[Parameters]
    when: Mapping[str, Any]
    declared: tuple[str, ...]  # parameters that it uses, whatever its code shows
    inferred: bool  # whether its code is read for more
    through: Mapping[str, str] = field(default_factory=dict)
    others: tuple[type[Animal], ...] = ()  # the classes that it gives to the animals it meets

    @property
    def uses(self) -> tuple[str, ...]:
        """Its strategy parameters. They are found anew each time, as a helper may be edited."""
        read = set(self._names_read()) if self.inferred else set()
        return tuple(
            name
            for name, info in self.world.model_fields.items()
            if name in self.declared or (name in read and about(info).strategy)
        )

    def reads(self, name: str) -> bool:
        """Whether its code, or any that it calls, mentions a field of this name."""
        return any(name in attributes_in(called) for called in Sources(self.function, {}).reads)

    def _names_read(self) -> Iterator[str]:
        """What it reads of `world`: in its code, in what it calls, and in derived values."""
        me = self.function.__code__.co_varnames[0]
        for called in Sources(self.function, {}).reads:
            yield from (self.through.get(name, "") for name in attributes_in(called))
            names = attributes_in(called, other_than=me)
            for name in names:  # which grows as formulas are found
                member = getattr(self.world, name, None)
                if formula := getattr(member, "func", None) or getattr(member, "fget", None):
                    names += [more for more in attributes_in(formula) if more not in names]
            yield from names

    @property
    def summary(self) -> str:
        """The first line of its docstring."""
        return (self.function.__doc__ or "").strip().partition("\n")[0]


class Rulebook:
    """A decorator that adds a rule to a model, under a name that `parameter` then accepts.

    The model's behaviour calls `stand_in`, and the engine puts the chosen rule in its place.
    Unless a rule says otherwise, it holds only `when` these parameters have these values.
    Every rule uses the parameters in `always`, and one that reads a field in `through` uses the
    parameter from which the model sets that field.
    """

    everywhere: ClassVar[WeakSet["Rulebook"]] = WeakSet()

    def __init__(
        self,
        parameter: str,
        stand_in: Function,
        *,
        always: Iterable[str] = (),
        through: Mapping[str, str] = {},
        **when: Any,
    ) -> None:
        self.parameter, self.stand_in, self._when = parameter, stand_in, when
        self._always, self._through = tuple(always), through
        self.everywhere.add(self)
        hints = get_type_hints(stand_in)
        self.animal: type[Animal] = hints["me"]
        self.world: type[Parameters] = hints["world"]
        self._strategy = {
            k for k, field in self.world.model_fields.items() if about(field).strategy
        }
        self.rules: dict[str, list[Rule]] = {}

    def __call__(
        self, name: str, *, uses: Iterable[str] | None = None, **when: Any
    ) -> Callable[[F], F]:
        """Register the decorated function as the rule `name`.

        Annotate `me` with a subclass of the model's animal to give the rule state of its own, and
        `world` with a subclass of its parameters to give it parameters of its own. Annotate the
        partners as `Sequence[Subclass]` to give them fields. `uses` names the model's strategy
        parameters that it reads, if they cannot be seen in its code.
        """
        if not isinstance(name, str):
            raise InputError(f'give the {self.parameter} a name in brackets, as in ("my-rule")')

        def register(function: F) -> F:
            check_signature(function, self.stand_in)
            try:
                hints = get_type_hints(function)
            except NameError as error:
                raise refusal(function, f"{error}; declare it above, at the top level") from None
            given = [hints.get(arg, object) for arg in function.__code__.co_varnames[:2]]
            animal = next((c for c in given if _extends(c, self.animal)), self.animal)
            world = next((c for c in given if _extends(c, self.world)), self.world)
            met = (kind for hint in hints.values() for kind in get_args(hint))
            others = tuple(kind for kind in met if _extends(kind, Animal))
            check_declarations(world, animal, *others)
            fields = world.model_fields
            for wrong in set(uses or ()) - set(fields):
                raise refusal(function, str(unknown("parameter in `uses`", wrong, fields)))
            own = (name for name in fields if name not in self.world.model_fields)
            named = (name for name in uses or () if about(fields[name]).strategy)
            declared, holds = (*self._always, *named, *own), self._when | when
            known = holds, declared, uses is None, self._through, others
            self.add(Rule(name, function, animal, world, *known))
            function.__dict__["rule_name"] = name
            return rule(function)

        return register

    def add(self, new: Rule) -> None:
        """Add a rule. One of the user's own with the same name is replaced, as a notebook needs."""
        if is_built_in(self.stand_in) and not is_built_in(new.function):
            importlib.import_module("..rules", self.stand_in.__module__)  # their names come first
        known = self.rules.get(new.name, [])
        if not is_built_in(new.function) and any(is_built_in(old.function) for old in known):
            raise InputError(f"{new.name!r} is a built-in {self.parameter}; choose another name")
        self.rules[new.name] = [*(old for old in known if old.when != new.when), new]

    @property
    def own(self) -> list[Rule]:
        """The rules that users have added."""
        every = (each for known in self.rules.values() for each in known)
        return [each for each in every if not is_built_in(each.function)]

    def remove(self, old: Rule) -> None:
        self.rules[old.name].remove(old)
        if not self.rules[old.name]:
            del self.rules[old.name]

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
        others = {name for known in self.rules.values() for one in known for name in one.declared}
        return (self._strategy | others) - set(chosen.uses)


def _extends(annotation: object, base: type) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, base)
