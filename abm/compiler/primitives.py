"""Operations on records that plain Python cannot express to numba.

Each is a plain function, which the interpreter runs, with the machine code that stands for it.
"""

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype
from numba.core import cgutils, types
from numba.core.types.containers import BaseTuple
from numba.extending import lower_builtin, overload_method, register_jitable, type_callable

from abm.compiler.interpreter import CLASSES, Fields, OwnFields
from abm.compiler.record_types import OwnWorld, ReadOnly
from abm.compiler.records import GENES
from abm.compiler.sources import F, Function

# Built-in code is not checked for division by zero; users' code is, by `checks`.
INLINE = {"forceinline": True, "error_model": "numpy", "no_cfunc_wrapper": True}
EXTENDING_FILES: list[str] = []  # which rules reach through numba's registry, and not by name


def _primitive(gives: Function, generate: Function) -> Callable[[F], F]:
    """`gives` maps the arguments' types to the result's, and `generate` emits the code."""

    def register(function: F) -> F:
        type_callable(function)(lambda _: gives)
        anything = [types.Any] * len(inspect.signature(function).parameters)
        lower_builtin(function, *anything)(generate)
        function.__dict__["is_primitive"] = True
        return function

    return register


def _copy_to_stack(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
    (record,) = call.args
    copy = cgutils.alloca_once(builder, context.get_data_type(record))
    copy.align = 8
    cgutils.raw_memcpy(builder, copy, arguments[0], cgutils.intp_t(record.size), 1)
    return copy


@_primitive(lambda record: record, _copy_to_stack)
def working_copy(record: Any) -> Any:
    """A copy of a row on the stack. Nothing else can point at it, so its fields stay in registers.

    It lives only as long as the function that made it.
    """
    return Fields(record._rows[record._row : record._row + 1].copy(), 0)


def _copy_over(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
    cgutils.raw_memcpy(builder, *arguments, cgutils.intp_t(call.args[0].size), 1)
    return context.get_dummy_value()


@_primitive(lambda target, source: types.none, _copy_over)
def overwrite(target: Any, source: Any) -> None:
    """Copy one row over another. Plain assignment would move it a byte at a time."""
    target._rows[target._row] = source._rows[source._row]


def _zero_writable(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
    (record,) = call.args
    for name in record.writable:
        field = cgutils.get_record_member(builder, arguments[0], record.offset(name), ir.IntType(8))
        cgutils.memset(builder, field, cgutils.intp_t(record.dtype[name].itemsize), 0)
    return context.get_dummy_value()


@_primitive(lambda record: types.none, _zero_writable)
def clear_writable(record: Any) -> None:
    """Set to zero those fields of a read-only row that can be written."""
    for name in record._writable:
        record._rows[name][record._row] = 0


def _uncounted(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, BaseTuple):
        items = zip(kind, cgutils.unpack_tuple(builder, value, len(kind)), strict=True)
        return context.make_tuple(builder, kind, [_uncounted(context, builder, *i) for i in items])
    view = context.make_array(kind)(context, builder, value)
    view.meminfo = cgutils.get_null_value(view.meminfo.type)
    return view._getvalue()


@_primitive(
    lambda arrays: arrays,
    lambda context, builder, call, given: _uncounted(context, builder, call.args[0], given[0]),
)
def borrowed(arrays: Any) -> Any:
    """The same array, or tuple of them, without the reference counts that calls would update."""
    return arrays


def _expect(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
    bit = ir.IntType(1)
    signature = ir.FunctionType(bit, [bit, bit])
    expect = cgutils.get_or_insert_function(builder.module, signature, "llvm.expect.i1")
    return builder.call(expect, [arguments[0], bit(1)])


@_primitive(lambda condition: condition, _expect)
def usually(condition: Any) -> Any:
    """The condition itself, marked as nearly always true so that the rare branch pays for both."""
    return condition


def _own_world_type(world: Any, me: Any) -> Any:
    genes = me.typeof(GENES) if GENES in me.fields else None
    return OwnWorld(world, ReadOnly(genes)) if isinstance(genes, types.Record) else world


def _pair_with_genes(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
    if not isinstance(call.return_type, OwnWorld):
        return arguments[0]
    both = cgutils.create_struct_proxy(call.return_type)(context, builder)
    both.world = arguments[0]
    read = context.get_getattr(call.args[1], GENES)
    both.genes = read(context, builder, call.args[1], arguments[1], GENES)
    return both._getvalue()


@_primitive(_own_world_type, _pair_with_genes)
def own_world(world: Any, me: Any) -> Any:
    """The world as an animal reads it: with her genes, if she has any, in place of its values."""
    has_genes = GENES in me._names and me._rows.dtype[GENES].names
    return OwnFields(world, Fields(me._rows[GENES], me._row, ())) if has_genes else world


def give_methods(dtype: np.dtype[Any], methods: Iterable[Function], in_python: type) -> None:
    """Let rules call these functions as methods of a field of this type, and of no other record.

    The interpreter shows such a field as `in_python(rows, row)`.
    """
    CLASSES[dtype] = in_python
    EXTENDING_FILES.append(inspect.getfile(in_python))
    for method in methods:
        register_jitable(**INLINE)(method)
        # Without a target it would lose to numba's look-up of fields, once anything has compiled.
        overload_method(types.Record, method.__name__, target="cpu", jit_options=INLINE)(
            _offered(method, from_dtype(dtype))
        )


def _offered(method: Function, owner: Any) -> Function:
    @functools.wraps(method)  # numba reads the arguments from its signature
    def offer(record: Any, *_: Any, **__: Any) -> Any:
        return method if record == owner else None

    return offer


def called_by_methods(function: Function, inline: bool = True) -> None:
    """Let the methods given above call this function."""
    register_jitable(**INLINE | {"forceinline": inline})(function)
