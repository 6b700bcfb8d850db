"""The paper's head on a CPU. Tests hold it to the same steps as `KerasHead`."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from scipy.special import expit, ndtr, softmax

from data_tools.support.host import OWN_THREADS
from data_tools.support.parallel import cores
from fridgesnap_ml.classification.metrics import accuracy_and_loss
from fridgesnap_ml.classification.paper import kernels
from fridgesnap_ml.classification.paper.config import Trial
from fridgesnap_ml.classification.paper.simd import LANES
from fridgesnap_ml.core.features.store import Features

# Fixed, so that sums are taken in one order and results do not depend on the number of cores.
_BLOCKS = 8

Pair = tuple[np.ndarray, np.ndarray]
# Each activation's value and slope.
_ACTIVATIONS: dict[str, Callable[[np.ndarray], Pair]] = {
    "relu": lambda z: (np.maximum(z, 0), z > 0),
    "sigmoid": lambda z: (s := expit(z), s * (1 - s)),
    "tanh": lambda z: (t := np.tanh(z), 1 - t * t),
    "swish": lambda z: (z * (s := expit(z)), s * (1 + z * (1 - s))),
    "gelu": lambda z: (z * (p := ndtr(z)), p + z * np.exp(-z * z / 2) / (2 * np.pi) ** 0.5),
}


class FusedHead:
    """Trains `weights` in place. The first kernel's update is deferred to the next forward pass."""

    model = None  # it has no Keras model to show to callbacks

    def __init__(self, trial: Trial, weights: list[np.ndarray], features: Features) -> None:
        self._trial, self._weights, self._features = trial, weights, features
        self._optimizer = kernels.Optimizer(trial.optimizer, trial.learning_rate)
        self._slots = [self._optimizer.slots_for(part) for part in weights]
        self._rng = np.random.default_rng([trial.seed, 2])
        self._pool = ThreadPoolExecutor(min(cores(), _BLOCKS), OWN_THREADS)
        self._factors = np.zeros(3, np.float32)
        inputs, units = weights[0].shape
        strips = inputs // kernels.STRIP
        self._edges = [strips * block // _BLOCKS * kernels.STRIP for block in range(_BLOCKS + 1)]
        self._nothing = np.empty((0, inputs), np.uint16), np.empty((0, units), np.float32)
        self._pending = self._nothing

    @staticmethod
    def supports(inputs: int, units: int) -> bool:
        return inputs % kernels.STRIP == 0 and units % LANES == 0

    def train_step(
        self, index: np.ndarray, targets: np.ndarray, weights: np.ndarray | None = None
    ) -> tuple[float, float]:
        """Take one optimiser step, and return the batch's accuracy and loss before that step."""
        _, _, top, top_bias = self._weights
        batch = self._bits(index)
        hidden, slope = self._activate(self._pass_over_kernel(batch))
        survival = np.float32(1 - self._trial.dropout)
        mask = (self._rng.random(hidden.shape, np.float32) < survival) / survival
        hidden = hidden * mask
        logits = hidden @ top + top_bias

        error = softmax(logits, axis=1)
        error[np.arange(len(targets)), targets] -= 1
        error /= len(targets)
        if weights is not None:
            error *= weights[:, None]
        error[np.abs(error) < 1e-15] = 0  # their squares would be subnormal, and slow
        delta = (error @ top.T) * mask * slope
        delta[np.abs(delta) < 1e-15] = 0

        self._factors, self._pending = self._optimizer.advance(), (batch, delta)
        gradients = delta.sum(axis=0), hidden.T @ error, error.sum(axis=0)
        for part, gradient, slots in zip(
            self._weights[1:], gradients, self._slots[1:], strict=True
        ):
            kernels.update(
                self._optimizer.kind, self._factors, part.ravel(), gradient.ravel(), slots, 0
            )
        return accuracy_and_loss(logits, targets)

    def logits(self, index: np.ndarray) -> np.ndarray:
        self._catch_up()
        batch, (kernel, _, top, top_bias) = self._bits(index), self._weights

        def product(first: int, last: int) -> np.ndarray:
            x = kernels.widen(batch, first, np.empty((len(batch), last - first), np.float32))
            return x @ kernel[first:last]

        return self._activate(self._sum_over_blocks(product))[0] @ top + top_bias

    def get_weights(self) -> list[np.ndarray]:
        self._catch_up()
        return [part.copy() for part in self._weights]

    def set_weights(self, weights: list[np.ndarray]) -> None:
        self._weights, self._pending = weights, self._nothing

    def _bits(self, index: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(self._features[index]).reshape(len(index), -1).view(np.uint16)

    def _activate(self, product: np.ndarray) -> Pair:
        return _ACTIVATIONS[self._trial.activation](product + self._weights[1])

    def _catch_up(self) -> None:
        if self._pending is not self._nothing:
            self._pass_over_kernel(self._nothing[0])

    def _pass_over_kernel(self, batch: np.ndarray) -> np.ndarray:
        """Apply the pending update, and return `batch @ kernel`."""
        pending, self._pending = self._pending, self._nothing
        state = self._optimizer.kind, self._factors, self._weights[0], self._slots[0]
        return self._sum_over_blocks(partial(kernels.update_and_multiply, *state, *pending, batch))

    def _sum_over_blocks(self, work: Callable[[int, int], np.ndarray]) -> np.ndarray:
        return np.sum(list(self._pool.map(work, self._edges, self._edges[1:])), axis=0)
