"""Everything that compiles, quantises and runs a model, in LiteRT, ONNX Runtime or Keras."""
