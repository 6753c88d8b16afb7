import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from metaclassify.collection.vocabulary import Term, Vocabulary, read_vocabulary
from metaclassify.errors import InputError

LIGHTROOM = (
    "[Nature]\r\n\tAnimal\r\n\t\t{Beast}\r\n\t\tDog\r\n\t\t\t{Puppy}\r\n\tSea\r\nSmith, John"
)


def test_lightrooms_list(write):
    vocabulary = read_vocabulary(write("v.txt", LIGHTROOM))
    assert vocabulary.terms == (
        Term("Animal", ("Nature",), ("Beast",)),
        Term("Dog", ("Nature", "Animal"), ("Puppy",)),
        Term("Sea", ("Nature",)),
        Term("Smith, John"),
    )
    assert vocabulary.words() == {"nature", "animal", "beast", "dog", "puppy", "sea", "smith, john"}


def test_a_typed_list(write):
    text = "beach \n\n dog\nBeach\nPlaces | Paris\nPlaces > Paris\n"
    assert read_vocabulary(write("v.txt", text)).terms == (
        Term("beach"),
        Term("dog"),
        Term("Paris", ("Places",)),
    )
    assert Vocabulary.of(["a", "A", " b", ""]).names == ["a", "b"]
    assert Vocabulary.of("beach").names == ["beach"]


def test_a_term_in_two_branches_implies_neither(write):
    text = "fruit\n\torange\ncolour\n\torange\n"
    assert read_vocabulary(write("v.txt", text)).meanings()["orange"] == ("orange",)


@settings(max_examples=50, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.integers(0, 4), min_size=1, max_size=12), st.sampled_from(["\t", "  "]))
def test_any_tree_is_read_back(write, depths, indent):
    path, terms, text = [], [], ""
    for number, depth in enumerate(depths):
        path = [*path[:depth], f"é {number}"]
        terms.append(Term(path[-1], tuple(path[:-1]), (f"s{number}",)))
        text += f"{indent * (len(path) - 1)}{path[-1]}\n{indent * len(path)}{{s{number}}}\n"
    assert read_vocabulary(write("v.txt", text)).terms == tuple(terms)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[Heading]\n", "no terms"),
        ("{puppy}\ndog\n", "line 1: a synonym of nothing"),
        ("beach,dog,wedding\n", "line 1: several terms"),
        ("a\nbeach\t12\n", "line 2: several terms"),
        ("|".join("x" * 33), "more than 32 levels"),
    ],
)
def test_refusals(write, text, cause):
    with pytest.raises(InputError, match=cause):
        read_vocabulary(write("v.txt", text))


ANIMALS = (Term("Animal"), Term("Dog", ("Animal",), ("Puppy",)), Term("Sea, open"))
SKOS = "http://www.w3.org/2004/02/skos/core#"
TURTLE = f"""# A thesaurus
@prefix skos: <{SKOS}> .
<#all> a skos:ConceptScheme ; skos:prefLabel "Subjects"@en .
<#3> skos:prefLabel "Sea, open" .
<#1> skos:prefLabel "Dog"@en-GB, "Hund"@de ; skos:altLabel "Puppy"@en, "Welpe"@de .
<#2> skos:prefLabel "Tier"@de, "Animal"@en ; skos:narrower <#1> .
"""
RDF_XML = f"""<?xml version="1.0"?>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="{SKOS}" xml:lang="en">
<Concept rdf:about="#1"><prefLabel>Dog</prefLabel><altLabel>Puppy</altLabel>
  <broader><Concept rdf:about="#2"><prefLabel>Animal</prefLabel></Concept></broader></Concept>
<Concept rdf:about="#3"><prefLabel>Sea, open</prefLabel></Concept>
</rdf:RDF>"""


@pytest.mark.parametrize(
    "text",
    [
        "Include On Export,Export Containing Keywords,Export Synonyms,Person Type Keyword,\r\n"
        'Y,Y,Y,N,Animal\r\nY,Y,Y,N,\tDog\r\n,,,,\t\t{Puppy}\r\nY,Y,Y,N,"Sea, open"\r\n',
        'Term,Broader term,Synonyms\nDog,Animal,Puppy\n"Sea, open",,\n',
        "id;prefLabel;parent_id;altLabel\n1;Animal;0;\n2;Dog;1;Puppy\n3;Sea, open;;\n",
        "term\tNT\tUSE\nAnimal\tDog\nPuppy\t\tDog\nSea, open\n",
        '[{"name": "Dog", "parent": "Animal", "synonyms": ["Puppy"]}, {"name": "Sea, open"}]',
        "# Subjects\n- Animal\n  - Dog\n    - {Puppy}\n- Sea, open\n",
        'Animal,\n"Animal|Dog",\n  {Puppy}\n"Sea, open",\n',
        TURTLE,
        RDF_XML,
    ],
    ids=["lightroom", "names", "ids", "use", "json", "bullets", "column", "turtle", "xml"],
)
def test_one_vocabulary_as_different_programs_keep_it(write, monkeypatch, text):
    if SKOS in text:
        pytest.importorskip("rdflib")
    monkeypatch.setenv("LANGUAGE", "C")
    assert read_vocabulary(write("v.txt", text)).terms == ANIMALS


def test_skos_is_read_in_the_users_language(write, monkeypatch):
    pytest.importorskip("rdflib")
    monkeypatch.setenv("LANGUAGE", "fi:de_AT")
    expected = (Term("Sea, open"), Term("Tier"), Term("Hund", ("Tier",), ("Welpe",)))
    assert read_vocabulary(write("v.ttl", TURTLE)).terms == expected
    with pytest.raises(InputError, match="not SKOS in valid Turtle"):
        read_vocabulary(write("v.ttl", TURTLE[:-9]))


@pytest.mark.parametrize(
    ("name", "text"),
    [("v.csv", "label\ndog\nsea\n"), ("v", '["dog", "sea"]'), ("v", '{"0": "dog", "1": "sea"}')],
)
def test_flat_lists(write, name, text):
    assert read_vocabulary(write(name, text)).names == ["dog", "sea"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("/m/0d,Dog\n/m/0s,Sea\n", "line 1: several terms or cells"),
        ("Begriff;Oberbegriff\nHund;Tier\n", "a column named 'term'"),
        ("names:\n  0: dog\n  1: sea\n", "line 1: 'names:' is no term"),
        ("dog\n  BT animal\n  UF puppy\n", "line 2: 'BT animal' is no term"),
        ("image,labels\na.jpg,dog;sea\n", "table of photos"),
        ("id, word, parent\n1, dog, animal\n", "line 1: several terms or cells"),
        ('{"animal": ["dog"]}', "no column is named 'term'"),
    ],
)
def test_other_files_do_not_become_labels(write, text, cause):
    with pytest.raises(InputError, match=cause):
        read_vocabulary(write("v.txt", text))
