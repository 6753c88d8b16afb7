"""The examples in the README, the manual and ``--help`` run, on toy photos and a toy backbone.

Each page starts in a folder of its own, with the files that ``examples_folder`` lists. Of its
blocks, the Python ones and the lines that call ``metaclassify`` run in order. Other programs, such
as pip, dask and the benchmarks, are passed over.
"""

import re
import shlex
import shutil
import textwrap
from itertools import pairwise
from pathlib import Path

import click
import pytest
from PIL import Image
from toy import read_rows, write_table

import metaclassify
from metaclassify.annotation.results import write_results
from metaclassify.cli.main import COMMANDS, main
from metaclassify.experiments.grid import read_grid
from metaclassify.progress import log

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.rst", *sorted((ROOT / "docs").glob("*.rst"))]

# An example with one of these is only parsed.
CANNOT_RUN = re.compile(
    r"--(backbone|text-encoder|weights|w2v)\b|wnet|siglip|resnet"  # A download.
    r"|--data\b|alexnet"  # A benchmark's photos, or minutes of training.
    r"|^metaclassify review"  # It runs until it is interrupted.
    r"|scheduler|cluster|distributed|KERAS_BACKEND"  # Other machines.
    r"|\b(SOURCE|FILE|FOLDER|DIR|MODEL|TABLE|GRID)\b"  # The reader's own.
)
BLOCK = re.compile(
    r"^( *)(?:\.\. code(?:-block)?:: *(\w+)|(?!\.\. )\S.*::|::)\n((?:\n|\1 +\S.*\n)+)", re.MULTILINE
)
COMMAND = re.compile(r"(?:^ *(?:\$ )?|&& )((?:\w+=\S+ )*metaclassify .*?)(?= &&| [|>] |$)", re.M)
OUTPUT_OPTIONS = {"-o", "--html", "--json", "--report"}
DEMO_FILES = ["model.h5", "results.csv", "report.html", "review.html"]


def examples_in(text):
    """Each example as its language and its text; a command line is an example by itself."""
    for _, language, block in BLOCK.findall(text):
        if language in ("python", "toml"):
            yield language, textwrap.dedent(block).strip()
        elif language in ("", "bash", "console", "sh", "shell"):
            for line in COMMAND.findall(block.replace("\\\n", " ")):
                yield "command", shlex.join(shlex.split(line, comments=True))


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.fixture
def examples_folder(table, model, tmp_path, monkeypatch, request):
    """The files that examples take for granted. The ``model`` fixture adds ``model.h5``."""
    monkeypatch.chdir(tmp_path)
    request.addfinalizer(lambda: log.setLevel("NOTSET"))
    for name in ("pictures", "Photos"):
        (tmp_path / name).mkdir()
    rows = read_rows(table)[:90]
    for number, row in enumerate(rows):
        with Image.open(row["image"]) as picture:
            row["image"] = f"pictures/{number:03}.jpg"
            picture.save(row["image"], quality=95)
        keywords = f"{row['tags']};{row['labels']}" if number % 4 else row["tags"]
        photo = Path(shutil.copy(row["image"], "Photos"))
        photo.with_suffix(".txt").write_text(keywords.replace(";", "\n"))
    write_table(Path("photos.csv"), rows)
    shutil.copy("pictures/001.jpg", "pier.jpg")
    Path("pier.txt").write_text("seine, louvre")
    Path("terms.txt").write_text("red\ngreen\nblue\nparis\nrome\n")
    Path("grid.toml").write_text('source = "photos.csv"\n[tables.one]\narch = ["knn"]\n')
    suggestions = [x for x in metaclassify.from_names(["red", "blue"]).annotate("Photos") if x.new]
    for name in ("results.csv", "review-accepted.jsonl"):
        write_results(suggestions[:2], Path(name))


@pytest.fixture(scope="module")
def models():
    """The file that each ``train`` line made, so that pages which share a line train once."""
    return {}


@pytest.fixture
def follow(run, models, request):
    """Do as the examples say, in order."""

    def follow_all(examples):
        names = {}
        if any(language == "toml" or not CANNOT_RUN.search(text) for language, text in examples):
            request.getfixturevalue("examples_folder")
        for language, text in examples:
            if language == "toml":
                Path("example.toml").write_text(text, encoding="utf-8")
                assert read_grid(Path("example.toml"))
            elif language == "python":
                code = compile(text, "<example>", "exec")
                if not CANNOT_RUN.search(text):
                    exec(code, names)
            elif text in models:
                outputs_of(parsed(text))[0].write_bytes(models[text])
            else:
                follow_command(text)

    def follow_command(line):
        words = parsed(line)
        if CANNOT_RUN.search(line):
            return
        outputs = outputs_of(words)
        for path in outputs:
            path.unlink(missing_ok=True)
        variables = dict(re.findall(r"(\w+)=(\S+) ", line.partition("metaclassify ")[0]))
        with pytest.MonkeyPatch.context() as patch:
            for name, value in variables.items():
                patch.setenv(name, value)
            result = run(*words)
        assert result.exit_code == 0, f"{line}\n{result.output}"
        assert all(path.exists() for path in outputs), line
        assert outputs or result.stdout, line
        if words[0] == "train":
            models[line] = outputs[0].read_bytes()

    return follow_all


def parsed(line):
    """The words after ``metaclassify``, once click has found each of their options."""
    words = shlex.split(line)
    name, *arguments = words = words[words.index("metaclassify") + 1 :]
    if not name.startswith("-"):
        assert name in COMMANDS, line
        context = click.Context(main.get_command(None, name))
        context.command.make_parser(context).parse_args(arguments)
    return words


def outputs_of(words):
    if words == ["demo"]:
        return [Path("metaclassify-demo", name) for name in DEMO_FILES]
    return [Path(after) for word, after in pairwise(words) if word in OUTPUT_OPTIONS]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run_and_its_links_lead_somewhere(page, follow):
    follow(list(examples_in(text_of(page))))
    for target in re.findall(r"(?:<|image:: )([\w./-]+\.(?:rst|png))", text_of(page)):
        assert (page.parent / target).exists(), target


def test_the_examples_that_only_help_has_run(run, follow):
    helps = "".join(run(*words, "--help").stdout for words in [[], *zip(COMMANDS)])
    examples = dict.fromkeys(examples_in(helps.replace("Example:\n", "Example::\n")))
    assert {parsed(line)[0] for _, line in examples} == set(COMMANDS)
    in_pages = {example for page in PAGES for example in examples_in(text_of(page))}
    follow([example for example in examples if example not in in_pages])


def test_every_option_that_the_prose_names_exists():
    commands = [main.get_command(None, name) for name in COMMANDS]
    options = {
        flag for command in commands for x in command.params for flag in x.opts + x.secondary_opts
    }
    spans = [span for page in PAGES for span in re.findall(r"``(.+?)``", text_of(page), re.DOTALL)]
    ours = [span for span in spans if span.startswith(("--", "metaclassify ", *COMMANDS))]
    named = set(re.findall(r"--[a-z][\w-]*", " ".join(ours)))
    assert "--vocabulary" in named
    assert named - options - {"--help", "--version"} == set()


def test_examples_are_found_in_every_form():
    page = """
        Install::

            pip install . && metaclassify demo  # Two minutes.

        metaclassify is prose here.

        - In a list::

            A=b metaclassify scan \\
                'My Photos' | head

        .. code-block:: text

            metaclassify 1.0.0

        .. code-block:: python

            if True:
                pass
    """
    assert list(examples_in(textwrap.dedent(page))) == [
        ("command", "metaclassify demo"),
        ("command", "A=b metaclassify scan 'My Photos'"),
        ("python", "if True:\n    pass"),
    ]
