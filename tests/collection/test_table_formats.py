"""Workbooks, Parquet, DataFrames, and what annotation tools export."""

import datetime
import json
import sys

import numpy as np
import openpyxl
import pytest
from PIL import Image

from metaclassify.collection import ReadOptions, read_collection
from metaclassify.errors import InputError, MissingDependencyError

NO_FILES = ReadOptions(needs_files=False)


def said(photos):
    return [(photo.name, photo.labels, photo.absent) for photo in photos]


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def test_a_cell_is_read_as_it_is_shown(tmp_path):
    day = datetime.datetime(2019, 5, 1)
    cases = [
        *((7, "000", "007"), (1984.0, "General", "1984"), (0.1 + 0.2, "General", "0.3")),
        *((2.5, "0.00", "2.50"), (2.5, "0", "3"), (0.25, "0%", "25%"), (True, "General", "TRUE")),
        *((42, '"IMG_"0000', "IMG_0042"), (35, "0\\m\\m", "35mm"), (1200.5, "0.0#", "1200.5")),
        *((day, "mmm-yy", "May-19"), (day, "dd/mm/yyyy", "01/05/2019")),
        (day, "mm-dd-yy", "2019-05-01"),
    ]
    book = workbook(
        ["image", "tags", "date"], *([f"{n}.jpg", x[0], day] for n, x in enumerate(cases))
    )
    for row, (_, number_format, _) in enumerate(cases, start=2):
        book.active.cell(row, 2).number_format = number_format
        book.active.cell(row, 3).number_format = "mmm-yy"
    book.save(tmp_path / "t.csv")
    photos = read_collection(tmp_path / "t.csv", NO_FILES).photos
    assert [photo.tags for photo in photos] == [(shown,) for *_, shown in cases]
    assert photos[0].metadata == {"date": ("2019-05-01",)}


def test_merged_cells_other_sheets_and_formulas(tmp_path, caplog):
    book = workbook(["image", "labels"], ["a.jpg", "dog"], ["b.jpg"], ["c.jpg", "#N/A"])
    book.active.merge_cells("B2:B3")
    book.create_sheet("More").append(["image", "labels"])
    book.save(path := tmp_path / "t.xlsx")
    assert [p.labels for p in read_collection(path, NO_FILES).photos] == [("dog",), ("dog",), None]
    assert "not 'More'" in caplog.text
    book.active["B4"] = "=B2"
    book.save(path)
    with pytest.raises(InputError, match="formula in B4"):
        read_collection(path, NO_FILES)


@pytest.mark.parametrize("name", ["t.xls", "t.json"])
@pytest.mark.parametrize(
    "text",
    [
        "image\tlabels\na.jpg\tdog",
        '\n { "image": "a.jpg", "labels": ["dog"] }\n',
        '{\n"version": 1, "photos": [{"image": "a.jpg", "labels": "dog"}]}',
        '{"a.jpg": ["dog"]}',
    ],
)
def test_the_content_decides_and_not_the_extension(read, text, name):
    assert said(read(text, name)) == [("a.jpg", ("dog",), None)]


def test_a_data_frame_reads_as_its_csv_file_does(photo, write, tmp_path, monkeypatch):
    pandas = pytest.importorskip("pandas")
    photo("a.jpg"), photo("b.jpg")
    table = write("t.csv", "image,tags,labels,split\na.jpg,1984,dog;sea,test\nb.jpg,,,\n")
    monkeypatch.chdir(tmp_path)
    for frame in (pandas.read_csv(table), pandas.read_csv(table, index_col="image")):
        assert read_collection(frame).photos == read_collection(table).photos


def test_typed_cells_in_a_data_frame_and_in_parquet(tmp_path):
    pandas = pytest.importorskip("pandas")
    pytest.importorskip("pyarrow")
    names = ["a.jpg", "b.jpg", "c.jpg"]
    lists = {"labels": [np.array(["dog", "sea"]), np.array(["sea"])[:0], None]}
    flags = {"dog": [1.0, 0.0, np.nan], "sea": [True, False, False]}
    for columns, last in ((lists, (None, None)), (flags, ((), ("sea",)))):
        frame = pandas.DataFrame({"image": names, **columns}, index=[7, 3, 5])
        frame.to_parquet(tmp_path / "t.bin")
        for source in (frame, tmp_path / "t.bin"):
            assert said(read_collection(source, NO_FILES).photos) == [
                ("a.jpg", ("dog", "sea"), None),
                ("b.jpg", (), None),
                ("c.jpg", *last),
            ]


def test_pictures_in_a_data_frame(photo):
    pandas = pytest.importorskip("pandas")
    file = photo("a.png")
    pictures = [file, file.read_bytes(), np.zeros((8, 8, 3), np.uint8), Image.new("RGB", (8, 8))]
    columns = {"image": pictures, "label": list("wxyz"), "mask": [np.ones((8, 8))] * 4}
    photos = read_collection(pandas.DataFrame(columns)).photos
    assert [p.labels for p in photos] == [("w",), ("x",), ("y",), ("z",)]
    assert (photos[0].path, photos[1].path.content) == (str(file), file.read_bytes())


def test_hugging_faces_parquet_holds_the_photos_and_the_classes_names(photo, tmp_path):
    parquet = pytest.importorskip("pyarrow.parquet")
    import pyarrow

    content = photo("a.png").read_bytes()
    features = {"image": {"_type": "Image"}, "label": {"_type": "ClassLabel", "names": ["x", "y"]}}
    table = pyarrow.table(
        {"image": [{"bytes": content, "path": "1.png"}] * 2, "label": [1, -1]},
        metadata={"huggingface": json.dumps({"info": {"features": features}})},
    )
    parquet.write_table(table, path := tmp_path / "t.parquet")
    photos = read_collection(path).photos
    assert [(p.path.content, p.labels) for p in photos] == [(content, ("y",)), (content, None)]
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="not a whole Parquet file"):
        read_collection(path)


def test_parquet_without_its_extra(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(MissingDependencyError, match="pip install pyarrow"):
        read("PAR1")


def test_coco(photo, write):
    files = [photo(f"val2017/{name}.jpg") for name in "abc"]
    coco = {
        "images": [{"id": n, "file_name": f"{name}.jpg"} for n, name in enumerate("abc")],
        "annotations": [
            {"image_id": i, "category_id": c} for i, c in ((0, 9), (0, 9), (0, 4), (1, 4))
        ],
        "categories": [{"id": 9, "name": "hot dog"}, {"id": 4, "name": "sea"}],
    }
    coco["images"][1]["neg_category_ids"] = [9]
    photos = read_collection(write("annotations/instances_val2017.json", json.dumps(coco))).photos
    assert [p.path for p in photos] == list(map(str, files))
    assert said(photos) == [
        ("a.jpg", ("hot dog", "sea"), None),
        ("b.jpg", ("sea",), ("hot dog",)),
        ("c.jpg", (), None),
    ]
    write("val2017/_annotations.coco.json", json.dumps(coco, indent=1))
    assert said(read_collection(files[0].parent).photos) == said(photos)
    coco["categories"].pop()
    with pytest.raises(InputError, match="COCO file lacks '4'"):
        read_collection(write("t.json", json.dumps(coco)))


def annotation(*choices, **more):
    return {"result": [{"from_name": "scene", "value": {"choices": list(choices)}}], **more}


LABEL_STUDIO = [
    {"data": {"image": "a.jpg"}, "annotations": [annotation("sea", "sky")]},
    {"data": {"image": "b.jpg"}, "annotations": [annotation("dog", "sea"), annotation("dog")]},
    {
        "data": {"image": "c.jpg"},
        "annotations": [annotation("dog", was_cancelled=True)],
        "predictions": [annotation("dog")],
    },
]
LABEL_STUDIO_CSV = """annotation_id,annotator,scene,created_at,id,image,lead_time,updated_at
1,1,"{""choices"": [""sea"", ""sky""]}",,1,a.jpg,2.5,
2,1,"{""choices"": [""dog"", ""sea""]}",,2,b.jpg,2.5,
3,2,dog,,2,b.jpg,2.5,
,,,,3,c.jpg,,
"""


@pytest.mark.parametrize("options", [{}, {"labels_column": "scene"}])
@pytest.mark.parametrize("text", [json.dumps(LABEL_STUDIO), LABEL_STUDIO_CSV], ids=["json", "csv"])
def test_label_studio(read, text, options):
    assert said(read(text, **options)) == [
        ("a.jpg", ("sea", "sky"), None),
        ("b.jpg", ("dog",), ("sky",)),
        ("c.jpg", None, None),
    ]
