"""Finding foods with a classifier: OWL-ViT proposes boxes, and the classifier names each crop."""
