"""The names that `--method` takes."""

# Each hash's function in ImageHash.
HASH_METHODS = {
    "average": "average_hash",
    "perceptual": "phash",
    "difference": "dhash",
    "wavelet": "whash",
    "colour": "colorhash",
    "crop-resistant": "crop_resistant_hash",
}
METHODS = ("confirmed", *HASH_METHODS, "name")
