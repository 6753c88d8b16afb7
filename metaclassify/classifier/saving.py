"""A classifier to and from its ``.h5`` file."""

import os
from dataclasses import asdict
from pathlib import Path

from metaclassify import __version__
from metaclassify.classifier.container import ModelFile, check_name, damaged, write_model
from metaclassify.classifier.fallback import fallback_from_state
from metaclassify.classifier.format_1 import upgraded
from metaclassify.classifier.network import StoredNetwork
from metaclassify.classifier.trained import Classifier
from metaclassify.collection.labels import LabelRule
from metaclassify.collection.vocabulary import Term, Vocabulary
from metaclassify.encoders.state import backbone_from_state, backbone_state
from metaclassify.errors import ModelFileError, SettingsError
from metaclassify.featurizer import Featurizer
from metaclassify.methods import find_method
from metaclassify.neighbours.bank import Bank
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.neighbours.pool import Pool
from metaclassify.semantics.registry import SPACES
from metaclassify.semantics.tagsets import State
from metaclassify.storage import Output, StrPath
from metaclassify.training.calibration import Calibration
from metaclassify.training.settings import Settings


def save(classifier: Classifier, path: StrPath, force: bool = False) -> None:
    check_name(Path(path))
    with Output.at(path, "model", force).draft() as draft:
        write_model(draft, classifier.network.content(), _state(classifier))


def load(path: StrPath) -> Classifier:
    """Open a model file. No code in the file is run.

    Args:
        path: An ``.h5`` file that :meth:`Classifier.save` or ``metaclassify train`` wrote.
    """
    if not isinstance(path, str | os.PathLike):
        raise SettingsError(f"load takes the path of a model file, and not {type(path).__name__}")
    file = Path(path)
    stored = ModelFile.open(file)
    check_name(file)
    try:
        state = upgraded(stored)
        return _classifier(state, StoredNetwork(stored.network, file))
    except SettingsError as error:
        raise ModelFileError(f"{file}: needs a newer metaclassify ({error})") from error
    except (KeyError, TypeError, ValueError, IndexError, AttributeError, OSError) as error:
        raise damaged(file) from error


def _state(classifier: Classifier) -> State:
    featurizer, bank = classifier.featurizer, classifier.bank
    return {
        "made_by": __version__,
        "settings": asdict(classifier.settings),
        "history": dict(classifier.history),
        "labels": [asdict(term) for term in classifier.vocabulary.terms],
        "rule": asdict(classifier.rule),
        "calibration": asdict(classifier.calibration),
        "backbone": featurizer.backbone and backbone_state(featurizer.backbone),
        "spaces": {name: space.state() for name, space in featurizer.spaces.items()},
        "bank": {
            "photos": bank.pool.photos.state(),
            "truth": bank.truth,
            "copy_similarity": bank.pool.copy_similarity,
            "within": bank.pool.within,
        },
        "external": classifier.external and classifier.external.photos.state(),
        "inputs": classifier.input_builder.state(),
        "fallback": classifier.fallback and classifier.fallback.state(),
        "reads_context": featurizer.reads_context,
        "learned": classifier.learned,
    }


def _classifier(state: State, network: StoredNetwork) -> Classifier:
    settings, rule = Settings(**state["settings"]), LabelRule(**state["rule"])
    vocabulary = Vocabulary(
        tuple(Term(t["name"], tuple(t["parents"]), tuple(t["synonyms"])) for t in state["labels"])
    )
    featurizer = Featurizer(
        state["backbone"] and backbone_from_state(state["backbone"]),
        {name: SPACES[name].from_state(saved) for name, saved in state["spaces"].items()},
        frozenset(vocabulary.words() if rule.from_keywords else ()),
        settings.neighbours_from,
        state["reads_context"],
    )

    def pool(photos: State) -> Pool:
        photoset = featurizer.with_vectors(PhotoSet.from_state(photos))
        return Pool(photoset, state["bank"]["copy_similarity"], state["bank"]["within"])

    bank = Bank(pool(state["bank"]["photos"]), state["bank"]["truth"])
    builder = find_method(settings.arch).input_builder(state["inputs"], settings, featurizer, bank)
    calibration = Calibration(**state["calibration"])
    by_name = Vocabulary(tuple(vocabulary.terms[column] for column in calibration.zero_shot))
    return Classifier(
        network=network,
        input_builder=builder,
        settings=settings,
        vocabulary=vocabulary,
        rule=rule,
        featurizer=featurizer,
        calibration=calibration,
        bank=bank,
        external=state["external"] and pool(state["external"]),
        learned=state["learned"],
        history=state["history"],
        fallback=state["fallback"] and fallback_from_state(state["fallback"], by_name, featurizer),
    )
