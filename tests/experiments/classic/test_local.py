import cv2
import numpy as np
from sklearn.metrics.pairwise import cosine_similarity

from metaclassify.experiments.classic import local


def texture():
    noise = cv2.GaussianBlur(np.random.default_rng(0).random((64, 80, 3)), (0, 0), 3)
    return (255 * (noise - noise.min()) / np.ptp(noise)).astype(np.uint8)


def test_sift_agrees_with_opencv():
    grey = texture()[..., 0].copy()
    points = local.dense_points(grey)
    planes = local.colour_planes(np.dstack([grey] * 3))
    ours = local.sift(local.gradient_cells(planes), points)[:, 0]
    size = 2 * local.CELL / 3  # OpenCV's cells are one and a half times a keypoint's size.
    keypoints = [cv2.KeyPoint(float(column), float(row), size, 0) for row, column in points]
    similarity = cosine_similarity(ours, cv2.SIFT_create().compute(grey, keypoints)[1])
    assert similarity.diagonal().mean() > 0.97
    assert similarity.argmax(axis=1).tolist() == list(range(len(points)))


def test_harris_points_are_a_rectangles_corners():
    grey = np.zeros((64, 80), dtype=np.float32)
    grey[20:40, 30:60] = 1
    assert sorted(local.harris_points(grey).tolist()) == [[20, 30], [20, 59], [39, 30], [39, 59]]


def test_only_the_colour_descriptors_see_an_edge_of_equal_intensity():
    pixels = np.zeros((48, 48, 3), dtype=np.uint8)
    pixels[:, :24, 0] = pixels[:, 24:, 1] = 200
    descriptors = local.local_descriptors(pixels)
    assert [kind.shape[1] for kind in descriptors] == [128, 384, 384, 128, 384, 384, 36]
    assert [kind.max() > 0.01 for kind in descriptors[:3]] == [False, True, True]
