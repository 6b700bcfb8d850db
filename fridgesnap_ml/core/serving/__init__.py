"""What saved models share: the model card, engines, results, Grad-CAM and HTTP."""
