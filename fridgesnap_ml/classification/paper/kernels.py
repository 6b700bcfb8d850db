"""Keras's six optimisers, fused with the products of the head's first layer.

That layer has up to 100 M weights, and a framework's step is mostly spent moving them and their
gradient through memory. Here each strip of four rows gets its gradient, its update and its part of
the next batch's forward product while it is in the processor's cache: one pass, and no gradient
array. The products are written out, since BLAS cannot fetch the next strip while it multiplies.
"""

import numba
import numpy as np

from fridgesnap_ml.classification.paper.config import OPTIMIZERS
from fridgesnap_ml.classification.paper.simd import LANES, add_scaled, load, prefetch, store, zeros

_SGD, _ADAM, _RMSPROP, _ADAGRAD, _ADAMAX, _NADAM = range(len(OPTIMIZERS))
STRIP = 4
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
def widen(bits: np.ndarray, start: int, out: np.ndarray) -> np.ndarray:
    """Fill `out` with the features from column `start` on."""
    for photo in range(len(bits)):
        for column in range(out.shape[1]):
            out[photo, column] = _HALF_VALUES[bits[photo, start + column]]
    return out


@_compiled
def _strip_gradient(
    x: np.ndarray, delta: np.ndarray, out: np.ndarray, kernel: np.ndarray, ahead: int
) -> None:
    """`out = x.T @ delta`, while the next strip's weights are fetched."""
    panels, photos, _ = delta.shape
    units = panels * LANES
    for panel in range(panels):
        at = panel * LANES
        for line in range(STRIP):
            prefetch(kernel, ahead + STRIP * at + line * LANES)
        a = b = c = d = zeros()
        for photo in range(photos):
            error = load(delta, (panel * photos + photo) * LANES)
            a, b = add_scaled(a, x[photo, 0], error), add_scaled(b, x[photo, 1], error)
            c, d = add_scaled(c, x[photo, 2], error), add_scaled(d, x[photo, 3], error)
        store(out, at, a)
        store(out, at + units, b)
        store(out, at + 2 * units, c)
        store(out, at + 3 * units, d)


@_compiled
def _strip_product(
    x: np.ndarray, strip: np.ndarray, total: np.ndarray, slots: np.ndarray, ahead: int
) -> None:
    """`total += x @ strip`, while the next strip's slots are fetched."""
    panels, photos, _ = total.shape
    units = panels * LANES
    for panel in range(panels):
        at = panel * LANES
        for slot in range(len(slots)):
            for line in range(STRIP):
                prefetch(slots, slot * slots.shape[1] + ahead + STRIP * at + line * LANES)
        a, b = load(strip, at), load(strip, at + units)
        c, d = load(strip, at + 2 * units), load(strip, at + 3 * units)
        for photo in range(photos):
            place = (panel * photos + photo) * LANES
            half = add_scaled(add_scaled(load(total, place), x[photo, 0], a), x[photo, 1], b)
            store(total, place, add_scaled(add_scaled(half, x[photo, 2], c), x[photo, 3], d))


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

    Either batch may be empty. The rows must make whole strips, and the units whole panels.
    """
    units = kernel.shape[1]
    panels = units // LANES
    # In panels of (photos, LANES), which are read in one stream.
    delta = last_delta.reshape(len(last_batch), panels, LANES).transpose(1, 0, 2).copy()
    total = np.zeros((panels, len(batch), LANES), np.float32)
    last_x, x = np.empty((len(last_batch), STRIP), _F), np.empty((len(batch), STRIP), _F)
    gradient = np.empty(STRIP * units, np.float32)
    for row in range(first, last, STRIP):
        strip, ahead = kernel[row : row + STRIP].ravel(), (row + STRIP) * units
        if len(last_batch):
            _strip_gradient(widen(last_batch, row, last_x), delta, gradient, kernel, ahead)
            update(kind, factors, strip, gradient, slots, row * units)
        _strip_product(widen(batch, row, x), strip, total, slots, ahead)
    return total.transpose(1, 0, 2).copy().reshape(len(batch), units)
