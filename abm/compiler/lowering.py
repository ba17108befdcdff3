"""Checks that are added as users' machine code is emitted.

Each failure names its line, and arithmetic fails where Python's does. Like `checks`, this leans on
numba's internals.
"""

import functools
import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir as llvm
from numba.core import cgutils, ir, types
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering
from numba.core.typing import signature

from abm.compiler.bytecode import place
from abm.compiler.diagnosis import does_not_fit
from abm.errors import InputError

BY_ZERO = "this divides by zero"
OUT_OF_RANGE = "an index is out of range here"
FAILS = "this fails, as it does in Python; debug=True shows why"
TOO_LARGE = "this whole number is too large for 64 bits; compute with a float, such as 2.0"
NEGATIVE_POWER = "a whole number has a negative power here; make it a float, such as 2.0"

_DIVISIONS = {operator.truediv, operator.floordiv, operator.mod, divmod}
_POWERS = {operator.pow, pow, np.power}
_OVERFLOWS = {operator.add: "sadd", operator.sub: "ssub", operator.mul: "smul"}
_INDEXING = ("getitem", "static_getitem")


def at_line(statement: Any, problem: str) -> str:
    return f"{place(statement.loc.filename, statement.loc.line)}: {problem}"


def value_of(statement: Any) -> Any:
    return getattr(statement, "value", None)


def operation(value: Any) -> Any:
    """The operator of `a + b` or `a += b`; None for anything else."""
    kind = value.op if isinstance(value, ir.Expr) else None
    return value.fn if kind == "binop" else value.immutable_fn if kind == "inplace_binop" else None


def destination(write: Any, kinds: dict[str, Any]) -> tuple[str, Any]:
    """The field or array that a statement writes to, and the type of the numbers in it."""
    owner = kinds[write.target.name]
    owner = getattr(owner, "world", owner)
    if not isinstance(owner, types.Record):
        return "this array", getattr(owner, "dtype", None)
    name = write.attr if isinstance(write, ir.SetAttr) else write.index
    return name, getattr(owner.typeof(name), "dtype", owner.typeof(name))


class _Located(Lower):  # type: ignore[misc]
    """Gives its line to each failure that numba's own routines raise."""

    def lower_inst(self, inst: Any) -> Any:
        blocks, value = self.builder.function.blocks, value_of(inst)
        first, self.refusals = len(blocks), set[Any]()
        result = self.lower_statement(inst)
        kind = value.op if isinstance(value, ir.Expr) else None
        if kind == "call" and isinstance(self.typeof(value.func.name), types.Dispatcher):
            return result  # the callee has named a line of its own
        indexes = kind in _INDEXING or isinstance(inst, ir.SetItem | ir.StaticSetItem)
        for block in [] if inst.is_terminator else blocks[first:]:
            if isinstance(block.terminator, llvm.Ret) and block not in self.refusals:
                with self.builder.goto_block(block):
                    self.set_exception(
                        InputError, (at_line(inst, OUT_OF_RANGE if indexes else FAILS),)
                    )
        return result

    def lower_statement(self, inst: Any) -> Any:
        return super().lower_inst(inst)


class _Checked(_Located):
    """Also checks arithmetic, at the cost of one branch that the processor always predicts."""

    def refuse(self, condition: Any, problem: str) -> None:
        with cgutils.if_unlikely(self.builder, condition):
            self.refusals.add(self.builder.block)
            self.return_exception(InputError, (at_line(self, problem),))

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
            return self.return_exception(InputError, (at_line(inst, problem),))
        if not isinstance(inst, ir.SetAttr):
            return super().lower_statement(inst)
        owner, field = self.fndesc.calltypes[inst].args
        if not (isinstance(field, types.Array) and field.mutable):
            self._check_it_fits(*destination(inst, self.fndesc.typemap), inst.value)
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
        if expr.op == "arrayexpr" or (operation(expr) and isinstance(resty, types.Array)):
            return self._array_arithmetic(resty, expr)
        if function := operation(expr):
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
class LocatedLowering(NativeLowering):  # type: ignore[misc]
    _name = "matechoice_located_lowering"
    lowering_class: type = _Located


@register_pass(mutates_CFG=True, analysis_only=False)
class CheckedLowering(NativeLowering):  # type: ignore[misc]
    _name = "matechoice_checked_lowering"
    lowering_class: type = _Checked
