import io
import pickle

import numpy as np
import pytest
from PIL import Image

from metaclassify.collection.identity import identify
from metaclassify.collection.in_memory import is_photo_content, photo_in_memory
from metaclassify.errors import InputError
from metaclassify.features.decode import open_photo

PIXELS = np.random.default_rng(0).integers(0, 256, (24, 32, 3), dtype=np.uint8)


def decoded(content):
    return np.asarray(open_photo(photo_in_memory(content).path, 64))


@pytest.fixture
def turned(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(PIXELS).save(tmp_path / "a.jpg", exif=exif)
    return tmp_path / "a.jpg"


def test_a_files_content_has_the_files_identity_in_every_form(turned):
    content, written = turned.read_bytes(), io.BytesIO()
    written.write(content)
    with turned.open("rb") as file, Image.open(turned) as image:
        forms = [content, bytearray(content), written, file, image]
        assert all(map(is_photo_content, forms))
        photos = pickle.loads(pickle.dumps([photo_in_memory(form) for form in forms]))
        assert file.tell() == 0
        image.load()
    assert identify([photo.path for photo in photos]) == identify([str(turned)]) * len(forms)


def test_photos_of_one_name_are_not_mistaken_for_each_other():
    first, second = (identify([photo_in_memory(x).path]) for x in (PIXELS, PIXELS[::-1]))
    assert first != second


def test_a_decoded_image_keeps_its_orientation_and_its_edits(turned):
    with Image.open(turned) as image:
        image.putpixel((0, 0), (1, 2, 3))
        assert np.array_equal(decoded(image), np.rot90(np.asarray(image), -1))


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "P", "CMYK", "YCbCr", "HSV", "1"])
def test_an_image_of_any_mode(mode):
    image = Image.fromarray(PIXELS).convert(mode)
    assert np.array_equal(decoded(image), image.convert("RGB"))


@pytest.mark.parametrize(
    "array",
    [PIXELS, PIXELS / 255, PIXELS.astype("f2"), PIXELS.astype(int), PIXELS.astype("u2") * 257],
    ids=lambda array: str(array.dtype),
)
def test_an_array_of_any_usual_range(array):
    assert np.array_equal(decoded(array), PIXELS)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PIXELS.transpose(2, 0, 1), r"shape is \(3, 24, 32\)"),
        (PIXELS[:0], "shape"),
        (PIXELS / 127.5 - 1, "from -1 to 1"),
        (PIXELS * np.nan, "from nan"),
        (io.StringIO("text"), "'rb'"),
        (Image.new("RGB", (0, 0)), "no pixels"),
        (b"", "empty"),
        (b"plain words", "not a photo"),
        (None, "NoneType is not a photo"),
    ],
    ids=range(9),
)
def test_bad_input_is_named_with_its_cause(content, message):
    with pytest.raises(InputError, match=f"<photo>: .*{message}"):
        decoded(content)
