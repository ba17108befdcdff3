"""Checks compiled into users' code, so that it stops at the line where Python would.

Left alone, numba divides by zero, wraps large integers round, takes the log of a negative number,
rounds a float written to an int field, reads an unset variable as zero, drops what a rule returns,
and runs an endless loop where Ctrl-C cannot reach it. This module leans on numba's internals, and
is imported only when there is a user's code to compile.
"""

import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numba
from numba.core import analysis, cgutils, ir, ir_utils, types
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.errors import TypingError
from numba.core.imputils import impl_ret_borrowed
from numba.core.typed_passes import NativeLowering, NopythonTypeInference
from numba.core.untyped_passes import IRProcessing
from numba.extending import intrinsic

from abm.compiler.diagnosis import READ_ONLY_ARRAY, REFUSED, UNSET, does_not_fit
from abm.compiler.lowering import (
    CheckedLowering,
    LocatedLowering,
    at_line,
    destination,
    operation,
    value_of,
)
from abm.compiler.primitives import usually
from abm.compiler.sources import Function, Sources
from abm.errors import InputError, heed_interrupts

# Rounds of the loops in one call of a function. A `for` loop is at least known to end.
MOST_ROUNDS = {"while": 10_000_000, "for": 200_000_000}
ROUNDS_BETWEEN_CHECKS = 2**12

RETURNS = "what a rule returns is ignored; act on `me` instead, and return nothing"


def options(function: Function, sources: Sources) -> dict[str, Any]:
    """The options with which numba compiles one function of a kernel that has users' code in it.

    The built-in functions that it calls have only their indexes checked, since a user's rule can
    hand them a wrong one, which would reach another animal's memory.
    """
    if function not in sources.behaviours:
        return {}
    ignored = (own for stand_in, own in sources.stand_ins.items() if _returns_nothing(stand_in))
    pipeline = _pipeline(function in sources.own, function in ignored)
    return {"boundscheck": True, "pipeline_class": pipeline}


def _returns_nothing(stand_in: Function) -> bool:
    return stand_in.__annotations__.get("return", "unknown") in (None, "None")


@functools.cache
def _pipeline(is_own: bool, is_action: bool) -> type:
    class Pipeline(CompilerBase):  # type: ignore[misc]
        def define_pipelines(self) -> list[Any]:
            self.state.is_action = is_action
            passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
            lowering = CheckedLowering if is_own else LocatedLowering
            passes.passes = [(lowering if p is NativeLowering else p, d) for p, d in passes.passes]
            if is_own:
                passes.add_pass_after(_AddChecks, IRProcessing)
                passes.add_pass_after(_CheckTypes, NopythonTypeInference)
            passes.finalize()
            return [passes]

    return Pipeline


# Before types are known: loops, unset variables and negative powers.


@register_pass(mutates_CFG=False, analysis_only=False)
class _AddChecks(FunctionPass):  # type: ignore[misc]
    _name = "matechoice_add_checks"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        blocks = state.func_ir.blocks
        graph, entry = analysis.compute_cfg_from_blocks(blocks), blocks[min(blocks)]
        for name in _perhaps_unset(blocks, graph):
            _check_it_is_set(name, entry, blocks.values())
        for block in blocks.values():
            block.body = list(_with_float_powers(block))
            block.body = list(_with_writable_targets(block))
        rounds: dict[str, Any] = {}
        for head in (blocks[label] for label in graph.loops()):
            kind = "for" if any(head.find_exprs("iternext")) else "while"
            rounds[kind] = rounds.get(kind) or _start(entry, 0)
            head.body[:0] = _call(_counter(head.body[-1], MOST_ROUNDS[kind]), rounds[kind], head)
        state.func_ir._definitions = ir_utils.build_definitions(blocks)
        return True


def _with_float_powers(block: Any) -> Iterator[Any]:
    """A block's statements, with `a ** -n` as `(a * 1.0) ** -n`, since Python gives a float."""
    negative = set()
    for each in block.body:
        value, loc = value_of(each), each.loc
        if isinstance(each, ir.Assign) and isinstance(value, ir.Const | ir.Global | ir.FreeVar):
            if type(value.value) is int and value.value < 0:
                negative.add(each.target.name)
        elif isinstance(value, ir.Expr) and value.op == "unary" and value.fn is operator.neg:
            negative.add(each.target.name)
        elif operation(value) is operator.pow and value.rhs.name in negative:
            one, base = (block.scope.redefine(name, loc) for name in ("$one", "$base"))
            yield ir.Assign(ir.Const(1.0, loc), one, loc)
            yield ir.Assign(ir.Expr.binop(operator.mul, value.lhs, one, loc), base, loc)
            each.value = ir.Expr.binop(operator.pow, base, value.rhs, loc)
        yield each


def _with_writable_targets(block: Any) -> Iterator[Any]:
    """A block's statements, with `a += b` refused if `a` is read-only, on which numba crashes."""
    for each in block.body:
        value, loc = value_of(each), each.loc
        if isinstance(value, ir.Expr) and value.op == "inplace_binop":
            check, target = (block.scope.redefine(name, loc) for name in ("$check", "$target"))
            yield ir.Assign(ir.Global("writable", _writable, loc), check, loc)
            yield ir.Assign(ir.Expr.call(check, [value.lhs], (), loc), target, loc)
            value.lhs = target
        yield each


@intrinsic  # type: ignore[untyped-decorator]
def _writable(_: Any, kind: Any) -> Any:
    if isinstance(kind, types.Array) and not kind.mutable:
        raise TypingError(REFUSED + READ_ONLY_ARRAY)
    return kind(kind), lambda context, builder, _, given: impl_ret_borrowed(
        context, builder, kind, given[0]
    )


def _counter(loop: Any, most: int) -> Callable[[int], int]:
    message = at_line(loop, f"this loop had not ended after {most:,} rounds")

    def count(rounds: int) -> int:
        if not usually((rounds + 1) % ROUNDS_BETWEEN_CHECKS != 0):
            if rounds >= most:
                raise InputError(message)
            _pause()
        return rounds + 1

    return count


@intrinsic  # type: ignore[untyped-decorator]
def _pause(_: Any) -> Any:
    """Call `heed_interrupts` with the GIL. Its address is safe, as this code is never stored."""

    def generate(context: Any, builder: Any, _: Any, __: Any) -> Any:
        python = context.get_python_api(builder)
        function = builder.inttoptr(cgutils.intp_t(id(heed_interrupts)), python.pyobj)
        lock = python.gil_ensure()
        result = python.call_function_objargs(function, [])
        python.decref(result)
        python.gil_release(lock)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, result)):
            context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    return types.none(), generate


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
    message = at_line(use, f"{name.partition('.')[0]} {UNSET}")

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


# Once types are known: fractions that would be lost, and decisions that would be dropped.


@register_pass(mutates_CFG=False, analysis_only=True)
class _CheckTypes(FunctionPass):  # type: ignore[misc]
    _name = "matechoice_check_types"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        kinds: dict[str, Any] = state.typemap
        for each in (each for block in state.func_ir.blocks.values() for each in block.body):
            if isinstance(each, ir.SetAttr | ir.SetItem | ir.StaticSetItem):
                name, held = destination(each, kinds)
                given = getattr(kinds[each.value.name], "dtype", kinds[each.value.name])
                if isinstance(held, types.Integer | types.Boolean) and given in types.real_domain:
                    raise InputError(at_line(each, does_not_fit(name)))
            elif _inverts_a_flag(value_of(each), kinds):
                raise InputError(at_line(each, "`~` makes -2 of True in Python; write `not`"))
            elif isinstance(each, ir.Return) and state.is_action:
                given = state.func_ir.get_definition(each.value).value
                if kinds[given.name] != types.none:
                    raise InputError(at_line(each, RETURNS))
        return False


def _inverts_a_flag(value: Any, kinds: dict[str, Any]) -> bool:
    inverts = isinstance(value, ir.Expr) and value.op == "unary" and value.fn is operator.invert
    return inverts and isinstance(kinds[value.value.name], types.Boolean)
