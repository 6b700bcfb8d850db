"""Keras's six optimisers, fused with the products of the head's first layer.

That layer has up to 100 M weights, and a framework's step is mostly spent moving them and their
gradient through memory. Here each tile of rows gets its gradient, its update and its part of the
next batch's forward product while it is in the processor's cache: one pass, and no gradient array.
"""

import numba
import numpy as np

from fridgesnap_ml.experiments.paper import OPTIMIZERS

_SGD, _ADAM, _RMSPROP, _ADAGRAD, _ADAMAX, _NADAM = range(len(OPTIMIZERS))
_TILE = 96  # it sets the order of sums, so another value moves every recorded result a little
_BETA_1, _BETA_2 = 0.9, 0.999
_F = np.float32
_EPSILON = _F(1e-7)
# Decaying averages would otherwise become subnormal numbers, which processors are slow at.
_NEGLIGIBLE = _F(1e-30)
# Numba has no float16, so features arrive as their bit patterns.
_HALF_VALUES = np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)

_compiled = numba.njit(nogil=True, cache=True, error_model="numpy")


class Optimizer:
    """An optimiser's step count, and the scalar factors that follow from it."""

    def __init__(self, name: str, learning_rate: float) -> None:
        self.kind = OPTIMIZERS.index(name)
        self._rate = learning_rate
        self._step = 0
        self._momentum_product = 1.0

    def slots_for(self, weights: np.ndarray) -> np.ndarray:
        """The running averages of `weights`, at their starting values."""
        count = {_SGD: 0, _RMSPROP: 1, _ADAGRAD: 1}.get(self.kind, 2)
        return np.full((count, weights.size), 0.1 if self.kind == _ADAGRAD else 0, np.float32)

    def advance(self) -> np.ndarray:
        """The next step's factors: of the momentum, of the gradient and of the variance."""
        self._step = step = self._step + 1
        rate, first, second = self._rate, 1 - _BETA_1**step, 1 - _BETA_2**step
        factors = (0.0, rate, 1.0)
        if self.kind == _ADAM:
            factors = (rate * second**0.5 / first, 0.0, 1.0)
        elif self.kind == _ADAMAX:
            factors = (rate / first, 0.0, 1.0)
        elif self.kind == _NADAM:
            now, then = (_BETA_1 * (1 - 0.5 * 0.96**t) for t in (step, step + 1))
            self._momentum_product = product = self._momentum_product * now
            factors = (
                rate * then / (1 - product * then),
                rate * (1 - now) / (1 - product),
                1 / second,
            )
        return np.array(factors, np.float32)


@_compiled
def _flushed(value: np.float32) -> np.float32:
    return value if abs(value) > _NEGLIGIBLE else _F(0)


@_compiled
def update(
    kind: int, factors: np.ndarray, w: np.ndarray, g: np.ndarray, slots: np.ndarray, offset: int
) -> None:
    """Apply the flat gradient `g` to the flat weights `w`, whose slots start at `offset`."""
    of_momentum, of_gradient, of_variance = factors[0], factors[1], factors[2]
    if kind == _SGD:
        for i in range(len(w)):
            w[i] -= of_gradient * g[i]
        return
    v = slots[0, offset : offset + len(w)]
    if kind == _ADAGRAD or kind == _RMSPROP:  # noqa: SIM109
        kept, added = (_F(1), _F(1)) if kind == _ADAGRAD else (_F(0.9), _F(0.1))
        for i in range(len(w)):
            v[i] = variance = _flushed(kept * v[i] + added * g[i] * g[i])
            w[i] -= of_gradient * g[i] / np.sqrt(variance + _EPSILON)
        return
    m = slots[1, offset : offset + len(w)]
    if kind == _ADAMAX:
        for i in range(len(w)):
            m[i] = momentum = _flushed(m[i] + (g[i] - m[i]) * _F(1 - _BETA_1))
            v[i] = peak = _flushed(max(_F(_BETA_2) * v[i], abs(g[i])))
            w[i] -= of_momentum * momentum / (peak + _EPSILON)
        return
    for i in range(len(w)):
        m[i] = momentum = _flushed(m[i] + (g[i] - m[i]) * _F(1 - _BETA_1))
        v[i] = variance = _flushed(v[i] + (g[i] * g[i] - v[i]) * _F(1 - _BETA_2))
        step = of_momentum * momentum + of_gradient * g[i]
        w[i] -= step / (np.sqrt(variance * of_variance) + _EPSILON)


@_compiled
def _widen(bits: np.ndarray, start: int, stop: int) -> np.ndarray:
    tile = np.empty((len(bits), stop - start), np.float32)
    for row in range(len(bits)):
        source = bits[row, start:stop]
        for column in range(stop - start):
            tile[row, column] = _HALF_VALUES[source[column]]
    return tile


@_compiled
def update_and_multiply(
    kind: int,
    factors: np.ndarray,
    kernel: np.ndarray,
    slots: np.ndarray,
    last_batch: np.ndarray,
    last_delta: np.ndarray,
    batch: np.ndarray,
    first: int,
    last: int,
) -> np.ndarray:
    """On rows `first:last`, apply `last_batch.T @ last_delta`, and return `batch @ kernel`.

    Either batch may be empty, which skips its half of the work.
    """
    units = kernel.shape[1]
    total = np.zeros((len(batch), units), np.float32)
    part, gradient = np.empty_like(total), np.empty((_TILE, units), np.float32)
    for start in range(first, last, _TILE):
        stop = min(start + _TILE, last)
        rows = kernel[start:stop]
        if len(last_batch):
            g = np.dot(_widen(last_batch, start, stop).T, last_delta, gradient[: stop - start])
            update(kind, factors, rows.ravel(), g.ravel(), slots, start * units)
        if len(batch):
            np.dot(_widen(batch, start, stop), rows, part)
            flat_total, flat_part = total.ravel(), part.ravel()
            for i in range(len(flat_total)):
                flat_total[i] += flat_part[i]
    return total
