"""CLIP under each peer, as a practised user would script it, on what prepare.py saved.

pipelines.py (extract | label) (openvino-int8 | openvino-bfloat16 | onnx) WORK INPUT
pipelines.py (texts | script) (onnx | torch) WORK INPUT
"""

import os
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path

import numpy as np
from PIL import Image

LABELS = ["beach", "dog", "wedding"]
MEAN = np.float32([0.48145466, 0.4578275, 0.40821073]) * 255
DEVIATION = np.float32([0.26862954, 0.26130258, 0.27577711]) * 255
BATCH = 4
CORES = len(os.sched_getaffinity(0))
Network = Callable[[np.ndarray], np.ndarray]


def pixels(path: Path) -> np.ndarray:
    """Decoded at a fraction of its size where that is enough, and squeezed."""
    with Image.open(path) as photo:
        photo.draft("RGB", (224, 224))
        return np.asarray(photo.convert("RGB").resize((224, 224), reducing_gap=3))


def stacked(paths: list[Path]) -> np.ndarray:
    return np.stack([pixels(path) for path in paths])


def with_openvino(file: Path, batches: Iterable[np.ndarray]) -> list[np.ndarray]:
    """It computes in bfloat16 by itself, on a processor that can, whatever is not in int8."""
    import openvino

    options = {"PERFORMANCE_HINT": "THROUGHPUT", "CACHE_DIR": str(file.parent / "compiled")}
    queue, outputs = openvino.AsyncInferQueue(openvino.compile_model(file, "CPU", options)), {}
    queue.set_callback(lambda done, n: outputs.update({n: done.get_output_tensor().data.copy()}))
    for number, batch in enumerate(batches):
        queue.start_async([np.resize(batch, (BATCH, *batch.shape[1:]))], number)
    queue.wait_all()
    return [outputs[number] for number in sorted(outputs)]


def with_onnx_runtime(file: Path, threads: int = 1) -> Network:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(file, options)
    return lambda batch: session.run(None, {"x": batch})[0]


def with_torch(work: Path):
    import torch
    from transformers import CLIPModel

    torch.set_grad_enabled(False)
    dtype = torch.bfloat16 if torch.ops.mkldnn._is_mkldnn_bf16_supported() else torch.float32
    return torch, CLIPModel.from_pretrained(work / "clip", dtype=dtype).eval()


def features(peer: str, work: Path, source: Path) -> np.ndarray:
    """A thread for each core decodes. Under ONNX Runtime, it also runs what it decoded."""
    paths = sorted(source.iterdir()) if source.is_dir() else [source]
    batches = [paths[start : start + BATCH] for start in range(0, len(paths), BATCH)]
    with ThreadPoolExecutor(CORES) as pool:
        if peer == "onnx":
            run = with_onnx_runtime(work / "onnx-image.onnx")
            return np.vstack(list(pool.map(lambda batch: run(stacked(batch)), batches)))
        outputs = with_openvino(work / f"{peer}.xml", pool.map(stacked, batches))
    return np.vstack(outputs)[: len(paths)]


def extract(peer: str, work: Path, source: Path) -> None:
    np.save(work / f"{peer}.npy", features(peer, work, source).astype(np.float16))


def label(peer: str, work: Path, source: Path) -> None:
    """With the labels' vectors cached."""
    print(features(peer, work, source)[:, :512] @ np.load(work / "labels.npy").T)


def script(_: str, work: Path, photo: Path) -> None:
    """The usual way, with the labels' vectors cached."""
    torch, model = with_torch(work)
    image = torch.tensor((pixels(photo) - MEAN) / DEVIATION).permute(2, 0, 1)[None]
    seen = model.get_image_features(image.to(model.dtype)).pooler_output
    print(seen.float().numpy() @ np.load(work / "labels.npy").T)


def texts(peer: str, work: Path, file: Path) -> None:
    """In batches of one length, so that no padding is computed."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(work / "clip" / "tokenizer.json"))
    tokenizer.no_padding()
    if peer == "onnx":
        read = with_onnx_runtime(work / "onnx-text.onnx", CORES)
    else:
        torch, model = with_torch(work)
        read = lambda batch: model.get_text_features(torch.tensor(batch))  # noqa: E731
    captions = [f"a photo of {x}" for x in file.read_text(encoding="utf-8").splitlines()]
    start = time.perf_counter()
    tokens = sorted((x.ids[:77] for x in tokenizer.encode_batch(captions)), key=len)
    for _, group in groupby(tokens, len):
        rows = np.array(list(group))
        for first in range(0, len(rows), 64):
            read(rows[first : first + 64])
    print("seconds", time.perf_counter() - start)


if __name__ == "__main__":
    job, peer, *paths = sys.argv[1:]
    globals()[job](peer, *map(Path, paths))
