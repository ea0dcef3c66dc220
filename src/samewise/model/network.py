"""Run a small neural network, with its sums in a fixed order so that a pair's score is always the same.

A BLAS library would be as quick, but its order of sums depends on the batch. numba keeps no array in the
processor's registers, so this module gives it a vector type that it does keep there.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from samewise.compiled import Floats, Ints, kernel

LANES = 32  # numbers in a vector: with the sums of two rows, that fills half of AVX2's registers
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class Network(NamedTuple):
    """A network with two hidden layers. Each layer has a row for each input, and then one of biases."""

    first: Floats
    second: Floats
    last: Floats

    def run(self, features: Floats) -> Floats:
        return through(self.last, self.hidden(features))[:, 0]

    def hidden(self, features: Floats) -> Floats:
        return through(self.second, through(self.first, features, 0.0), 0.0)


def through(layer: Floats, inputs: Floats, least: float = -np.inf) -> Floats:
    """Return one layer's outputs, raised to `least`."""
    out = np.empty((len(inputs), layer.shape[1]), np.float32)
    used, weights = np.zeros(len(layer), np.int32), np.empty((len(layer), LANES), np.float32)
    _apply(np.ascontiguousarray(inputs), np.ascontiguousarray(layer), least, used, weights, out)
    return out


@kernel
def _apply(inputs: Floats, layer: Floats, least: float, used: Ints, weights: Floats, out: Floats) -> None:
    """Apply one layer, and raise its outputs to `least`. Inputs that are zero in every row are skipped."""
    bias, width, count = len(layer) - 1, layer.shape[1], 0
    for row in range(len(out)):
        for at in range(bias):
            used[at] |= np.int32(inputs[row, at] != 0)
    for at in range(bias):
        used[count], count = at, count + used[at]
    for unit in range(0, width - LANES + 1, LANES):
        for place in range(count):  # side by side, the weights in use fit the fastest cache
            _store(weights, place, 0, _load(layer, used[place], unit))
        for row in range(0, len(out), 2):
            other = min(row + 1, len(out) - 1)
            ours = theirs = _load(layer, bias, unit)
            for place in range(count):
                column, vector = np.uint32(used[place]), _load(weights, place, 0)
                ours = _add_scaled(ours, inputs[row, column], vector)
                theirs = _add_scaled(theirs, inputs[other, column], vector)
            _store(out, row, unit, ours)
            _store(out, other, unit, theirs)
    for row in range(len(out)):
        for unit in range(width - width % LANES, width):
            total = layer[bias, unit]
            for at in range(bias):
                total += inputs[row, at] * layer[at, unit]
            out[row, unit] = total
        for unit in range(width):
            out[row, unit] = max(out[row, unit], np.float32(least))


class _VectorType(numba.types.Type):
    pass


_vector = _VectorType("vector")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))
_operation = cast(Callable[[Callable[..., Any]], Callable[..., Any]], intrinsic)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, arguments[0])
    element = cgutils.get_item_pointer(context, builder, kind, array, arguments[1:3])
    return builder.bitcast(element, _VECTOR.as_pointer())


@_operation
def _load(_: Any, array: Any, row: Any, column: Any) -> Any:
    """Return the vector that begins at this place of an array."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _vector(array, numba.intp, numba.intp), emit


@_operation
def _store(_: Any, array: Any, row: Any, column: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=4)

    return numba.void(array, numba.intp, numba.intp, _vector), emit


@_operation
def _add_scaled(_: Any, total: Any, scale: Any, vector: Any) -> Any:
    """Return `total + scale * vector`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total, scale, vector = arguments
        first = builder.insert_element(_VECTOR(None), scale, cgutils.int32_t(0))
        scales = builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))
        return builder.fadd(total, builder.fmul(scales, vector, flags=["contract"]), flags=["contract"])

    return _vector(_vector, numba.float32, _vector), emit
