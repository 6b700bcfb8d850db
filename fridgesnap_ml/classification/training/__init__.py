"""The calls that train: one model, the sweep, distillation, and checks of labels."""
