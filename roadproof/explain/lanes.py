"""A vector of doubles, one for each row of a block, as a value in Numba code.

A loop over rows would do the same, but loops as short as the cache allows spend more time on
checks for overlapping arrays than on arithmetic. LLVM lowers these to whatever registers the
processor has. A condition on the rows is an integer with one bit for each.

Numba does not see that a cached kernel depends on this file: touch `treeshap.py` after editing it.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.extending import intrinsic, models, overload, register_model

LANES = 32

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_FLAGS = ir.VectorType(ir.IntType(1), LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_lanes, _bits = _LanesType("Lanes"), types.uint32
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _spread(builder: Any, value: Any) -> Any:
    """A vector as it is, or a double in every lane."""
    if value.type == _VECTOR:
        return value
    first = builder.insert_element(_VECTOR(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [values[1]])


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """`array[row]`, where the array is contiguous and has `LANES` columns of doubles."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=8)

    return _lanes(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, row: Any, value: Any) -> Any:
    """`array[row] = value`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values)
        builder.store(_spread(builder, values[2]), address, align=8)

    return types.void(array, types.intp, value), generate


@intrinsic
def where(_: Any, bits: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen` in the lanes whose bit is set."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        flags = builder.bitcast(values[0], _FLAGS)
        return builder.select(flags, _spread(builder, values[1]), _spread(builder, values[2]))

    return _lanes(_bits, chosen, otherwise), generate


def _define(operation: Any, result: Any, emit: Callable[[Any, Any, Any], Any]) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return emit(builder, *(_spread(builder, value) for value in values))

        return result(left, right), generate

    @overload(operation)
    def on_lanes(left, right):  # type: ignore[no-untyped-def]
        return (lambda left, right: apply(left, right)) if _lanes in (left, right) else None


def _arithmetic(name: str) -> Callable[[Any, Any, Any], Any]:
    return lambda builder, left, right: getattr(builder, name)(left, right, flags=["contract"])


def _comparison(sign: str) -> Callable[[Any, Any, Any], Any]:
    return lambda builder, left, right: builder.bitcast(
        builder.fcmp_ordered(sign, left, right), ir.IntType(LANES)
    )


_define(operator.add, _lanes, _arithmetic("fadd"))
_define(operator.sub, _lanes, _arithmetic("fsub"))
_define(operator.mul, _lanes, _arithmetic("fmul"))
_define(operator.le, _bits, _comparison("<="))
_define(operator.eq, _bits, _comparison("=="))
