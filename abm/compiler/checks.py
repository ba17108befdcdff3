"""Checks compiled into users' code, so that it stops at the line where Python would.

Left alone, numba divides by zero, wraps large integers round, takes the log of a negative number,
rounds a float written to an int field, reads an unset variable as zero, drops what a rule returns,
and runs an endless loop where Ctrl-C cannot reach it. This module leans on numba's internals, and
is imported only when there is a user's code to compile.
"""

import functools
import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numba
import numpy as np
from llvmlite import ir as llvm
from numba.core import analysis, cgutils, ir, ir_utils, types
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.errors import TypingError
from numba.core.imputils import impl_ret_borrowed
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering, NopythonTypeInference
from numba.core.typing import signature
from numba.core.untyped_passes import IRProcessing
from numba.extending import intrinsic

from abm.compiler.bytecode import place
from abm.compiler.diagnosis import READ_ONLY_ARRAY, REFUSED, UNSET, does_not_fit
from abm.compiler.primitives import usually
from abm.compiler.sources import Function, Sources
from abm.errors import InputError, heed_interrupts

# Rounds of the loops in one call of a function. A `for` loop is at least known to end.
MOST_ROUNDS = {"while": 10_000_000, "for": 200_000_000}
ROUNDS_BETWEEN_CHECKS = 2**12

RETURNS = "what a rule returns is ignored; act on `me` instead, and return nothing"
BY_ZERO = "this divides by zero"
OUT_OF_RANGE = "an index is out of range here"
FAILS = "this fails, as it does in Python; debug=True shows why"
TOO_LARGE = "this whole number is too large for 64 bits; compute with a float, such as 2.0"
NEGATIVE_POWER = "a whole number has a negative power here; make it a float, such as 2.0"

_DIVISIONS = {operator.truediv, operator.floordiv, operator.mod, divmod}
_POWERS = {operator.pow, pow, np.power}
_OVERFLOWS = {operator.add: "sadd", operator.sub: "ssub", operator.mul: "smul"}
_INDEXING = ("getitem", "static_getitem")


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
            lowering = _CheckedLowering if is_own else _LocatedLowering
            passes.passes = [(lowering if p is NativeLowering else p, d) for p, d in passes.passes]
            if is_own:
                passes.add_pass_after(_AddChecks, IRProcessing)
                passes.add_pass_after(_CheckTypes, NopythonTypeInference)
            passes.finalize()
            return [passes]

    return Pipeline


def _at(statement: Any, problem: str) -> str:
    return f"{place(statement.loc.filename, statement.loc.line)}: {problem}"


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
        value, loc = _value(each), each.loc
        if isinstance(each, ir.Assign) and isinstance(value, ir.Const | ir.Global | ir.FreeVar):
            if type(value.value) is int and value.value < 0:
                negative.add(each.target.name)
        elif isinstance(value, ir.Expr) and value.op == "unary" and value.fn is operator.neg:
            negative.add(each.target.name)
        elif _operation(value) is operator.pow and value.rhs.name in negative:
            one, base = (block.scope.redefine(name, loc) for name in ("$one", "$base"))
            yield ir.Assign(ir.Const(1.0, loc), one, loc)
            yield ir.Assign(ir.Expr.binop(operator.mul, value.lhs, one, loc), base, loc)
            each.value = ir.Expr.binop(operator.pow, base, value.rhs, loc)
        yield each


def _with_writable_targets(block: Any) -> Iterator[Any]:
    """A block's statements, with `a += b` refused if `a` is read-only, on which numba crashes."""
    for each in block.body:
        value, loc = _value(each), each.loc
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


def _value(statement: Any) -> Any:
    return getattr(statement, "value", None)


def _operation(value: Any) -> Any:
    """The operator of `a + b` or `a += b`; None for anything else."""
    kind = value.op if isinstance(value, ir.Expr) else None
    return value.fn if kind == "binop" else value.immutable_fn if kind == "inplace_binop" else None


def _counter(loop: Any, most: int) -> Callable[[int], int]:
    message = _at(loop, f"this loop had not ended after {most:,} rounds")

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
                name, held = _destination(each, kinds)
                given = getattr(kinds[each.value.name], "dtype", kinds[each.value.name])
                if isinstance(held, types.Integer | types.Boolean) and given in types.real_domain:
                    raise InputError(_at(each, does_not_fit(name)))
            elif _inverts_a_flag(_value(each), kinds):
                raise InputError(_at(each, "`~` makes -2 of True in Python; write `not`"))
            elif isinstance(each, ir.Return) and state.is_action:
                given = state.func_ir.get_definition(each.value).value
                if kinds[given.name] != types.none:
                    raise InputError(_at(each, RETURNS))
        return False


def _inverts_a_flag(value: Any, kinds: dict[str, Any]) -> bool:
    inverts = isinstance(value, ir.Expr) and value.op == "unary" and value.fn is operator.invert
    return inverts and isinstance(kinds[value.value.name], types.Boolean)


def _destination(write: Any, kinds: dict[str, Any]) -> tuple[str, Any]:
    """The field or array that a statement writes to, and the type of the numbers in it."""
    owner = kinds[write.target.name]
    owner = getattr(owner, "world", owner)
    if not isinstance(owner, types.Record):
        return "this array", getattr(owner, "dtype", None)
    name = write.attr if isinstance(write, ir.SetAttr) else write.index
    return name, getattr(owner.typeof(name), "dtype", owner.typeof(name))


# As machine code is emitted: failures name their line, and arithmetic fails where Python's does.


class _Located(Lower):  # type: ignore[misc]
    """Gives its line to each failure that numba's own routines raise."""

    def lower_inst(self, inst: Any) -> Any:
        blocks, value = self.builder.function.blocks, _value(inst)
        first, self.refusals = len(blocks), set[Any]()
        result = self.lower_statement(inst)
        kind = value.op if isinstance(value, ir.Expr) else None
        if kind == "call" and isinstance(self.typeof(value.func.name), types.Dispatcher):
            return result  # the callee has named a line of its own
        indexes = kind in _INDEXING or isinstance(inst, ir.SetItem | ir.StaticSetItem)
        for block in [] if inst.is_terminator else blocks[first:]:
            if isinstance(block.terminator, llvm.Ret) and block not in self.refusals:
                with self.builder.goto_block(block):
                    self.set_exception(InputError, (_at(inst, OUT_OF_RANGE if indexes else FAILS),))
        return result

    def lower_statement(self, inst: Any) -> Any:
        return super().lower_inst(inst)


class _Checked(_Located):
    """Also checks arithmetic, at the cost of one branch that the processor always predicts."""

    def refuse(self, condition: Any, problem: str) -> None:
        with cgutils.if_unlikely(self.builder, condition):
            self.refusals.add(self.builder.block)
            self.return_exception(InputError, (_at(self, problem),))

    def number(self, variable: Any, kind: Any = types.float64) -> Any:
        value = self.loadvar(variable.name)
        return self.context.cast(self.builder, value, self.typeof(variable.name), kind)

    def is_a(self, kind: Any, *variables: Any) -> bool:
        return all(isinstance(self.typeof(each.name), kind) for each in variables)

    def reaches(self, value: Any, limit: float) -> Any:
        """Whether a float is NaN, or at least this far from zero."""
        size = self.builder.call(self.module.declare_intrinsic("llvm.fabs", [value.type]), [value])
        return self.builder.fcmp_unordered(">=", size, value.type(limit))

    def power(self, base: Any, exponent: Any) -> Any:
        """As C's `pow`, which Python calls. numba multiplies, and so rounds differently."""
        function = self.module.declare_intrinsic("llvm.pow", [llvm.DoubleType()])
        return self.builder.call(function, [self.number(base), self.number(exponent)])

    def lower_setitem(self, target: Any, index: Any, value: Any, call: Any) -> Any:
        self._check_it_fits("this array", getattr(call.args[0], "dtype", None), value)
        return super().lower_setitem(target, index, value, call)

    def lower_statement(self, inst: Any) -> Any:
        if isinstance(inst, ir.StaticRaise | ir.DynamicRaise) and inst.exc_class:
            said = [each for each in inst.exc_args or () if isinstance(each, str)]
            problem = ": ".join([inst.exc_class.__name__, *said[:1]])
            return self.return_exception(InputError, (_at(inst, problem),))
        if not isinstance(inst, ir.SetAttr):
            return super().lower_statement(inst)
        owner, field = self.fndesc.calltypes[inst].args
        if not (isinstance(field, types.Array) and field.mutable):
            self._check_it_fits(*_destination(inst, self.fndesc.typemap), inst.value)
            return super().lower_statement(inst)
        # numba would copy as many bytes as the field holds, whatever the array's shape and type.
        read = self.context.get_getattr(owner, inst.attr)
        array = read(self.context, self.builder, owner, self.loadvar(inst.target.name), inst.attr)
        call = signature(types.none, field, self.typeof(inst.value.name))
        given = array, self.loadvar(inst.value.name)
        return self.context.compile_internal(self.builder, _fill, call, given)

    def _check_it_fits(self, name: str, held: Any, variable: Any) -> None:
        is_narrow = isinstance(held, types.Boolean | types.Integer) and held != types.int64
        if is_narrow and self.is_a(types.Integer, variable):
            kept = self.context.cast(self.builder, self.number(variable, held), held, types.int64)
            given = self.number(variable, types.int64)
            self.refuse(self.builder.icmp_signed("!=", kept, given), does_not_fit(name))

    def lower_expr(self, resty: Any, expr: Any) -> Any:
        if expr.op == "arrayexpr" or (_operation(expr) and isinstance(resty, types.Array)):
            return self._array_arithmetic(resty, expr)
        if function := _operation(expr):
            given = [expr.lhs, expr.rhs]
        elif expr.op == "call" and not (expr.kws or expr.vararg):
            function, given = getattr(self.typeof(expr.func.name), "typing_key", None), expr.args
        if not function or not given or not self.is_a(_NUMBERS, *given):
            return super().lower_expr(resty, expr)
        if function in _DIVISIONS:
            divisor = self.number(given[1])
            self.refuse(self.builder.fcmp_ordered("==", divisor, divisor.type(0)), BY_ZERO)
        if function in (min, max) and resty == types.float64:
            return self._extreme(function, given)
        if resty == types.int64 or function is int:
            self._check_whole(function, given)
        if resty == types.float64 and function in _POWERS:
            result = self.power(*given)
        else:
            result = super().lower_expr(resty, expr)
        if resty == types.float64 and (expr.op == "call" or function is operator.pow):
            self._check_domain(function, given, result)
        return result

    def _array_arithmetic(self, resty: Any, expr: Any) -> Any:
        """As in NumPy, an infinity is meant. A NaN that is made from numbers is not."""
        had = [self._has_nan(self.typeof(v.name), self.loadvar(v.name)) for v in expr.list_vars()]
        result = super().lower_expr(resty, expr)
        was_clean = self.builder.not_(functools.reduce(self.builder.or_, had, cgutils.false_bit))
        made_nan = self.builder.and_(was_clean, self._has_nan(resty, result))
        self.refuse(made_nan, "this makes a NaN, as 0 / 0 or the log of a negative number does")
        return result

    def _has_nan(self, kind: Any, value: Any) -> Any:
        if isinstance(kind, types.Float):
            return self.builder.fcmp_unordered("uno", value, value)
        if isinstance(kind, types.Array) and isinstance(kind.dtype, types.Float):
            call = signature(types.boolean, kind)
            return self.context.compile_internal(self.builder, _any_nan, call, [value])
        return cgutils.false_bit

    def _extreme(self, function: Any, given: list[Any]) -> Any:
        """As in Python, where a NaN wins only by coming first."""
        best, *others = map(self.number, given)
        for other in others:
            is_better = self.builder.fcmp_ordered(">" if function is max else "<", other, best)
            best = self.builder.select(is_better, other, best)
        return best

    def _check_whole(self, function: Any, given: list[Any]) -> None:
        builder = self.builder
        if function in (int, round, math.floor, math.ceil, math.trunc):
            if self.is_a(types.Float, given[0]):
                too_large = self.reaches(self.number(given[0]), 2.0**63)
                self.refuse(too_large, "this is NaN, or too large to be a whole number")
        elif function in _OVERFLOWS:
            checked = getattr(builder, f"{_OVERFLOWS[function]}_with_overflow")
            both = checked(*(self.number(each, types.int64) for each in given))
            self.refuse(builder.extract_value(both, 1), TOO_LARGE)
        elif function in _POWERS:
            exponent = self.number(given[1], types.int64)
            self.refuse(builder.icmp_signed("<", exponent, exponent.type(0)), NEGATIVE_POWER)
            self.refuse(self.reaches(self.power(*given), 2.0**63), TOO_LARGE)
        elif function in (operator.lshift, operator.rshift):
            value, places = (self.number(each, types.int64) for each in given)
            too_far = builder.icmp_unsigned(">", places, places.type(63))
            self.refuse(too_far, "a shift must be by 0 to 63 places")
            if function is operator.lshift:
                back = builder.ashr(builder.shl(value, places), places)
                self.refuse(builder.icmp_signed("!=", back, value), TOO_LARGE)

    def _check_domain(self, function: Any, given: list[Any], result: Any) -> None:
        """`math` fails if it makes a NaN or an infinity. NumPy's infinities are meant."""
        is_numpys = isinstance(function, np.ufunc)
        if not (is_numpys or function in _POWERS or getattr(function, "__module__", "") == "math"):
            return
        builder, name = self.builder, "a power" if function in _POWERS else function.__name__
        with cgutils.if_unlikely(builder, self.reaches(result, math.inf)):
            values = [self.number(each) for each in given]
            had_nan = builder.fcmp_unordered("uno", values[0], values[-1])
            made_nan = builder.and_(
                builder.fcmp_unordered("uno", result, result), builder.not_(had_nan)
            )
            self.refuse(made_nan, f"{name} has no real value for the number that it gets here")
            if not is_numpys:
                had = functools.reduce(builder.or_, (self.reaches(v, math.inf) for v in values))
                self.refuse(
                    builder.not_(had), f"{name} is infinite for the number that it gets here"
                )


def _any_nan(array: Any) -> bool:
    found = False
    for value in array.flat:
        found |= value != value
    return found


def _fill(array: Any, values: Any) -> None:
    array[:] = values


_NUMBERS = types.Float | types.Integer | types.Boolean


@register_pass(mutates_CFG=True, analysis_only=False)
class _LocatedLowering(NativeLowering):  # type: ignore[misc]
    _name = "matechoice_located_lowering"
    lowering_class: type = _Located


@register_pass(mutates_CFG=True, analysis_only=False)
class _CheckedLowering(NativeLowering):  # type: ignore[misc]
    _name = "matechoice_checked_lowering"
    lowering_class: type = _Checked
