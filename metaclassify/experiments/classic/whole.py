"""Features of a photo as a whole: GIST and the colour histogram. Pixels are RGB bytes."""

from functools import cache

import cv2
import numpy as np
from scipy import fft

GIST_SIDE = 64
GIST_GRID = 4
GIST_ORIENTATIONS = (8, 8, 4)  # At each scale, from fine to coarse.
COLOUR_LEVELS = 8


def gist(pixels: np.ndarray) -> np.ndarray:
    """Oliva and Torralba's Gabor energies: 3 colours x 20 filters x 4 x 4 cells = 960."""
    small = cv2.resize(pixels, (GIST_SIDE, GIST_SIDE), interpolation=cv2.INTER_AREA)
    spectra = fft.fft2(_even_contrast(small).transpose(2, 0, 1))
    energies = np.abs(fft.ifft2(spectra[:, None] * _gabor_bank(), overwrite_x=True))
    cell = GIST_SIDE // GIST_GRID
    cell_means = np.repeat(np.eye(GIST_GRID, dtype=np.float32), cell, axis=1) / cell
    return np.ravel(cell_means @ energies @ cell_means.T)


def colour_histogram(pixels: np.ndarray) -> np.ndarray:
    """The share of pixels in each of 8 x 8 x 8 boxes of RGB space."""
    counts = cv2.calcHist([pixels], [0, 1, 2], None, [COLOUR_LEVELS] * 3, [0, 256] * 3)
    return np.ravel(counts / counts.sum())


def _even_contrast(pixels: np.ndarray) -> np.ndarray:
    """Take out the lighting: the local mean of log intensity, and then the local contrast."""
    sigma = GIST_SIDE / 20
    logs = np.log1p(pixels, dtype=np.float32)
    detail = logs - cv2.GaussianBlur(logs, (0, 0), sigma)
    contrast = np.sqrt(cv2.GaussianBlur(detail.mean(axis=2) ** 2, (0, 0), sigma))
    evened: np.ndarray = detail / (0.2 + contrast[..., None])
    return evened


@cache
def _gabor_bank() -> np.ndarray:
    """The filters' frequency responses: (20, side, side)."""
    down, across = np.meshgrid(*[fft.fftfreq(GIST_SIDE)] * 2, indexing="ij")
    frequency, direction = np.hypot(down, across), np.arctan2(down, across)
    filters = []
    for scale, count in enumerate(GIST_ORIENTATIONS):
        radial = 3.5 * (frequency / (0.3 / 1.85**scale) - 1) ** 2
        for angle in np.pi * np.arange(count) / count:
            turn = (direction - angle + np.pi) % (2 * np.pi) - np.pi
            filters.append(np.exp(-radial - 2 * np.pi * (count / 8 * turn) ** 2))
    # Tinier values would be subnormal in float32, which slows the transforms severalfold.
    return np.round(filters, 6).astype(np.float32)
