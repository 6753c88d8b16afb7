"""Work out what network a Hugging Face repository or a folder holds, from its own files."""

import json
import os
from dataclasses import replace
from math import isqrt
from pathlib import Path
from typing import Any

import xxhash

from metaclassify.encoders import hub
from metaclassify.encoders.checkpoint import TOKENIZER, Checkpoint, sha256_of
from metaclassify.encoders.packing import ROW_TOKENS
from metaclassify.encoders.pretrained import PretrainedBackbone
from metaclassify.encoders.tensors import Tensors
from metaclassify.encoders.towers import (
    CLIP_COLOURS,
    IMAGENET_COLOURS,
    SIGLIP_COLOURS,
    ImageTower,
    TextTower,
)
from metaclassify.errors import InputError, MissingDependencyError, SettingsError
from metaclassify.storage.cache_table import CacheTable

Json = dict[str, Any]
_TRANSFORMERS_FILES = ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin")
_OPEN_CLIP_FILES = ("open_clip_model.safetensors", "open_clip_pytorch_model.bin")
_FAMILIES = {
    **dict.fromkeys(["clip", "clip_vision_model"], "clip"),
    **dict.fromkeys(["siglip", "siglip_vision_model"], "siglip"),
    **dict.fromkeys(["dinov2", "dinov2_with_registers"], "dinov2"),
}
# Transformers leaves its defaults out of config.json.
_DEFAULTS: dict[str, Json] = {
    "clip": {"hidden_act": "quick_gelu", "layer_norm_eps": 1e-5, "text_heads": 8},
    "siglip": {"hidden_act": "gelu_pytorch_tanh", "layer_norm_eps": 1e-6, "text_heads": 12},
    "dinov2": {"hidden_act": "gelu", "layer_norm_eps": 1e-6},
}
_COLOURS = {"clip": CLIP_COLOURS, "siglip": SIGLIP_COLOURS, "dinov2": IMAGENET_COLOURS}
_SUPPORTED = "give a CLIP, SigLIP or DINOv2 as Transformers saves it, or an OpenCLIP ViT"


class Files:
    """The files of a folder or, with none, of a repository as it was when first downloaded."""

    def __init__(self, repository: str | None, folder: Path | None = None) -> None:
        self.repository, self.folder, self.revision = repository, folder, "main"

    def __str__(self) -> str:
        return str(self.folder or self.repository)

    def first(self, *names: str) -> Path | None:
        """The first that is on this machine, or else the first that can be downloaded."""
        if self.folder or self.repository is None:
            return next(filter(Path.is_file, (Path(str(self), name) for name in names)), None)
        known = (hub.downloaded(self.repository, self.revision, name) for name in names)
        fetched = (self._download(self.repository, name) for name in names)
        if found := next(filter(None, known), None) or next(filter(None, fetched), None):
            self.revision = found.parent.name  # The hub's cache names the folder by its commit.
        return found

    def json(self, name: str) -> Json:
        path = self.first(name)
        return {} if path is None else dict(json.loads(path.read_bytes()))

    def _download(self, repository: str, name: str) -> Path | None:
        # Remembered, so that once a backbone has been used, nothing connects for it again.
        key = f"{repository} {self.revision} {name}"
        with CacheTable("checkpoints", "absent", ["file"]) as absent:
            try:
                return (
                    None
                    if any(absent.find([key]))
                    else hub.download(repository, self.revision, name)
                )
            except hub.NoSuchFileError:
                if self.revision != "main":
                    absent.put([(key,)])
                return None
            except hub.DownloadError as error:
                raise MissingDependencyError(
                    f"{repository}: is no folder here, and could not be downloaded ({error}); "
                    f"check the name, or fetch https://huggingface.co/{repository} into a folder"
                ) from error


def discover(files: Files) -> PretrainedBackbone:
    try:
        paths, sizes = _weights_and_sizes(files)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{files}: cannot be understood ({error!r}); {_SUPPORTED}") from error
    if "text" in sizes and (tokenizer := files.first(TOKENIZER)):
        paths.append(tokenizer)
        sizes["text_width"] = sizes["width"]
    else:
        sizes["text"] = None
    sha256 = {path.name: _remembered_sha256(path) for path in paths}
    checkpoint = Checkpoint(files.repository, files.revision, sha256)
    if files.folder:
        checkpoint.remember(files.folder.resolve())
    digest = xxhash.xxh32_hexdigest("".join(sha256.values()).encode())
    name = files.repository or f"{sizes['image'].family}-{digest}"
    return PretrainedBackbone(name=name, checkpoint=checkpoint, **sizes)


def _weights_and_sizes(files: Files) -> tuple[list[Path], Json]:
    config = files.json("config.json")
    if config.get("model_type") in _FAMILIES:
        paths = _weight_files(files, _TRANSFORMERS_FILES)
        return paths, _transformers(files, config, Tensors(paths))
    if open_clip := files.json("open_clip_config.json"):
        paths = _weight_files(files, _OPEN_CLIP_FILES)
        return paths, _open_clip(files, open_clip, Tensors(paths))
    kind = config.get("model_type") or config.get("architecture")
    cause = f"holds a {kind} network" if kind else "is no checkpoint with a config.json"
    raise SettingsError(f"{files}: {cause}; {_SUPPORTED}")


def _weight_files(files: Files, names: tuple[str, ...]) -> list[Path]:
    def required(*names: str) -> Path:
        if path := files.first(*names):
            return path
        raise MissingDependencyError(f"{files}: has no {names[0]}; fetch its weights too")

    path = required(*names)
    if path.suffix != ".json":
        return [path]
    return [required(name) for name in sorted(set(files.json(path.name)["weight_map"].values()))]


def _transformers(files: Files, config: Json, weights: Tensors) -> Json:
    family = _FAMILIES[config["model_type"]]
    vision = _DEFAULTS[family] | config.get("vision_config", config)
    processor = files.json("preprocessor_config.json")
    mean, deviation = _COLOURS[family]
    image = ImageTower(
        family,
        vision.get("num_attention_heads", 12),
        "swiglu" if vision.get("use_swiglu_ffn") else vision["hidden_act"],
        vision["layer_norm_eps"],
        tuple(processor.get("image_mean", mean)),
        tuple(processor.get("image_std", deviation)),
    )
    if family == "dinov2":
        width, *_, patch = weights.shape("embeddings.patch_embeddings.projection.weight")
        side = processor.get("crop_size", {}).get("height", 224) // patch * patch
        return {"image": image, "width": width, "patch_width": width, "side": side}

    sizes = _sizes(
        weights.shape("vision_model.embeddings.patch_embedding.weight"),
        weights.shape("vision_model.embeddings.position_embedding.weight"),
    )
    sizes |= {"image": image, "width": sizes["patch_width"]}
    if "visual_projection.weight" in weights:
        sizes["width"] = weights.shape("visual_projection.weight")[0]
    if (positions := "text_model.embeddings.position_embedding.weight") in weights:
        text = _DEFAULTS[family] | config.get("text_config", {})
        heads = text.get("num_attention_heads", text["text_heads"])
        length = min(weights.shape(positions)[0], ROW_TOKENS)
        sizes["text"] = TextTower(family, heads, text["hidden_act"], text["layer_norm_eps"], length)
        if family == "siglip" and (pad := files.json("tokenizer_config.json").get("pad_token")):
            sizes["text"] = replace(sizes["text"], pad_token=pad)
    return sizes


def _open_clip(files: Files, config: Json, weights: Tensors) -> Json:
    model, processor = config["model_cfg"], config.get("preprocess_cfg", {})
    vision, text = model["vision_cfg"], model["text_cfg"]
    # These variants have the same weights' names, and would give wrong features without a word.
    is_plain = vision.get("pool_type", "tok") == "tok" and not vision.get("ls_init_value")
    if not is_plain or "visual.conv1.weight" not in weights or "visual.proj" not in weights:
        raise SettingsError(f"{files}: is no plain vision transformer; {_SUPPORTED}")
    activation = "quick_gelu" if model.get("quick_gelu") else "gelu"
    sizes = _sizes(
        weights.shape("visual.conv1.weight"), weights.shape("visual.positional_embedding")
    )
    sizes["width"] = weights.shape("visual.proj")[1]
    sizes["image"] = ImageTower(
        "clip",
        sizes["patch_width"] // vision.get("head_width", 64),
        activation,
        1e-5,
        tuple(processor.get("mean", CLIP_COLOURS[0])),
        tuple(processor.get("std", CLIP_COLOURS[1])),
    )
    if "token_embedding.weight" in weights and not text.get("no_causal_mask"):
        length = min(weights.shape("positional_embedding")[0], ROW_TOKENS)
        sizes["text"] = TextTower("clip", text.get("heads", 8), activation, 1e-5, length)
    return sizes


def _sizes(kernel: tuple[int, ...], positions: tuple[int, ...]) -> Json:
    """From the shapes of the patch and position embeddings; the root drops a class token."""
    return {"patch_width": kernel[0], "side": isqrt(positions[0]) * kernel[-1]}


def _remembered_sha256(path: Path) -> str:
    """Hashing gigabytes would slow every command. They are hashed afresh before they are read."""
    status = path.stat()
    key = os.fsencode(
        f"{path.resolve()} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    )
    with CacheTable("checkpoints", "digests", ["file", "sha256"]) as known:
        for _, digest in known.find([key]):
            return str(digest)
        known.put([(key, digest := sha256_of(path))])
        return digest
