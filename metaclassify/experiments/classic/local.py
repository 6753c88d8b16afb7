"""Descriptors of small patches: three kinds of SIFT at two kinds of point, and HOG.

SIFT is upright, as is usual for bags of words. So all of a photo's descriptors can be read from one
set of smoothed gradient planes, where OpenCV's SIFT would go through each patch's pixels again.
"""

import cv2
import numpy as np
from skimage.feature import hog

ORIENTATIONS = 8
CELL = 4  # A SIFT patch is 4 x 4 cells of this many pixels.
MARGIN = 2 * CELL
DENSE_STEP = 8
LEVELS = 2  # Each at half the size of the one before.
_CELL_CENTRES = CELL * np.arange(4) - 3 * CELL // 2
_CELL_WEIGHTS = (CELL - np.abs(np.arange(1 - CELL, CELL, dtype=np.float32))) / CELL**2
_PATCH_WEIGHTS = np.exp(-np.add.outer(*[_CELL_CENTRES**2] * 2) / (2 * MARGIN**2), dtype=np.float32)
_FAINT_GRADIENT = 0.005  # Keeps the noise in a flat patch from being scaled up to a pattern.

# Of the planes that `colour_planes` gives.
_SIFT_KINDS = {"sift": slice(0, 1), "csift": slice(0, 3), "rgb-sift": slice(3, 6)}


def local_descriptors(pixels: np.ndarray) -> list[np.ndarray]:
    """Seven (points, width) arrays: each SIFT at dense points, each at Harris points, and HOG."""
    pyramid = [colour_planes(pixels)]
    while len(pyramid) < LEVELS:
        pyramid.append(cv2.pyrDown(pyramid[-1]))
    levels = [(planes[..., 0], gradient_cells(planes)) for planes in pyramid]
    descriptors = []
    for find_points in (dense_points, harris_points):
        found = np.concatenate([sift(cells, find_points(grey)) for grey, cells in levels])
        for kind in _SIFT_KINDS.values():
            descriptors.append(found[:, kind].reshape(-1, 128 * (kind.stop - kind.start)))
    blocks = hog(pyramid[0][..., 0], cells_per_block=(2, 2), block_norm="L2", feature_vector=False)
    return [*descriptors, blocks.reshape(-1, blocks[0, 0].size)]


def colour_planes(pixels: np.ndarray) -> np.ndarray:
    """(height, width, 6): intensity, the two opponent colours divided by it, then R, G and B."""
    red, green, blue = cv2.split(cv2.GaussianBlur(pixels.astype(np.float32) / 255, (0, 0), 0.8))
    intensity = (red + green + blue) / 3
    shading = intensity + 0.05  # Near black, colour is noise.
    opponents = (red - green) / shading, (red + green - 2 * blue) / shading
    return cv2.merge([intensity, *opponents, red, green, blue])


def dense_points(grey: np.ndarray) -> np.ndarray:
    """A regular grid of (row, column)."""
    rows, columns = (np.arange(MARGIN, side - MARGIN + 1, DENSE_STEP) for side in grey.shape)
    return np.stack(np.meshgrid(rows, columns, indexing="ij"), axis=-1).reshape(-1, 2)


def harris_points(grey: np.ndarray) -> np.ndarray:
    """The strongest corners as (row, column); there are none in a flat photo."""
    inner = np.ascontiguousarray(grey[MARGIN:-MARGIN, MARGIN:-MARGIN])
    most = max(1, inner.size // DENSE_STEP**2)
    corners = cv2.goodFeaturesToTrack(inner, most, 1e-3, CELL, useHarrisDetector=True)
    if corners is None:
        return np.empty((0, 2), dtype=int)
    return corners.reshape(-1, 2)[:, ::-1].astype(int) + MARGIN


def gradient_cells(planes: np.ndarray) -> np.ndarray:
    """(height, width, planes, 8): the gradient in each direction, over a cell around each pixel."""
    across, down = (cv2.Sobel(planes, -1, *axis, ksize=1) for axis in ((1, 0), (0, 1)))
    strength, angle = (part.ravel() for part in cv2.cartToPolar(across, -down))
    position = angle * np.float32(ORIENTATIONS / (2 * np.pi))
    lower = position.astype(np.uint8)
    upper_share = strength * (position - lower)
    directions = np.zeros(planes.size * ORIENTATIONS, dtype=np.float32)
    starts = np.arange(0, len(directions), ORIENTATIONS)
    directions[starts + lower % ORIENTATIONS] = strength - upper_share
    directions[starts + (lower + 1) % ORIENTATIONS] = upper_share
    image = directions.reshape(*planes.shape[:2], -1)
    return cv2.sepFilter2D(image, -1, _CELL_WEIGHTS, _CELL_WEIGHTS).reshape(*planes.shape, -1)


def sift(cells: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(points, planes, 128), with Lowe's normalisation in each plane."""
    rows = points[:, 0, None, None] + _CELL_CENTRES[:, None]
    columns = points[:, 1, None, None] + _CELL_CENTRES
    patches = cells[rows, columns] * _PATCH_WEIGHTS[..., None, None]
    descriptors = np.moveaxis(patches, 3, 1).reshape(len(points), cells.shape[2], 128)
    descriptors /= _lengths(descriptors) + _FAINT_GRADIENT
    unclipped = _lengths(descriptors)
    np.minimum(descriptors, 0.2, out=descriptors)  # One strong edge must not drown the rest.
    descriptors *= unclipped / (_lengths(descriptors) + 1e-12)
    return descriptors


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.vecdot(vectors, vectors))[..., None]
