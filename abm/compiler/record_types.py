"""numba's types for read-only records, and for a world as one animal's genes alter it.

A write is refused by its type, so no alias and no helper gets round the refusal.
"""

from typing import Any

import numba
import numpy as np
from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.core.types.containers import BaseTuple
from numba.core.typing.templates import AttributeTemplate, infer_getattr, signature
from numba.extending import lower_getattr_generic, lower_setattr_generic, models, register_model

from abm.compiler.diagnosis import REFUSED, cannot_write
from abm.compiler.records import shape_field, writable_fields
from abm.errors import InputError


class ReadOnly(types.Record):
    """A record of which only the `writable` fields can be changed."""

    def __init__(self, plain: Any, writable: tuple[str, ...] = ()) -> None:
        super().__init__([(k, v._asdict()) for k, v in plain.fields.items()], plain.size, True)
        self.plain, self.writable = plain, writable
        self.name += f" read-only but for {writable}"

    def typeof(self, key: str) -> Any:
        kind = self.plain.typeof(key)
        if key == "stream":  # a draw changes it
            raise TypingError(REFUSED + cannot_write(key, self.fields))
        if isinstance(kind, types.Record):
            return kind if key in self.writable else ReadOnly(kind)
        if not isinstance(kind, types.NestedArray):
            return kind
        is_table = shape_field(key) in self.fields
        axes = self.plain.typeof(shape_field(key)).nitems if is_table else kind.ndim
        return types.Array(kind.dtype, axes, "C", readonly=key not in self.writable)

    def can_convert_to(self, typingctx: Any, other: Any) -> None:
        """Never, or a variable that held both kinds of record would be writable."""


register_model(ReadOnly)(models.RecordModel)


@lower_getattr_generic(ReadOnly)  # type: ignore[untyped-decorator]
def _read(context: Any, builder: Any, kind: ReadOnly, record: Any, name: str) -> Any:
    def field(name: str) -> Any:
        return context.get_getattr(kind.plain, name)(context, builder, kind.plain, record, name)

    if shape_field(name) not in kind.fields:
        return field(name)
    stored, table = kind.plain.typeof(name), kind.typeof(name)
    sizes = context.make_array(kind.plain.typeof(shape_field(name)))
    first = sizes(context, builder, field(shape_field(name))).data
    shape = [builder.load(cgutils.gep(builder, first, axis)) for axis in range(table.ndim)]
    strides = [cgutils.intp_t(stored.size)]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    data = context.make_array(stored)(context, builder, field(name)).data
    array = context.make_array(table)(context, builder)
    layout = {"shape": shape, "strides": strides, "itemsize": strides[-1]}
    context.populate_array(array, data=data, meminfo=None, **layout)
    return array._getvalue()


@lower_setattr_generic(ReadOnly)  # type: ignore[untyped-decorator]
def _write(context: Any, builder: Any, call: Any, arguments: Any, name: str) -> None:
    kind, given = call.args
    if name not in kind.writable:
        raise TypingError(REFUSED + cannot_write(name, kind.fields))
    context.get_setattr(name, signature(types.none, kind.plain, given))(builder, arguments)


class OwnWorld(types.Type):
    """The world that all share, with one animal's `genes` in place of the fields of their names."""

    def __init__(self, world: ReadOnly, genes: ReadOnly) -> None:
        self.world, self.genes = world, genes
        super().__init__(f"OwnWorld({world}, {genes})")

    @property
    def mangling_args(self) -> Any:
        return "OwnWorld", (vars(self)["_code"],)

    def holder(self, name: str) -> int:
        """Which of the two records has this field."""
        return int(name in self.genes.fields)


@register_model(OwnWorld)
class _OwnWorldModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: OwnWorld) -> None:
        super().__init__(manager, kind, [("world", kind.world), ("genes", kind.genes)])


@infer_getattr
class _OwnWorldFields(AttributeTemplate):  # type: ignore[misc]
    key = OwnWorld

    def generic_resolve(self, kind: OwnWorld, name: str) -> Any:
        return (kind.world, kind.genes)[kind.holder(name)].typeof(name)


@lower_getattr_generic(OwnWorld)  # type: ignore[untyped-decorator]
def _read_own(context: Any, builder: Any, kind: OwnWorld, both: Any, name: str) -> Any:
    holder = kind.holder(name)
    record = builder.extract_value(both, holder)
    return _read(context, builder, (kind.world, kind.genes)[holder], record, name)


@lower_setattr_generic(OwnWorld)  # type: ignore[untyped-decorator]
def _write_own(context: Any, builder: Any, call: Any, arguments: Any, name: str) -> None:
    (kind, given), (both, value) = call.args, arguments
    shared = builder.extract_value(both, 0), value
    _write(context, builder, signature(types.none, kind.world, given), shared, name)


def type_of(value: Any) -> Any:
    """numba's type for an argument, in which read-only rows are read-only."""
    if isinstance(value, tuple):
        return BaseTuple.from_types([type_of(item) for item in value])
    for name in getattr(getattr(value, "dtype", None), "names", None) or ():
        if value.dtype[name].shape and value.dtype[name].base == np.bool_:  # numba cannot nest it
            raise InputError(f"{name} cannot be an array of true and false; use np.int8")
    kind = numba.typeof(value)
    if isinstance(value, np.ndarray) and (writable := writable_fields(value.dtype)) is not None:
        return types.Array(ReadOnly(kind.dtype, writable), kind.ndim, kind.layout, readonly=True)
    return kind
