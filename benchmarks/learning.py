"""How well labels are learned from names, incomplete keywords and a few answers.

    python benchmarks/learning.py MIRFLICKR_FOLDER SCENES_TABLE [PART...] [--plot FILE.png]

Every figure is judged against the true labels, over the pairs of photo and term that are not
keywords yet. Answers are simulated from the truth, five a label in each round, and count as right.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import click
import numpy as np

import metaclassify
from metaclassify import metrics
from metaclassify.collection import Collection, read_collection
from metaclassify.collection.labels import UNKNOWN, YES, truth_of
from metaclassify.collection.vocabulary import Vocabulary

TERMS = (
    "animals baby bird car clouds dog flower food lake night people portrait river sea sky sunset "
    "tree water"
)
LIBRARY = 5000
ROUNDS = 12

Strategy = Callable[[metaclassify.Learner, str, np.random.Generator], list[int]]


@dataclass(frozen=True)
class Library:
    """Photos with their tags alone, and beside them the truth that no learner sees."""

    collection: Collection
    terms: list[str]
    truth: np.ndarray

    @classmethod
    def of(cls, labelled: Collection, terms: list[str]) -> Library:
        truth = truth_of(labelled.photos, Vocabulary.of(terms)).values == YES
        photos = (replace(photo, labels=None, split=None) for photo in labelled.photos)
        return cls(labelled.with_photos(photos), terms, truth)

    def part(self, rows: slice) -> Library:
        photos = self.collection.with_photos(self.collection.photos[rows])
        return Library(photos, self.terms, self.truth[rows])

    def keyworded(self, written: np.ndarray) -> Library:
        """With these terms among the keywords, in place of those that the photographers wrote."""
        photos = (
            replace(photo, tags=(*(x for x in photo.tags if x not in self.terms), *own.tolist()))
            for photo, own in zip(
                self.collection.photos, map(np.array(self.terms).compress, written), strict=True
            )
        )
        return replace(self, collection=self.collection.with_photos(photos))

    def learner(self) -> metaclassify.Learner:
        return metaclassify.from_names(self.terms).learner(self.collection)


def figures(truth: np.ndarray, carried: np.ndarray, chosen: np.ndarray, scores: np.ndarray) -> dict:
    true, new = truth & ~carried, chosen & ~carried
    hits, both = (true & new).sum(axis=0), true.sum(axis=0) + new.sum(axis=0)
    return {
        "F1": 200 * hits.sum() / both.sum(),
        "precision": 100 * hits.sum() / max(new.sum(), 1),
        "recall": 100 * hits.sum() / true.sum(),
        "mean F1": np.mean(200 * hits[both > 0] / both[both > 0]),
        "mAP": metrics.map_label(np.where(carried, UNKNOWN, truth), scores),
    }


def of_learner(library: Library, learner: metaclassify.Learner) -> dict:
    return figures(library.truth, learner.carried, learner.chosen, learner.probabilities)


def of_model(library: Library, model: metaclassify.Classifier) -> dict:
    return of_learner(library, model.learner(library.collection))


def show(title: str, values: dict) -> None:
    print(f"{title:46}", "  ".join(f"{name} {x:.1f}" for name, x in values.items()), flush=True)


def keywords(flickr: Library, scenes: Library) -> None:
    fifth = np.random.default_rng(0).random(flickr.truth.shape) < 0.2
    for title, library in {
        "Names only": flickr.keyworded(np.zeros_like(flickr.truth)),
        "Names only, scenes": scenes.keyworded(np.zeros_like(scenes.truth)),
        "Own keywords": flickr,
        "A random fifth of the truth": flickr.keyworded(flickr.truth & fifth),
    }.items():
        show(title, of_learner(library, library.learner()))
    first = np.arange(len(flickr.truth))[:, None] < 3000
    mixed = flickr.keyworded(flickr.truth & first)
    learner = mixed.learner()
    rest = (x[3000:] for x in (mixed.truth, learner.carried, learner.chosen, learner.probabilities))
    show("Complete on 3,000, the 2,000 others", figures(*rest))


def trained(flickr: Library, scenes: Library) -> None:
    vocabulary = Vocabulary.of(flickr.terms)
    fifth = np.random.default_rng(0).random(flickr.truth.shape) < 0.2
    for title, library in {
        "train: own keywords": flickr,
        "train: a random fifth of the truth": flickr.keyworded(flickr.truth & fifth),
    }.items():
        show(
            title, of_model(library, metaclassify.train(library.collection, vocabulary=vocabulary))
        )
    complete = flickr.keyworded(flickr.truth).part(slice(3000))
    others = flickr.keyworded(np.zeros_like(flickr.truth)).part(slice(3000, None))
    model = metaclassify.train(complete.collection, vocabulary=vocabulary)
    show("train: complete on 3,000, the 2,000 others", of_model(others, model))


def open_rows(learner: metaclassify.Learner, label: str) -> np.ndarray:
    column = learner.labels.index(label)
    return np.flatnonzero((learner.answers[:, column] == UNKNOWN) & ~learner.carried[:, column])


def most_confident(learner: metaclassify.Learner, label: str, _: np.random.Generator) -> list[int]:
    rows = open_rows(learner, label)
    return rows[np.argsort(-learner.scores(label)[rows])[:5]].tolist()


STRATEGIES: dict[str, Strategy] = {
    "ask": lambda learner, label, _: learner.questions(label, 5),
    "random photos": lambda learner, label, x: x.choice(open_rows(learner, label), 5, False),
    "the most confident suggestions": most_confident,
}


def curve(library: Library, strategy: Strategy, title: str) -> list[float]:
    """F1 after each round of answers."""
    learner, random = library.learner(), np.random.default_rng(0)
    points = [of_learner(library, learner)["F1"]]
    for answers in range(5, 5 * ROUNDS + 1, 5):
        questions = [strategy(learner, label, random) for label in library.terms]
        for column, (label, rows) in enumerate(zip(library.terms, questions, strict=True)):
            for row in rows:
                learner.answer(row, label, library.truth[row, column])
        points.append((values := of_learner(library, learner))["F1"])
        if answers in (20, 40):
            show(f"{title}, {answers} answers", values)
    return points


def check_estimates(library: Library, title: str) -> None:
    """How far each label's expected precision and recall are from the true ones."""
    learner = library.learner()
    for answers in range(0, 41, 5):
        if answers % 20 == 0:
            true, new = library.truth & ~learner.carried, learner.chosen & ~learner.carried
            estimates, values = [learner.estimate(label) for label in library.terms], {}
            for name, whole in (("precision", new), ("recall", true)):
                known = whole.any(axis=0)
                actual = (true & new).sum(axis=0)[known] / whole.sum(axis=0)[known]
                errors = np.array([getattr(x, name) for x in estimates])[known] - actual
                low, high = np.array([getattr(x, f"{name}_interval") for x in estimates])[known].T
                values[f"{name}: bias"] = 100 * errors.mean()
                values[f"{name[0]}. error"] = 100 * np.abs(errors).mean()
                values[f"{name[0]}. in interval"] = 100 * np.mean(
                    (low <= actual) & (actual <= high)
                )
            show(f"Estimates, {title}, {answers} answers", values)
        for column, label in enumerate(library.terms):
            for row in learner.questions(label, 5):
                learner.answer(row, label, library.truth[row, column])


def plot(curves: dict[str, dict[str, list[float]]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((9, 3.6), layout="constrained")
    for axes, (title, lines) in zip(figure.subplots(1, 2), curves.items(), strict=True):
        for (name, points), style in zip(lines.items(), ("o-", "s--", "^:"), strict=True):
            axes.plot(5 * np.arange(len(points)), points, style, markersize=4, label=name)
        axes.set(title=title, xlabel="Answers for each label", ylabel="F1 of the new keywords")
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.savefig(path, dpi=110)


def speed(everything: Library) -> None:
    learner, times = everything.learner(), []
    for _ in range(8):
        rows = learner.questions("tree", 5)
        start = time.perf_counter()
        for row in rows:
            learner.answer(row, "tree", everything.truth[row, everything.terms.index("tree")])
        np.argsort(learner.scores("tree"))
        times.append(time.perf_counter() - start)
    print(f"Five answers, and {len(learner.photos):,} photos ranked: {np.median(times):.3f} s")


PARTS = ["keywords", "trained", "answers", "strategies", "estimates", "speed"]


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.argument("scenes_table", type=click.Path(exists=True, path_type=Path))
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--split", default="test", type=click.Choice(["train", "test"]))
@click.option("--plot", "plot_path", type=click.Path(path_type=Path))
def main(
    folder: Path, scenes_table: Path, parts: tuple[str, ...], split: str, plot_path: Path | None
) -> None:
    concepts, parts = read_collection(folder / "concepts.csv"), parts or tuple(PARTS)
    # Tuning used the first training photos. The test library is filled up with the last ones.
    photos = [x for x in concepts.photos if x.split == split]
    photos += [x for x in reversed(concepts.photos) if x.split == "train"]
    flickr = Library.of(concepts.with_photos(photos[:LIBRARY]), TERMS.split())
    scenes = Library.of(labelled := read_collection(scenes_table), labelled.labels)
    libraries = {"Flickr photos with their own keywords": flickr, "Scenes": scenes}
    if "keywords" in parts:
        keywords(flickr, scenes)
    if "trained" in parts:
        trained(flickr, scenes)
    if {"answers", "strategies"} & {*parts}:
        names = list(STRATEGIES) if "strategies" in parts else ["ask"]
        curves = {
            title: {x: curve(library, STRATEGIES[x], f"{title[:6]}, {x[:18]}") for x in names}
            for title, library in libraries.items()
        }
        if plot_path:
            plot(curves, plot_path)
    if "estimates" in parts:
        for title, library in libraries.items():
            check_estimates(library, title[:6])
    if "speed" in parts:
        speed(Library.of(concepts, TERMS.split()))


if __name__ == "__main__":
    main()
