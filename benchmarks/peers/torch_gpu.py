"""The peer on a GPU: PyTorch in bfloat16.

torch_gpu.py extract CHECKPOINT_FOLDER PHOTOS | torch_gpu.py training (id | text)
"""

import sys
import time
from pathlib import Path

import numpy as np
import torch
from pipelines import CORES, DEVIATION, MEAN, stacked

BATCH, STEPS, WARM_UP = 128, 50, 10
PHOTOS, WIDTH, HIDDEN, LABELS, NEIGHBOURS = 4000, 512, 500, 24, 3


def batch_of(paths: list[Path]) -> torch.Tensor:
    return torch.from_numpy(stacked(paths))


@torch.no_grad()
def extract(checkpoint: str, folder: str) -> None:
    """A process for each core decodes, and the features are those that metaclassify computes."""
    from transformers import CLIPModel

    model = CLIPModel.from_pretrained(checkpoint, dtype=torch.bfloat16).cuda().eval()
    mean, deviation = (torch.tensor(x).cuda() for x in (MEAN, DEVIATION))
    paths, features = sorted(Path(folder).iterdir()), []
    options = {"num_workers": CORES, "collate_fn": batch_of, "pin_memory": True}
    for batch in torch.utils.data.DataLoader(paths, BATCH, **options):
        image = ((batch.cuda(non_blocking=True) - mean) / deviation).permute(0, 3, 1, 2)
        seen = model.vision_model(image.bfloat16(), output_hidden_states=True)
        patches = seen.hidden_states[10][:, 1:]
        pooled = [patches.mean(dim=1), patches.amax(dim=1), patches.amin(dim=1)]
        features.append(torch.cat([model.visual_projection(seen.pooler_output), *pooled], dim=1))
    np.save(Path(folder).with_name("torch.npy"), torch.cat(features).half().cpu().numpy())


def training(feed: str) -> None:
    """``ltwin`` at the sizes of calls.py, with all the data kept on the GPU."""
    torch.set_default_device("cuda")
    inputs = [torch.randn(PHOTOS, WIDTH), torch.randn(PHOTOS, 5000 if feed == "id" else WIDTH)]
    truth = (torch.rand(PHOTOS, LABELS) < 0.15).float()
    nearest = torch.randint(PHOTOS, (PHOTOS, 2 * NEIGHBOURS))
    own, others = ([torch.nn.Linear(x.shape[1], HIDDEN) for x in inputs] for _ in range(2))
    last = torch.nn.Linear(4 * HIDDEN, LABELS)
    weights = list(torch.nn.ModuleList([*own, *others, last]).parameters())
    optimiser = torch.optim.AdamW(weights, fused=True)
    for step in range(STEPS):
        if step == WARM_UP:
            torch.cuda.synchronize()
            start = time.perf_counter()
        rows = torch.randint(PHOTOS, (BATCH,))
        drawn = nearest[rows].gather(1, torch.rand(BATCH, 2 * NEIGHBOURS).argsort()[:, :NEIGHBOURS])
        streams = [layer(x[rows]).relu() for layer, x in zip(own, inputs, strict=True)]
        streams += [layer(x[drawn]).relu().amax(1) for layer, x in zip(others, inputs, strict=True)]
        logits = last(torch.nn.functional.dropout(torch.cat(streams, dim=1)))
        optimiser.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(logits, truth[rows]).backward()
        torch.nn.utils.clip_grad_norm_(weights, 5)
        optimiser.step()
    torch.cuda.synchronize()
    print("seconds", time.perf_counter() - start)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
