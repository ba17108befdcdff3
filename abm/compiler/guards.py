"""Two extra compiler passes for users' code, against mistakes that numba would let through.

Left alone it rounds a float written to an int field, reads an unset variable as zero, drops what a
rule returns, and runs an endless loop where Ctrl-C cannot reach it.
"""

import functools
from collections.abc import Callable
from typing import Any

import numba
from numba.core import analysis, ir, types
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.typed_passes import NopythonTypeInference
from numba.core.untyped_passes import IRProcessing

from abm.compiler.bytecode import place
from abm.compiler.diagnosis import UNSET
from abm.compiler.sources import Function, Sources, is_built_in
from abm.errors import InputError

MOST_ROUNDS = 10_000_000  # of the `while` loops in one call of a function

WRITES_TO_WORLD = (
    "a rule cannot change `world`, which all animals share; keep the value in an animal's field"
)
RETURNS = "what a rule returns is ignored; act on `me` instead, and return nothing"


def loses_fraction(name: str) -> str:
    return (
        f"{name} holds whole numbers, and this float would lose its fraction; "
        "declare it as float, or write int(...)"
    )


def guards(copy: Function, sources: Sources) -> dict[str, Any]:
    """The options with which numba compiles the copy of a function: none for a built-in one."""
    if is_built_in(copy):
        return {}
    ignored = (own for stand_in, own in sources.stand_ins.items() if _returns_nothing(stand_in))
    is_action = any(own.__code__ is copy.__code__ for own in ignored)
    # A user's index can be wrong, and unchecked it would read another animal's memory.
    return {"boundscheck": True, "pipeline_class": _pipeline(is_action)}


def _returns_nothing(stand_in: Function) -> bool:
    return stand_in.__annotations__.get("return", "unknown") in (None, "None")


def watched(kernel: Function, sources: Sources) -> Function:
    """A user's machine code, which says where to look when an index is out of range."""

    def call(*arguments: Any) -> Any:
        try:
            return kernel(*arguments)
        except IndexError:
            names = " or ".join(function.__name__ for function in sources.own)
            raise InputError(
                f"an index is out of range in {names}; debug=True shows the line"
            ) from None

    return call


@functools.cache
def _pipeline(is_action: bool) -> type:
    class Pipeline(CompilerBase):  # type: ignore[misc]
        def define_pipelines(self) -> list[Any]:
            self.state.is_action = is_action
            passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
            passes.add_pass_after(_AddChecks, IRProcessing)
            passes.add_pass_after(_CheckWrites, NopythonTypeInference)
            passes.finalize()
            return [passes]

    return Pipeline


def _at(statement: Any, problem: str) -> str:
    return f"{place(statement.loc.filename, statement.loc.line)}: {problem}"


@register_pass(mutates_CFG=False, analysis_only=True)
class _CheckWrites(FunctionPass):  # type: ignore[misc]
    _name = "matechoice_check_writes"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        statements = [each for block in state.func_ir.blocks.values() for each in block.body]
        kinds: dict[str, Any] = state.typemap
        fields = {
            each.target.name: each.value
            for each in statements
            if isinstance(each, ir.Assign) and getattr(each.value, "op", "") == "getattr"
        }
        for each in statements:
            if isinstance(each, ir.SetAttr | ir.SetItem | ir.StaticSetItem):
                owner = kinds[each.target.name]
                name, held = "this array", getattr(owner, "dtype", None)
                if isinstance(owner, types.Record):
                    name = each.attr if isinstance(each, ir.SetAttr) else each.index
                    held = owner.typeof(name)
                elif field := fields.get(each.target.name):
                    name, owner = field.attr, kinds[field.value.name]
                if isinstance(owner, types.Record) and "stream" not in owner.fields:
                    raise InputError(_at(each, WRITES_TO_WORLD))
                is_whole = isinstance(held, types.Integer | types.Boolean)
                if is_whole and isinstance(kinds[each.value.name], types.Float):
                    raise InputError(_at(each, loses_fraction(name)))
            elif isinstance(each, ir.Return) and state.is_action:
                given = state.func_ir.get_definition(each.value).value
                if kinds[given.name] != types.none:
                    raise InputError(_at(each, RETURNS))
        return False


@register_pass(mutates_CFG=False, analysis_only=False)
class _AddChecks(FunctionPass):  # type: ignore[misc]
    """Counts the rounds of `while` loops, and notes whether doubtful variables have been set."""

    _name = "matechoice_add_checks"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        blocks = state.func_ir.blocks
        graph, entry = analysis.compute_cfg_from_blocks(blocks), blocks[min(blocks)]
        for name in _perhaps_unset(blocks, graph):
            _check_it_is_set(name, entry, blocks.values())
        heads = [
            blocks[head] for head in graph.loops() if not any(blocks[head].find_exprs("iternext"))
        ]
        if heads:
            rounds = _start(entry, 0)
            for head in heads:
                head.body[:0] = _call(_counter(head.body[-1]), rounds, head)
        state.func_ir._definitions = numba.core.ir_utils.build_definitions(blocks)
        return True


def _counter(loop: Any) -> Callable[[int], int]:
    message = _at(
        loop, f"this loop had not ended after {MOST_ROUNDS:,} rounds, so she never decides"
    )

    def count(rounds: int) -> int:
        if rounds >= MOST_ROUNDS:
            raise InputError(message)
        return rounds + 1

    return count


def _perhaps_unset(blocks: Any, graph: Any) -> list[str]:
    """The variables that some path reads before it sets them."""
    names = analysis.compute_use_defs(blocks)
    needed = {label: set(names.usemap[label]) for label in blocks}
    for _ in blocks:
        for label in blocks:
            for later, _ in graph.successors(label):
                needed[label] |= needed[later] - names.defmap[label]
    return sorted(name for name in needed[min(blocks)] if not name.startswith("$"))


def _check_it_is_set(name: str, entry: Any, blocks: Any) -> None:
    is_set = _start(entry, False)
    for block in blocks:
        body = []
        for each in block.body:
            assigns = isinstance(each, ir.Assign) and each.target.name == name
            if sum(variable.name == name for variable in each.list_vars()) > assigns:
                body += _call(_requirement(name, each), is_set, block)
            body.append(each)
            if assigns:
                body.append(ir.Assign(ir.Const(True, each.loc), is_set, each.loc))
        block.body = body


def _requirement(name: str, use: Any) -> Callable[[bool], bool]:
    message = _at(use, f"{name.partition('.')[0]} {UNSET}")

    def require(is_set: bool) -> bool:
        if not is_set:
            raise InputError(message)
        return True

    return require


def _start(entry: Any, value: object) -> Any:
    """A new variable, which has this value when the function begins."""
    variable = entry.scope.redefine("guard", entry.loc)
    entry.prepend(ir.Assign(ir.Const(value, entry.loc), variable, entry.loc))
    return variable


def _call(check: Function, variable: Any, block: Any) -> list[Any]:
    """The statements for `variable = check(variable)`."""
    loc, callee = block.loc, block.scope.redefine("$check", block.loc)
    compiled = numba.njit(check, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)
    return [
        ir.Assign(ir.Global("check", compiled, loc), callee, loc),
        ir.Assign(ir.Expr.call(callee, [variable], (), loc), variable, loc),
    ]
