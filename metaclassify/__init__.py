"""Label photos from their pixels, their tags, and other photos with similar tags.

::

    classifier = metaclassify.load("model.h5")
    classifier.predict("pier.jpg", tags=["brighton", "dusk"]).labels
"""

from importlib import import_module
from typing import TYPE_CHECKING

from metaclassify.config import config_context
from metaclassify.errors import MetaclassifyError

if TYPE_CHECKING:
    from metaclassify.annotation.search import search
    from metaclassify.classifier.annotations import Annotations
    from metaclassify.classifier.estimator import PhotoClassifier
    from metaclassify.classifier.learner import Learner
    from metaclassify.classifier.named import NameClassifier, from_names
    from metaclassify.classifier.prediction import Neighbour, Prediction, Reason
    from metaclassify.classifier.saving import load
    from metaclassify.classifier.train import train
    from metaclassify.classifier.trained import Classifier
    from metaclassify.collection import ReadOptions
    from metaclassify.evaluation.evaluate import evaluate
    from metaclassify.evaluation.result import Evaluation
    from metaclassify.methods.fusion.active_learning import Estimate

__version__ = "1.2.0"
__all__ = [
    "Annotations",
    "Classifier",
    "Estimate",
    "Evaluation",
    "Learner",
    "MetaclassifyError",
    "NameClassifier",
    "Neighbour",
    "PhotoClassifier",
    "Prediction",
    "ReadOptions",
    "Reason",
    "config_context",
    "evaluate",
    "from_names",
    "load",
    "search",
    "train",
]

# Imported on first use, so that the command line starts without TensorFlow and scikit-learn.
_HOMES = {
    "Annotations": "classifier.annotations",
    "Classifier": "classifier.trained",
    "Evaluation": "evaluation.result",
    "Estimate": "methods.fusion.active_learning",
    "Learner": "classifier.learner",
    "NameClassifier": "classifier.named",
    "Neighbour": "classifier.prediction",
    "PhotoClassifier": "classifier.estimator",
    "Prediction": "classifier.prediction",
    "ReadOptions": "collection",
    "Reason": "classifier.prediction",
    "evaluate": "evaluation.evaluate",
    "from_names": "classifier.named",
    "load": "classifier.saving",
    "search": "annotation.search",
    "train": "classifier.train",
}


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if not TYPE_CHECKING:  # A type checker that saw this would accept any misspelt name.

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
