"""A folder with all that annotating needs on a machine with no TensorFlow and no network."""

import re
import shutil
from collections.abc import Iterator, Sequence
from importlib import metadata
from pathlib import Path

from metaclassify.classifier.container import ModelFile
from metaclassify.classifier.network import StoredNetwork
from metaclassify.encoders import Backbone, multilingual
from metaclassify.encoders.runtime import cache_entry
from metaclassify.encoders.state import backbone_from_state
from metaclassify.errors import OutputError, SettingsError
from metaclassify.storage import atomic_path, cache_folder, shipped_file, write_atomically

_PACKAGE = Path(__file__).parents[1]
_NOT_FOR_ANNOTATING = {
    *("tensorflow", "keras", "ml-dtypes", "safetensors"),  # Training and converting.
    *("nltk", "smart-open", "scikit-learn"),  # Word vectors and base learners.
    *("matplotlib", "flask", "waitress"),  # Reports and the review server.
}


def write_bundle(
    folder: Path, models: Sequence[Path], for_names: Backbone | None, all_languages: bool = False
) -> None:
    """Fill a new folder with the models, this package, its requirements and a cache.

    Args:
        for_names: The backbone with which labels will be scored from their names alone, if any.
        all_languages: Add the multilingual text tower even if no model's tags need it.
    """
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise OutputError(f"{folder}: is in use; give a new or an empty folder")
    if len({model.name for model in models}) < len(models):
        raise SettingsError("two of the models have the same name; rename one")
    files = {model.name: model for model in models}
    for model in models:
        files |= _in_cache(_model_files(model, all_languages))
    if for_names:
        files |= _in_cache(for_names.image_files() | _text_files(for_names, all_languages))
    for name, source in [*files.items(), *_package_files()]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with atomic_path(folder / name) as draft:
            shutil.copyfile(source, draft)
    write_atomically(folder / "requirements.txt", "".join(_requirements()))


def _in_cache(files: dict[str, Path]) -> dict[str, Path]:
    return {f"cache/{name}": source for name, source in files.items()}


def _model_files(model: Path, all_languages: bool) -> dict[str, Path]:
    stored = ModelFile.open(model)
    files = cache_entry(StoredNetwork(stored.network, model).conversion())
    spaces = stored.state["spaces"].values()
    all_languages |= any(space.get("language", "en") != "en" for space in spaces)
    encoders = [backbone_from_state(space["encoder"]) for space in spaces if "encoder" in space]
    if stored.state["backbone"]:
        backbone = backbone_from_state(stored.state["backbone"])
        files |= backbone.image_files()
        encoders += [backbone] if encoders else []  # It reads the labels' names.
    for encoder in encoders:
        files |= _text_files(encoder, all_languages)
    keys = {space["key"] for space in spaces if "key" in space}
    for path in cache_folder("words").iterdir():
        if path.name.partition(".")[0] in keys:
            files |= cache_entry(path)
    return files


def _text_files(encoder: Backbone, all_languages: bool) -> dict[str, Path]:
    other = multilingual(encoder) if all_languages else None
    return encoder.text_files() | (other.text_files() if other else {})


def _package_files() -> Iterator[tuple[str, Path]]:
    """This very release, since the cache's layout is not promised to any other."""
    for name, root in (("metaclassify", _PACKAGE), ("metaclassify/data", shipped_file(""))):
        for path in root.rglob("*"):
            if path.is_file() and "__pycache__" not in path.parts and path.suffix != ".zip":
                yield f"{name}/{path.relative_to(root).as_posix()}", path


def _requirements() -> Iterator[str]:
    """At the versions that are installed here."""
    is_checkout = (_PACKAGE.parent / "setup.py").exists()
    listed = _PACKAGE.with_name("requirements.txt")
    lines = listed.read_text().split() if is_checkout else metadata.requires("metaclassify") or []
    for name in (re.split(r"[^\w.-]", line)[0] for line in lines if "extra ==" not in line):
        if name not in _NOT_FOR_ANNOTATING:
            yield f"{name}=={metadata.version(name)}\n"
