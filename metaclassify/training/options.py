"""Training's options, checked before anything slow is imported or read."""

from dataclasses import fields
from typing import Any

from metaclassify.classifier.settings import Settings, check_choice
from metaclassify.errors import SettingsError
from metaclassify.training.materials import Materials
from metaclassify.training.recipes import RECIPES


def sort_options(options: dict[str, Any]) -> tuple[Settings, Materials]:
    """Check training's options, and part those that a model keeps from those that it does not."""
    groups = [[field.name for field in fields(kind)] for kind in (Settings, Materials)]
    for name in options:
        check_choice("an option", name, [*groups[0], *groups[1]])
    kept, others = (
        {k: options[k] for k in group if options.get(k) is not None} for group in groups
    )
    if "m" in kept and isinstance(kept["m"], int):
        kept.setdefault("M", 2 * kept["m"])
    if "external" in others:
        kept.setdefault("protocol", "external")
    settings, materials = Settings(**kept), Materials(**others)
    check_choice("recipe", settings.recipe, RECIPES)
    if (settings.protocol == "external") != (materials.external is not None):
        raise SettingsError("--protocol external and --external SOURCE go together")
    if settings.architecture.pixels and others.keys() & {"features", "backbone"}:
        raise SettingsError(f"{settings.arch} learns from pixels; give no backbone and no features")
    if materials.vocabulary is None and (materials.only_with_term or materials.train_on_added):
        raise SettingsError("--only-with-term and --train-on-added need --vocabulary FILE")
    return settings, materials
