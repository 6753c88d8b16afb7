"""Which sidecars each photo manager reads."""

from dataclasses import dataclass
from pathlib import Path

from metaclassify.errors import InputError
from metaclassify.keywords.embed import is_embeddable
from metaclassify.keywords.siblings import is_raw
from metaclassify.keywords.stores import Stores


@dataclass(frozen=True)
class Application:
    """How a photo manager treats keywords."""

    names_by_stem: bool = False
    """It reads ``photo.xmp`` rather than ``photo.jpg.xmp``."""
    keeps_first_sidecar: bool = False
    """It reads either name, and stays with the one that it found first."""
    raw_sidecars_only: bool = False
    heeds_iptc_digest: bool = False
    prefers_exif_date: bool = False
    adds_iptc_keywords: bool = False
    """It shows them beside the XMP's, until the photo has a sidecar."""
    splits_at_commas: bool = False
    keeps_edits_in_sidecar: bool = False
    watches_file_time: bool = False
    """It reads a file again only if its time has changed."""


APPLICATIONS = {
    "digikam": Application(),
    "darktable": Application(
        adds_iptc_keywords=True, splits_at_commas=True, keeps_edits_in_sidecar=True
    ),
    "immich": Application(keeps_first_sidecar=True, prefers_exif_date=True),
    "photoprism": Application(watches_file_time=True),
    "captureone": Application(names_by_stem=True),
    "lightroom": Application(names_by_stem=True, raw_sidecars_only=True, heeds_iptc_digest=True),
}
ANY_APPLICATION = Application()


def sidecars_for(application: Application, stores: Stores) -> list[Path]:
    """Where the application looks for this photo's keywords. The file may not exist yet."""
    photo, siblings = stores.photo, stores.siblings
    by_stem = siblings.by_stem(photo.name, ".xmp")
    if application.names_by_stem:
        if application.raw_sidecars_only and (is_embeddable(photo) or not is_raw(photo.name)):
            advice = "add --embed" if is_embeddable(photo) else "convert it to TIFF or JPEG"
            raise InputError(f"Lightroom reads no sidecar beside this kind of file; {advice}")
        if not stores.owns_stem():
            raise InputError(f"{photo.stem}.xmp belongs to another photo; add --embed")
        return [by_stem or photo.with_suffix(".xmp")]
    if stores.sidecars and application.keeps_first_sidecar:
        return list(stores.sidecars)
    if stores.sidecars and application is ANY_APPLICATION:
        counting = [path for path, store in stores.sidecars.items() if store.fields]
        return [*counting, *stores.sidecars][:1]
    if by_stem and application.keeps_first_sidecar:
        raise InputError(
            f"Immich reads {by_stem.name} for it, which belongs to another photo; "
            "apply without --for, and then run Immich's Sidecar Sync job"
        )
    return [siblings.by_name(photo.name, ".xmp") or photo.with_name(f"{photo.name}.xmp")]
