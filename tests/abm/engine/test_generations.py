"""Generations with inheritance, against the breeder's equation."""

import math
import pickle

import numpy as np
import pytest

from matechoice import (
    Animal,
    Design,
    Generations,
    InputError,
    Mean,
    Model,
    Parameters,
    Partners,
    derived,
    parameter,
    result_of,
    simulate,
)


class Herd(Parameters):
    each: int = 40
    generations: int = 4
    replicates: int = 3
    size: float = parameter(1.0, gt=-50)
    selection: float = 0.5
    bias: float = 0.0
    dies_at: float = 1e9

    @derived
    def cube(self):
        return self.size**3

    @derived
    def unrelated(self):
        return 2 * self.selection


class Beast(Animal):
    shown: float
    cubed: float
    depth: int
    luck: float


def founder(me, world):
    me.genes.size += me.stream.normal()


def inherit(child, mother, father, world):
    child.depth = mother.depth + 1
    middle = (mother.genes.size + father.genes.size) / 2
    child.genes.size = middle + world.bias + math.sqrt(0.5) * child.stream.normal()


def grow(me, world):
    me.shown, me.cubed, me.luck = world.size, world.cube, me.stream.uniform()


def live(me, world, partners):
    me.clock += 1
    me.done = me.clock >= 2


def large_fathers(females, males, world, children, rng):
    if males["shown"].mean() > world.dies_at:
        return None
    weights = np.exp(world.selection * males["shown"])
    fathers = rng.choice(len(males), children, p=weights / weights.sum())
    return rng.integers(len(females), size=children), fathers


def herd(act=live, parents=large_fathers):
    class Breeding(Model):
        name, world_class = "breeding", Herd

        @staticmethod
        def design(world):
            plan = Generations(world.generations, parents, inherit, founder, heritable=["size"])
            outcomes = [Mean("size", "", field="genes.size"), Mean("depth", "")]
            return Design(
                Beast, world.each, act, outcomes, grow, Partners(Beast, world.each + 3, grow),
                replicates=world.replicates, generations=plan,
            )  # fmt: skip

    return Breeding


Breeding = herd()


def test_selection_on_fathers_moves_the_mean_as_the_breeders_equation_says():
    """Fitness exp(bz) shifts a normal trait by b times its variance, and leaves the variance."""
    outcomes = simulate(Breeding, each=1000, generations=5, replicates=12, rng=1).outcomes
    assert outcomes["size"].count == 12
    assert abs(outcomes["size"].value - (1 + 4 * 0.5 / 2)) < 4 * outcomes["size"].se < 0.15
    assert (outcomes["depth"].value, outcomes["extinct"].value) == (4, 0)


def test_generations_are_the_same_on_every_path():
    expected = simulate(Breeding, rng=1, threads=1)
    assert simulate(Breeding, rng=1, threads=2).outcomes == expected.outcomes
    for debug in (False, True):
        model = Breeding(rng=1, debug=debug)
        founders = list(model.animals)
        model.run_model()
        assert result_of(model).outcomes == expected.outcomes
        assert (model.ticks, len(model.agents)) == (8, 83)
        assert not set(founders) & set(model.agents)
        assert [her.genes.size for her in model.animals] == list(expected.agents()["genes.size"])


def test_a_rule_reads_her_own_value_and_what_is_derived_from_it():
    result = simulate(Breeding, rng=1)
    assert result.setup.heredity.ancestral.dtype.names == ("size", "cube")
    for table in result.agents(), result.partners():
        assert table["shown"].nunique() == len(table)
        assert (table["shown"] == table["genes.size"]).all()
        assert list(table["cubed"]) == pytest.approx(list(table["shown"] ** 3))


def test_each_generation_and_sex_has_streams_of_its_own():
    runs = [simulate(Breeding, generations=n, rng=1) for n in (1, 2, 3)]
    luck = np.concatenate([t["luck"] for run in runs for t in (run.agents(), run.partners())])
    assert len(set(luck)) == len(luck)
    history = runs[2].generations()
    assert list(history["size"]) == pytest.approx([r.agents()["shown"].mean() for r in runs])


@pytest.mark.parametrize("engine", ["compiled", "mesa"])
def test_a_replicate_that_dies_out_is_counted(engine):
    given = {"bias": 5, "dies_at": 9, "generations": 9, "engine": engine}
    result = simulate(Breeding, rng=1, **given)
    assert len(result.tables["generations"]) == 3
    assert any("100% of replicates died out" in note for note in result.notes)
    outcomes = result.outcomes
    assert (outcomes["extinct"].value, outcomes["depth"]) == (1, (2, 0, 3))


class Named(Breeding):
    """Pickle finds it by this name."""


def test_a_model_with_genes_can_be_pickled_halfway():
    model = Named(rng=1)
    for _ in range(3):
        model.step()
    twin = pickle.loads(pickle.dumps(model))
    for each in model, twin:
        each.run_model()
    assert twin.outcomes["size"].value == model.outcomes["size"].value


def test_parents_must_not_be_drawn_from_a_generator_that_the_seed_does_not_fix():
    with pytest.raises(InputError, match="draw from the `rng`"):
        Generations(2, lambda *_: np.random.permutation(5))  # noqa: NPY002


def mutating(me, world, partners):
    me.genes.size += 1
    me.done = True


def unmated_mothers(females, males, world, children, rng):
    return np.zeros(children, int), np.full(children, -1)


@pytest.mark.parametrize(
    ("model", "given", "words"),
    [
        (herd(act=mutating), {}, "only `inherit` and `founder`"),
        (herd(parents=unmated_mothers), {}, "whole numbers from 0"),
        (Breeding, {"bias": -100}, "impossible genes: size must be above -50"),
    ],
)
def test_inheritance_that_cannot_be_honoured_is_refused(model, given, words):
    with pytest.raises(InputError, match=words):
        simulate(model, rng=1, **given)
