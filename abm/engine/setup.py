"""A model with its parameters checked and its rule chosen, ready to run at any seed."""

import copyreg
import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from abm.compiler.machine_code import Loop, compile_for
from abm.compiler.records import GENES
from abm.compiler.sources import Function, is_built_in
from abm.engine.animal import (
    Animal,
    Genes,
    Rows,
    are_kin,
    cached_by_class,
    newborn,
    scratch_fields,
)
from abm.engine.declarations import check_declarations
from abm.engine.design import Design
from abm.engine.outcomes import Estimate, Ledger, Tally, estimate
from abm.engine.parameters import Parameters, refuse_idle, shared
from abm.engine.rulebook import Rule, Rulebook
from abm.engine.world import WOKEN, Heredity, formulas, world_record
from abm.errors import InputError

MOST_IN_A_POOL = 10_000_000  # a finite pool is held whole: about 1 GB for each thread


class Setup:
    """Everything about a run but its seed. Code is compiled when it is first needed.

    `alter` may change the model's design, as `evolve` does to give it generations.
    """

    def __init__(
        self,
        model: Any,  # a subclass of Model
        values: Mapping[str, Any],
        rule: Rule | None = None,
        alter: Callable[[Design], Design] | None = None,
    ) -> None:
        book: Rulebook | None = model.rulebook
        self.model, self._alter = model, alter
        self.rule = rule or (book.choose(values) if book else None)
        self._unused: set[str] = set()
        self.stand_ins: dict[Function, Function] = {}
        if book and self.rule:
            self._unused = book.unused(self.rule)
            self.stand_ins = {book.stand_in: self.rule.function}
            if ignored := [name for name in values if name in self._unused]:
                raise InputError(
                    f"{book.parameter} {self.rule.name} does not use {ignored[0]}; "
                    f"it uses {', '.join(self.rule.uses) or 'no strategy parameters'}"
                )
            self.world: Parameters = self.rule.world(**{**self.rule.when, **values})
        else:
            self.world = model.world_class(**values)
        refuse_idle(self.world, values)
        design: Design = model.design(self.world)
        design = alter(design) if alter else design
        heritable = design.generations.heritable if design.generations else ()
        self.heredity = Heredity(self.world, heritable) if heritable else None
        self.design = self._with_full_kinds(design)
        self._check()
        self._kernels: dict[Hashable, Loop] = {}
        self.is_known_to_end = False

    def _with_full_kinds(self, design: Design) -> Design:
        """The design, with the fields that the rule, a subclass and the genes add to each group."""
        added = (self.rule.animal, *self.rule.others) if self.rule else ()
        kinds = [
            _joined(*(kind for kind in added if are_kin(kind, group.kind)), group.kind)
            for group in design.groups
        ]
        kinds[0] = _joined(*filter(None, [self.model.agent_class, *added[:1], kinds[0]]))
        if self.heredity and design.generations:
            genes = self.heredity.ancestral
            for number in design.generations.bred:
                if hasattr(kind := kinds[number], GENES):
                    raise InputError(f"{kind.__name__} must leave the name {GENES!r} to its genes")
                kinds[number] = _made((kind,), genes.dtype, genes.tobytes())
        if kinds == [group.kind for group in design.groups]:
            return design
        _, partners, *others = (
            replace(g, kind=k) for g, k in zip(design.groups, kinds, strict=True)
        )
        return replace(design, kind=kinds[0], partners=partners, others=others)

    def _check(self) -> None:
        design = self.design
        check_declarations(type(self.world), *(group.kind for group in design.groups))
        if design.is_held_whole and design.size > MOST_IN_A_POOL:
            raise InputError(
                f"a finite pool holds at most {MOST_IN_A_POOL:,} animals, got {design.size:,}"
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return Setup, (self.model, self.parameters, self.rule, self._alter)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The parameters in force: the world's, and the strategy parameters that the rule uses."""
        return tuple(name for name in type(self.world).model_fields if name not in self._unused)

    @property
    def parameters(self) -> dict[str, Any]:
        """Every parameter in force, defaults included. Given again, they repeat the run."""
        return {name: getattr(self.world, name) for name in self.names}

    @cached_property
    def record(self) -> Rows:
        """What rules see as `world` at the start of a season, in an array of one."""
        return world_record(self.world)

    @cached_property
    def writable(self) -> tuple[str, ...]:
        """The fields of `world` that rules can change. Animals who live alone share none."""
        return (*formulas(type(self.world), shared), *WOKEN) if self.design.coupled else ()

    @cached_property
    def clears_scratch(self) -> bool:
        """Whether scratch fields need clearing, as they do unless only built-in code reads them."""
        code = (self.design.act, *self.stand_ins.values())
        return bool(scratch_fields(self.design.partners.kind)) and not all(map(is_built_in, code))

    @cached_property
    def has_own_python(self) -> bool:
        return bool(self.model.own_python(self))

    @property
    def kind(self) -> type[Animal]:
        """The class of the first group."""
        return self.design.kind

    def kernel(
        self, loop: Function, arguments: Any, rules: Mapping[Function, Function], group: int = 0,
        debug: bool = False,
    ) -> Loop:  # fmt: skip
        """One of the engine's loops, compiled for a group with the rule and these behaviours."""
        key = (loop, debug, group, *rules.values())
        if key not in self._kernels:
            stand_ins = {**rules, **self.stand_ins} if rules else {}
            self._kernels[key] = Loop(compile_for(loop, arguments, stand_ins, debug=debug))
        return self._kernels[key]

    def share_code(self, other: "Setup") -> None:
        """Use the loops of a setup of the same rule and world type, without looking for edits."""
        self._kernels = other._kernels

    @cached_property
    def ledger(self) -> Ledger:
        groups = self.design.groups
        measured = [(g.outcomes, newborn(g.kind).dtype, bool(g.act)) for g in groups]
        return Ledger(measured, can_die_out=bool(self.design.generations))

    @property
    def labels(self) -> dict[str, tuple[str, str]]:
        """The meaning and unit of each outcome, by name."""
        return self.ledger.labels

    def empty_tally(self) -> Tally:
        return np.zeros((len(self.labels), 3))

    def estimates(self, tally: Tally) -> dict[str, Estimate]:
        """Each outcome's mean and standard error."""
        return {name: estimate(*row) for name, row in zip(self.labels, tally.tolist(), strict=True)}

    def final_estimates(self, tally: Tally) -> dict[str, Estimate]:
        """The same for a finished run, in which every animal who counts must have a number."""
        estimates = self.estimates(tally)
        for name, (value, _, count) in estimates.items():
            if count and not math.isfinite(value):
                who = f"rule {self.rule.name}" if self.rule else f"model {self.model.name}"
                raise InputError(
                    f"{who} made {name} {value} for some animals; "
                    "run it as a Mesa model with debug=True to find where"
                )
        return estimates


class _Made(type):
    """The type of the classes made here, which have no name by which pickle could find them."""

    recipe: tuple[Any, ...]


@cached_by_class
def _made(bases: tuple[type[Animal], ...], dtype: Any, genes: bytes) -> Any:
    """A subclass of all these, with a field of genes if their type and first values are given."""
    field = {GENES: Genes(GENES, np.frombuffer(genes, dtype).reshape(()))} if genes else {}
    made = _Made(bases[0].__name__, bases, field)
    made.recipe = bases, dtype, genes
    return made


copyreg.pickle(_Made, lambda made: (_made, made.recipe))


@cached_by_class
def _joined(*wanted: type[Animal]) -> type[Animal]:
    """A class with the fields and methods of all these."""
    kinds = list(dict.fromkeys(wanted))
    needed = [k for k in kinds if not any(o is not k and issubclass(o, k) for o in kinds)]
    return needed[0] if len(needed) == 1 else _made(tuple(needed), None, b"")
