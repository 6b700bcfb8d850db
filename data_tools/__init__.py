"""Files to arrays: decoding, data sources, splits and duplicates. Never imports Keras."""
