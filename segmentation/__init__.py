"""Food segmentation: the FoodSeg103 paper's models and ablation, and a better default."""

import fridgesnap_ml  # noqa: F401  (it configures TensorFlow, which must happen before that loads)
