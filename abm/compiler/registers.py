"""Hints that let the compiler keep an animal in processor registers while she acts."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic


def _working_copy(_: Any, record: Any) -> Any:
    """A copy of a row on the stack. Nothing else can point at it, so its fields stay in registers.

    It lives only as long as the function that made it.
    """

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        copy = cgutils.alloca_once(builder, context.get_data_type(record))
        copy.align = 8
        cgutils.raw_memcpy(builder, copy, arguments[0], cgutils.intp_t(record.size), 1)
        return copy

    return record(record), generate


def _overwrite(_: Any, target: Any, source: Any) -> Any:
    """Copy one row over another. Plain assignment would move it a byte at a time."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        cgutils.raw_memcpy(builder, *arguments, cgutils.intp_t(target.size), 1)
        return context.get_dummy_value()

    return types.none(target, source), generate


def _borrowed(_: Any, array: Any) -> Any:
    """The same array without a reference count, which every call would otherwise update."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        view = context.make_array(array)(context, builder, arguments[0])
        view.meminfo = cgutils.get_null_value(view.meminfo.type)
        return view._getvalue()

    return array(array), generate


def _usually(_: Any, condition: Any) -> Any:
    """The condition itself, marked as nearly always true so that the rare branch pays for both."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        bit = ir.IntType(1)
        signature = ir.FunctionType(bit, [bit, bit])
        expect = cgutils.get_or_insert_function(builder.module, signature, "llvm.expect.i1")
        return builder.call(expect, [arguments[0], bit(1)])

    return condition(condition), generate


working_copy = intrinsic(_working_copy)
overwrite = intrinsic(_overwrite)
borrowed = intrinsic(_borrowed)
usually = intrinsic(_usually)
