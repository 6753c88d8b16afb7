import zipfile
from collections import Counter
from pathlib import Path

from metaclassify.collection import read_collection
from metaclassify.collection.identity import identify

DATA = Path(__file__).parents[2] / "data"


def test_the_demo_is_small_balanced_and_gives_no_label_away(tmp_path):
    assert (DATA / "clipart.zip").stat().st_size <= 3_000_000
    with zipfile.ZipFile(DATA / "clipart.zip") as archive:
        archive.extractall(tmp_path)
    collection = read_collection(tmp_path / "photos.csv")
    photos = collection.photos
    identities = identify([photo.path for photo in photos])
    assert len({found for found in identities if isinstance(found, str)}) == len(photos) > 550
    examples = Counter((label, photo.split) for photo in photos for label in photo.labels)
    assert len(examples) == 15 * 3
    assert min(examples.values()) >= 4
    words = " ".join(word for photo in photos for word in (photo.name, *photo.tags))
    assert [label for label in collection.labels if label.removesuffix("s") in words] == []
