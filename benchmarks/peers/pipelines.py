"""CLIP under PyTorch and OpenVINO, as a practised user would script it.

pipelines.py (torch | openvino | openvino-draft) WORK PHOTO_OR_FOLDER
pipelines.py (prepare | script | texts) WORK [INPUT]
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

REPOSITORY = "timm/vit_base_patch32_clip_224.openai"
MEAN = np.float32([0.48145466, 0.4578275, 0.40821073])
DEVIATION = np.float32([0.26862954, 0.26130258, 0.27577711])
BATCH = 8


def pixels(path: Path, draft: bool = False) -> np.ndarray:
    with Image.open(path) as photo:
        if draft:
            photo.draft("RGB", (224, 224))
        square = ImageOps.fit(photo.convert("RGB"), (224, 224))
    return ((np.asarray(square, np.float32) / 255 - MEAN) / DEVIATION).transpose(2, 0, 1)


def batches(folder: Path, draft: bool):
    paths = sorted(folder.iterdir())
    with ThreadPoolExecutor(2) as decoders:
        decoded = decoders.map(partial(pixels, draft=draft), paths)
        for start in range(0, len(paths), BATCH):
            yield np.stack([next(decoded) for _ in paths[start : start + BATCH]])


def prepare(work: Path) -> None:
    """Untimed: save the model as Transformers and OpenVINO load it fastest."""
    import openvino
    import torch
    from huggingface_hub import hf_hub_download
    from transformers import PreTrainedTokenizerFast
    from transformers_clip import load_clip

    model = load_clip(REPOSITORY)
    model.save_pretrained(work / "clip")
    file = hf_hub_download(REPOSITORY, "tokenizer.json")
    PreTrainedTokenizerFast(tokenizer_file=file, pad_token="<|endoftext|>").save_pretrained(
        work / "clip"
    )

    class Tower(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.vision, self.projection = model.vision_model, model.visual_projection

        def forward(self, x: torch.Tensor) -> torch.Tensor:
            return self.projection(self.vision(x).pooler_output)

    example = torch.zeros(2, 3, 224, 224)
    converted = openvino.convert_model(
        Tower().eval(), example_input=example, input=[-1, 3, 224, 224]
    )
    openvino.save_model(converted, work / "clip.xml")


def with_openvino(work: Path, folder: Path, draft: bool) -> None:
    """OpenVINO turns to bfloat16 by itself on a processor that has it."""
    import openvino

    model = openvino.compile_model(work / "clip.xml", "CPU", {"PERFORMANCE_HINT": "THROUGHPUT"})
    queue, features = openvino.AsyncInferQueue(model), []
    queue.set_callback(lambda request, _: features.append(request.get_output_tensor().data.copy()))
    for batch in batches(folder, draft):
        queue.start_async([np.ascontiguousarray(batch)])
    queue.wait_all()
    np.save(work / "features.npy", np.concatenate(features))


def loaded(work: Path):
    import torch
    from transformers import CLIPModel, PreTrainedTokenizerFast

    torch.set_grad_enabled(False)
    dtype = torch.bfloat16 if torch.ops.mkldnn._is_mkldnn_bf16_supported() else torch.float32
    model = CLIPModel.from_pretrained(work / "clip", dtype=dtype).eval()
    tokenizer = PreTrainedTokenizerFast.from_pretrained(work / "clip")

    def see(batch: np.ndarray) -> np.ndarray:
        pooled = model.vision_model(torch.tensor(batch).to(dtype)).pooler_output
        return model.visual_projection(pooled).float().numpy()

    def read(words: list[str]) -> np.ndarray:
        tokens = tokenizer([f"a photo of {x}" for x in words], padding=True, return_tensors="pt")
        pooled = model.text_model(tokens["input_ids"]).pooler_output
        return model.text_projection(pooled).float().numpy()

    return see, read


def with_torch(work: Path, folder: Path) -> None:
    see, _ = loaded(work)
    np.save(work / "features.npy", np.concatenate([see(x) for x in batches(folder, draft=True)]))


def script(work: Path, photo: Path) -> None:
    see, read = loaded(work)
    print(see(pixels(photo)[None]) @ read(["beach", "dog", "wedding"]).T)


def texts(work: Path, file: Path) -> None:
    _, read = loaded(work)
    words, start = (
        sorted(file.read_text(encoding="utf-8").splitlines(), key=len),
        time.perf_counter(),
    )
    for first in range(0, len(words), 128):
        read(words[first : first + 128])
    print("seconds", time.perf_counter() - start)


if __name__ == "__main__":
    jobs = {"prepare": prepare, "torch": with_torch, "script": script, "texts": texts}
    jobs |= {"openvino": partial(with_openvino, draft=False)}
    jobs |= {"openvino-draft": partial(with_openvino, draft=True)}
    jobs[sys.argv[1]](*map(Path, sys.argv[2:]))
