"""A classifier to and from its ``.h5`` file."""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from metaclassify import __version__
from metaclassify.classifier.backbones import backbone_from_state, backbone_state
from metaclassify.classifier.choice import Calibration
from metaclassify.classifier.container import (
    check_name,
    damaged,
    read_network,
    read_state,
    with_state,
)
from metaclassify.classifier.describer import Describer
from metaclassify.classifier.network import Network
from metaclassify.classifier.settings import Settings
from metaclassify.classifier.trained import Classifier
from metaclassify.classifier.wiring import Wiring
from metaclassify.collection.vocabulary import Term, Vocabulary
from metaclassify.errors import ModelFileError, SettingsError
from metaclassify.evidence import Evidence
from metaclassify.neighbours.bank import Bank
from metaclassify.neighbours.photoset import PhotoSet
from metaclassify.neighbours.pool import Pool
from metaclassify.semantics.registry import SPACES
from metaclassify.semantics.tagsets import State
from metaclassify.storage import Output, StrPath


def save(classifier: Classifier, path: StrPath, force: bool = False) -> None:
    from metaclassify.framework import network_to_bytes

    check_name(Path(path))
    with Output.at(path, "model", force).draft() as draft:
        draft.write_bytes(with_state(network_to_bytes(classifier.model), _state(classifier)))


def load(path: StrPath) -> Classifier:
    """Open a model file. No code in the file is run."""
    file = Path(path)
    state = read_state(file)
    check_name(file)
    try:
        return _classifier(state, file)
    except SettingsError as error:
        raise ModelFileError(f"{file}: needs a newer metaclassify ({error})") from error
    except (KeyError, TypeError, ValueError, IndexError, OSError) as error:
        raise damaged(file) from error


def _state(classifier: Classifier) -> State:
    describer, bank, evidence = classifier.describer, classifier.bank, classifier.wiring.evidence
    return {
        "made_by": __version__,
        "settings": asdict(classifier.settings),
        "history": dict(classifier.history),
        "labels": [asdict(term) for term in classifier.vocabulary.terms],
        "labels_are_keywords": classifier.keeps_carried_terms,
        "calibration": asdict(classifier.calibration),
        "backbone": describer.backbone and backbone_state(describer.backbone),
        "spaces": {name: space.state() for name, space in describer.spaces.items()},
        "bank": {
            "photos": bank.pool.photos.state(),
            "truth": np.packbits(bank.truth, axis=1),
            "labelled": bank.labelled,
            "copy_similarity": bank.pool.copy_similarity,
            "within": bank.pool.within,
        },
        "external": classifier.external and classifier.external.photos.state(),
        "evidence": evidence and evidence.state(),
        "learned": classifier.learned,
    }


def _classifier(state: State, file: Path) -> Classifier:
    settings = Settings(**state["settings"])
    vocabulary = Vocabulary(
        tuple(Term(t["name"], tuple(t["parents"]), tuple(t["synonyms"])) for t in state["labels"])
    )
    describer = Describer(
        state["backbone"] and backbone_from_state(state["backbone"]),
        {name: SPACES[name].from_state(saved) for name, saved in state["spaces"].items()},
        frozenset(vocabulary.words() if state["labels_are_keywords"] else ()),
        settings.neighbours_from,
    )

    def pool(photos: State) -> Pool:
        photoset = describer.with_vectors(PhotoSet.from_state(photos))
        return Pool(photoset, state["bank"]["copy_similarity"], state["bank"]["within"])

    truth = np.unpackbits(state["bank"]["truth"], axis=1, count=len(vocabulary.terms)).astype(bool)
    bank = Bank(pool(state["bank"]["photos"]), truth, state["bank"]["labelled"])
    evidence = state["evidence"] and Evidence.from_state(
        state["evidence"], bank, describer.text_space
    )
    return Classifier(
        network=Network.stored(read_network(file), settings.architecture.neighbours),
        wiring=Wiring(settings, evidence),
        vocabulary=vocabulary,
        describer=describer,
        calibration=Calibration(**state["calibration"]),
        bank=bank,
        external=state["external"] and pool(state["external"]),
        learned=state["learned"],
        history=state["history"],
    )
