"""Every threshold that decides whether two photos are copies, or shots of one scene.

Levels are of 255. `results.benchmarks.duplicate_recall` and `training_copies` measure a change.
Raise the version in `matching.py` with it, since verdicts are cached.
"""

# Proposing pairs
HASH_SIMILARITY = 0.85  # the cosine below which two hashes are of different pictures
BORDER_LEVELS = 14  # the levels by which a plain border may vary
BORDER_ROW = 245  # of 255: a row with less of it in the border's colour is inside the border
SMALLEST_INSIDE = 16  # pixels, for what lies inside a border
KEYPOINT_VOTES = 0.5  # the least support for a pair that keypoints propose
UNRELATED_DISTANCE = 100  # unrelated descriptors are at least this far apart

# Lining two pictures up
RIVAL_GUESS = 0.05  # a guess whose cosine trails the best one's by more is not tried
ALIGNED_CORRELATION = 0.8  # the least, once a guess is refined
SHEAR = 0.02  # about one degree; any more is a tilt
SMALLEST_OVERLAP = 12  # pixels, on its shorter side
SHARE_OF_BOTH = 0.35  # the overlap is at least this much of both pictures
SHARE_OF_ONE = 0.65  # and this much of one of them
UNCROPPED = 0.92  # with less overlap, a copy is described as cropped
LOWE_RATIO = 0.9  # a match must be this much nearer than the next best
FEWEST_INLIERS = 5  # keypoints that must agree on an alignment
RANSAC_PIXELS = 4.0  # how far from its place such a keypoint may lie
SMALLEST_ZOOM = 0.12  # of the area, that an edit could make
LARGEST_ZOOM = 8  # likewise
STRETCH = 3  # it is 2 where angles are kept
CORRECTION = 0.2  # a refinement that changes the matrix by more has gone astray

# Which pixels of two upright pictures differ
WHITE = 250  # of 255, which allows for JPEG's noise
BLACK = 5  # likewise
COMMON_TONE = 0.004  # the share of pixels that a band of tones needs to shape the curve
RECOLOURED = 6  # the mean change in levels from which a copy is described so
LIGHT_LEVELS = 16  # the change in brightness that resampling and JPEG explain
LIGHT_AT_EDGES = 0.25  # and this share of the local contrast too
TINT_LEVELS = 11  # the same for colour
TINT_AT_EDGES = 0.5  # likewise
NEGLIGIBLE_AREA = 0.0015  # with fewer changed pixels, nothing was drawn over the picture
DETAIL_AGREEMENT = 0.88  # the least correlation of the fine texture
CORNERS_OF_PLAINER = 0.4  # the share of the plainer picture's corners that both must have
CORNERS_OF_BUSIER = 0.2  # and of the busier one's

# Whether the changed pixels are a caption or a watermark. Heights are shares of the picture
BAR_HEIGHT = 0.28  # the tallest bar of a caption
LINE_HEIGHT = 0.3  # the tallest line of text
MARK_AREA = 0.2  # the most that a watermark covers
BOTTOM_MARGIN = 0.72  # changes that begin below this are in the margin
TOP_MARGIN = 0.28  # as are those that end above this
FULL_WIDTH = 0.98  # the share of columns that a bar across the picture changes
TOP_EDGE = 0.06  # a narrower bar must reach this
BOTTOM_EDGE = 0.92  # or this
ADDED_CONTRAST = 1.25  # the factor by which a watermark raises the contrast
LOST_EDGE_FACTOR = 1.5  # an edge is lost if it was this many times stronger before
LOST_EDGE_LEVELS = 15  # and by this many levels more
LOST_EDGES = 0.12  # the most changed pixels that may lose an edge
INK_LEVELS = 12  # the change in brightness that ink makes
INKED = 0.6  # on at least this share of the changed pixels
SOLID = 0.3  # lettering has less of its area in solid patches
ALL_DARKER = 0.1  # one ink lightens less than this share of its pixels
ALL_LIGHTER = 0.9  # or more than this
WHITE_LINE_LIGHTER = 0.98  # the share of its pixels that see-through white lightens
WHITE_LINE_WIDTH = 0.15  # the least width of such a line
SATURATION_KEPT = 1.1  # grey ink leaves at most this much of a pixel's colour
HUE_LEVELS = 9  # and turns it towards another by less than this
NEUTRAL = 0.9  # on at least this share of its pixels

# Pictures that keypoints lined up, which may be tilted
PRECISE_KEYPOINTS = 16  # with fewer, the alignment is refined from the pixels
INSIDE = 0.97  # from the centre to the edge: the part that is compared
MIDDLE = 0.8  # the radius of the middle, which a rotation leaves whole
COPY_MIDDLE = 0.2  # the least share of the grid in both middles, for a copy
TILTED_SHARE_OF_ONE = 0.55  # in place of SHARE_OF_ONE
WARPED_UNCROPPED = 0.85  # in place of UNCROPPED
TEXTURE = 4  # the variance from which a place has texture
TEXTURE_CORRELATION = 0.65  # from which two such places agree
COPY_DETAIL = 0.85  # the share of textured places that agree in a copy
COLOUR_LEVELS = 14  # the error that resampling and JPEG leave after a change of colour
COLOUR_AT_EDGES = 0.3  # and this share of the local contrast too
# The share of larger errors. Two flavours of one pack line up without a tilt.
UNEXPLAINED = {"upright": 0.001, "tilted": 0.008}

# Shots of one scene
SERIES_MIDDLE = 0.05  # the least share of the grid in both middles
SERIES_KEYPOINTS = 8  # the fewest that must agree
SERIES_STRUCTURE = 0.35  # the share of the coarse structure that must agree
FIXED_CAMERA_STRUCTURE = 0.87  # the same under a fixed camera, where any two backgrounds agree
FIXED_CAMERA_SHIFT = 0.25  # a larger mean shift, in half sides, rules a fixed camera out
FIXED_CAMERA_SURROUNDINGS = 0.15  # the agreement of the unmoved surroundings that shows one
FAINT_COPY_STRUCTURE = 0.65  # the agreement of a copy that is too changed to be confirmed
FAINT_COPY_MIDDLE = 0.25  # its least share of the grid
FAINT_COPY_UNEXPLAINED = 0.05  # its largest share of errors

# A photo against a model's fingerprint
NEAR_BITS = 30  # of a descriptor's 128
SKETCH_SHARE_OF_BOTH = 0.3  # in place of SHARE_OF_BOTH
SKETCH_SHARE_OF_ONE = 0.5  # in place of SHARE_OF_ONE
SKETCH_CONTRAST = 0.4  # from which a cell is lighter or darker. It is part of the stored format
SKETCH_INSIDE = 0.47  # of a side, from the centre: the part that is compared
SKETCH_TEXTURE = 0.15  # the variance from which a cell has texture
SKETCH_CELLS = 40  # the fewest textured cells to judge by
SKETCH_CORRELATION = 0.6  # up to which a cell differs
SKETCH_DIFFERING = 0.04  # the share of the textured cells that may
CAPTIONED_DIFFERING = 0.3  # the share that may under a caption
DIFFERING_BESIDE_CAPTION = 0.003  # and then outside it
