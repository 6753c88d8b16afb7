"""The ways in which tables say which labels apply, which do not, and which are unknown."""

import csv
import io
import json

import numpy as np
import pytest

from metaclassify.collection import ReadOptions, read_collection
from metaclassify.errors import InputError
from metaclassify.featurizer import read_source


def column_of(*cells, name="labels"):
    text = io.StringIO()
    csv.writer(text).writerows([["image", name], *([f"{n}.jpg", x] for n, x in enumerate(cells))])
    return text.getvalue()


def said(photos):
    return [(photo.labels, photo.absent) for photo in photos]


@pytest.mark.parametrize(
    "spell",
    [
        json.dumps,
        str,
        lambda words: str(tuple(words)),
        lambda words: "{" + str(words)[1:-1] + "}" if words else "set()",
        lambda words: np.array2string(np.array(words), max_line_width=12),
        lambda words: repr(np.array(words, object)),
        lambda words: str(list(np.array(words))),
        lambda words: f"c({json.dumps(words)[1:-1]})" if words else "character(0)",
        lambda words: f"[{', '.join(words)}]",
        lambda words: f"[{', '.join(words)}]" if words[1:] else "".join(words),
        lambda words: str(words)[1:-1],
        lambda words: "{" + ",".join(f'"{x}"' if " " in x else x for x in words) + "}",
        lambda words: json.dumps({"choices": words}),
        lambda words: json.dumps([{"x": 1.5, "rectanglelabels": [word]} for word in words]),
        lambda words: str([{"taxonomy": [["all", word] for word in words]}]),
    ],
)
def test_lists_as_programs_print_them(read, spell):
    truth = [("blue sky", "St John's", "café"), ("dog",), ()]
    photos = read(column_of(*(spell(list(words)) for words in truth)))
    assert [photo.labels for photo in photos] == truth


def test_brackets_that_belong_to_a_word_stay(read):
    tags = ["[untitled]", "(2019)", "jaguar (car)", "NA", "-1"]
    assert [p.tags for p in read(column_of(*tags, name="tags"))] == [(tag,) for tag in tags]


@pytest.mark.parametrize(
    "cell",
    [
        "['a' 'b' ... 'z']",
        "['a', 'b",
        '{"dog": 1}',
        "[0.9, 0.1]",
        "[('a', 0.9)]",
        '[{"name": "a"}]',
    ],
)
def test_a_list_that_cannot_be_read_is_refused_with_its_cell(read, cell):
    with pytest.raises(InputError, match=r"line 3: .* in column 'labels'"):
        read(column_of("['a']", cell))


@pytest.mark.parametrize(
    "cells",
    [
        ("[0, 1, 1]", "[1, 0, 0]"),
        ("[0. 1. 1.]", "[1. 0. 0.]"),
        ("0 1 1", "1 0 0"),
        ("[False  True  True]", "[ True False False]"),
        ("0;1;1", "1;0;0"),
    ],
)
def test_vectors_give_labels_by_position(read, caplog, cells):
    assert said(read(column_of(*cells))) == [(("1", "2"), None), (("0",), None)]
    assert "by position" in caplog.text


def test_class_numbers_are_no_vectors(read):
    assert [p.labels for p in read(column_of("[0, 1]", "[1]"))] == [("0", "1"), ("1",)]
    assert [p.labels for p in read(column_of("0", "1"))] == [("0",), ("1",)]
    assert [p.labels for p in read(column_of("-1", "1"))] == [("-1",), ("1",)]


def test_a_labels_cell_that_says_unknown(read):
    photos = read(column_of("dog", "NA", "-1", "", "['NA']"))
    assert [photo.labels for photo in photos] == [("dog",), None, None, (), ("NA",)]


@pytest.mark.parametrize("unknown", ["-1", "-1.0", "NA", "n/a", "NaN", "?", ""])
def test_one_unknown_cell_costs_only_itself(read, unknown):
    text = f"Path,dog,people\na.jpg,1.0,0\nb.jpg,0,{unknown}\nc.jpg,yes,{unknown}\nd.jpg,NA,NA\n"
    assert said(read(text)) == [(("dog",), None), ((), ("dog",)), (("dog",), ()), (None, None)]


@pytest.mark.parametrize(("yes", "no"), [("x", ""), ("1", "-1"), ("TRUE", "FALSE"), ("Y", "N")])
def test_other_ways_to_say_yes_and_no(read, yes, no):
    text = f"image,dog,sea\na.jpg,{yes},{no}\nb.jpg,{no},{no}\nc.jpg,{yes},{yes}\n"
    assert said(read(text)) == [(("dog",), None), ((), None), (("dog", "sea"), None)]


def test_a_slip_in_a_column_of_flags_is_refused(read):
    text = "image,dog,sky\n" + "".join(f"{n}.jpg,1,{x}\n" for n, x in enumerate("0110l"))
    with pytest.raises(InputError, match="line 6: 'l' in column 'sky'"):
        read(text)
    assert read(text, labels_column="dog")[0].labels == ("dog",)


@pytest.mark.parametrize(
    ("text", "unread"),
    [
        ("image,labels,category\na.jpg,dog,pets\n", "'category'"),
        ("image,Finding Labels\na.jpg,dog\n", "'Finding Labels'"),
        ("image,owner,dog\na.jpg,ann,1\n", "'dog'"),
        ("image,label,dog,sea\na.jpg,pet,1,0\n", "'dog', 'sea'"),
        ("image,dog,sea\na.jpg,0.9,0.2\n", "'dog', 'sea'"),
        ("image,tags,keywords\na.jpg,x,y\n", "'keywords'"),
    ],
)
def test_a_column_that_looks_like_labels_is_not_dropped_in_silence(read, caplog, text, unread):
    read(text)
    assert f"not reading {unread} as" in caplog.text


def test_numbered_columns(read):
    (photo,) = read("image,tag1,Tag 2,label,label_2,label3\na.jpg,u,v,dog,,sea\n")
    assert (photo.tags, photo.labels, photo.metadata) == (("u", "v"), ("dog", "sea"), None)
    assert read("image,class_0,class_1\na.jpg,0,1\n")[0].labels == ("class_1",)


def test_several_columns_can_be_named(read):
    options = {"tags_column": ("place", "event"), "labels_column": ["animal", "weather"]}
    (photo,) = read("image,place,event,animal,weather\na.jpg,Rome,fair,dog,rain\n", **options)
    assert (photo.tags, photo.labels) == (("Rome", "fair"), ("dog", "rain"))


def test_open_images(read, write):
    write("oidv7-class-descriptions.csv", "LabelName,DisplayName\n/m/0d,Dog\n/m/0s,Sea\n")
    rows = ["0a,human,/m/0d,1", "0b,human,/m/0d,0", "0a,human,/m/0s,0", "0c,human,/m/0s,1.0"]
    photos = read("\n".join(["ImageID,Source,LabelName,Confidence", *rows]))
    assert [photo.name for photo in photos] == ["0a", "0b", "0c"]
    assert said(photos) == [(("Dog",), ("Sea",)), ((), ("Dog",)), (("Sea",), ())]


@pytest.mark.parametrize(
    ("column", "high", "low"),
    [
        ("score", 0.9, 0.2),
        ("confidence", 90, 20),
        ("prob", "90%", "1%"),
        ("present", "yes", "no"),
        ("is_positive", 1, 0),
        ("Confidence (%)", 99, 0),
    ],
)
def test_other_confidences(read, column, high, low):
    text = f"image,label,{column}\na.jpg,dog,{high}\na.jpg,sea,{low}\na.jpg,sky,NA\n"
    assert said(read(text)) == [(("dog",), ("sea",))]


def test_a_rating_is_no_confidence_and_a_bad_confidence_is_refused(read):
    assert said(read("image,label,score\na.jpg,dog,0\na.jpg,sea,4\n")) == [(("dog", "sea"), None)]
    with pytest.raises(InputError, match="line 2: 'low' in column 'confidence'"):
        read("image,label,confidence\na.jpg,dog,low\n")


def test_absent_labels_can_be_listed(read):
    rows = [
        {"image": "a", "labels": ["dog"], "absent_labels": ["sea"]},
        {"image": "b", "labels": []},
    ]
    assert said(read(json.dumps(rows))) == [(("dog",), ("sea",)), ((), None)]


def test_a_row_for_each_tag(read):
    photos = read("image,tag\na.jpg,sea\nb.jpg,dog\na.jpg,sky\n")
    assert [photo.tags for photo in photos] == [("sea", "sky"), ("dog",)]


@pytest.mark.parametrize("needs_files", [True, False])
def test_repeated_photos_give_the_same_rows_with_and_without_files(photo, write, needs_files):
    photo("a.jpg"), photo("b.jpg")
    table = write("t.csv", "image,label\na.jpg,sea\n./a.jpg,sky\nb.jpg,dog\nb.jpg,sea\n")
    photos = read_collection(table, ReadOptions(needs_files=needs_files)).photos
    assert [(p.row, p.labels) for p in photos] == [(0, ("sea", "sky")), (1, ("dog", "sea"))]


def test_a_caption_stays_whole(read):
    (photo,) = read('image,caption,groups\na.jpg,"Rain; then, sun",x;y\n')
    assert photo.metadata == {"caption": ("Rain; then, sun",), "groups": ("x", "y")}


@pytest.mark.parametrize(
    "text",
    [
        "image,tags\na.jpg," + '"' + ", ".join(f"tag {n}" for n in range(900)) + '"',
        "image,split\na.jpg," + "x\\n" * 9000,
        json.dumps({"image": [{"file": f"{n}.jpg"} for n in range(999)], "x": [{}]}),
    ],
    ids=["separator", "split", "structure"],
)
def test_an_error_is_one_short_line(read, tmp_path, text):
    with pytest.raises(InputError) as failure:
        read(text)
    assert len(str(failure.value).replace(str(tmp_path), "")) < 250


def test_a_column_of_counts_is_no_slip(read, caplog):
    rows = "".join(f"{n}.jpg,1,0,{faces}\n" for n, faces in enumerate("00101023"))
    assert read(f"image,dog,sea,faces\n{rows}")[2].labels == ("dog",)
    assert "line 8: '2' in column 'faces'" in caplog.text


def test_one_large_confidence_does_not_make_the_others_percentages(read):
    with pytest.raises(InputError, match="line 4: '9' in column 'confidence'"):
        read("image,label,confidence\na.jpg,dog,1\na.jpg,sea,0.8\nb.jpg,sea,9\n")


@pytest.mark.parametrize("column", [[5, 7], [5, 7, 5]])
def test_features_have_a_row_for_each_photo_or_for_each_row_of_the_table(write, column):
    table = write("t.csv", "image,label\na.jpg,sea\nb.jpg,dog\na.jpg,sky\n")
    collection, matrix = read_source(table, np.array(column)[:, None])
    assert [(p.name, matrix[p.row, 0]) for p in collection.photos] == [("a.jpg", 5), ("b.jpg", 7)]


def test_tags_with_confidences(read):
    (photo,) = read("image,tag,confidence\na.jpg,dog,0\na.jpg,sea,1\n")
    assert (photo.tags, photo.labels) == (("sea",), None)
