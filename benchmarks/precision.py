"""What the int8 backbone costs: one model, scored on int8 and on float32 features.

python benchmarks/precision.py MODEL.h5 TABLE [TEST_PHOTOS]
"""

import sys

import numpy as np

import metaclassify
from metaclassify.collection import read_collection
from metaclassify.features.extract import extract
from metaclassify.features.geometry import unit

if __name__ == "__main__":
    collection = read_collection(sys.argv[2])
    photos = [photo for photo in collection.photos if photo.split == "test"]
    collection = collection.with_photos(photos[: int(sys.argv[3]) if sys.argv[3:] else None])
    features = []
    for dtype in ("int8", "float32"):
        with metaclassify.config_context(dtype=dtype):
            classifier = metaclassify.load(sys.argv[1])
        score = metaclassify.evaluate(classifier, collection).metrics["map_label"]
        print(f"{dtype:8} map_label {score:.2f} on {len(collection)} photos", flush=True)
        blocks = extract(collection.photos, classifier.featurizer.backbone).blocks
        features.append(unit(blocks["features"]))
    cosines = (features[0] * features[1]).sum(axis=1)
    print(f"cosine between them: median {np.median(cosines):.4f}, worst {cosines.min():.4f}")
