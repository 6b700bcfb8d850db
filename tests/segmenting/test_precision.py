import keras
import numpy as np

from fridgesnap_ml.core.training.precision import fuse_batch_norms


def test_fused_batch_norm_trains_as_keras_does():
    rng = np.random.default_rng(0)
    x, y = rng.normal(2, 3, (8, 16, 16, 4)).astype("f4"), rng.normal(size=(8, 16, 16, 4))

    def trained(fuse):
        layers = [keras.layers.BatchNormalization(momentum=0.9) for _ in range(2)]
        layers[1].trainable = False
        model = keras.Sequential([keras.Input(x.shape[1:]), *layers])
        if fuse:
            fuse_batch_norms(model)
        model.compile(keras.optimizers.SGD(0.5), "mse")
        for _ in range(2):
            model.train_on_batch(x, y)
        return model.get_weights()

    np.testing.assert_allclose(trained(True), trained(False), rtol=2e-3, atol=1e-5)
