"""Other backbones beside their reference implementations, and end to end: `python references.py [NAME...]`.

A name that begins with timm/ needs timm, and is exported to ONNX.
"""

import sys

import numpy as np
import torch
from few_labels import WORK
from harness import DATA, metrics, row, run
from PIL import Image

from tagloom import load_backbone
from tagloom.learn.normalise import unit

NAMES = [
    "facebook/dinov2-base",
    "facebook/dinov2-with-registers-small",
    "google/siglip2-base-patch16-224",
    "timm/resnet18.a1_in1k",
]


def from_timm(name):
    """Return the exported file, and the model behind timm's own transform without its crop."""
    import timm

    model, file = (
        timm.create_model(f"hf-hub:{name}", pretrained=True, num_classes=0).eval(),
        WORK / f"{name[5:]}.onnx",
    )
    maps = timm.create_model(f"hf-hub:{name}", pretrained=True, num_classes=0, global_pool="").eval()
    about = timm.data.resolve_model_data_config(model)
    torch.onnx.export(maps, (torch.zeros(1, *about["input_size"]),), file, verbose=False)
    lines = f"size: {about['input_size'][1]}\nmean: {list(about['mean'])}\nstd: {list(about['std'])}"
    file.with_suffix(".yaml").write_text(lines)
    transform = timm.data.create_transform(**about | {"crop_pct": 1, "crop_mode": "squash"})
    return file, lambda photo, _: model(transform(photo)[None])


def from_transformers(name):
    """SigLIP has its own processor as it is. DINOv2's is told not to crop, and is given our size."""
    from transformers import AutoImageProcessor, AutoModel

    model, processor = AutoModel.from_pretrained(name), AutoImageProcessor.from_pretrained(name)

    def reference(photo, grid):
        if "siglip" in name:
            return model.vision_model(**processor(photo, return_tensors="pt")).pooler_output
        size = {"height": 14 * grid[0], "width": 14 * grid[1]}
        return model(**processor(photo, size=size, do_center_crop=False, return_tensors="pt")).pooler_output

    return name, reference


if __name__ == "__main__":
    photos = [Image.open(file).convert("RGB") for file in sorted(DATA.glob("coco/mini/val2017/*.jpg"))[:12]]
    for name in sys.argv[1:] or NAMES:
        backbone, reference = (from_timm if name.startswith("timm/") else from_transformers)(name)
        cosines = []
        for photo in photos:
            ours = load_backbone(backbone).embed(np.asarray(photo))
            with torch.no_grad():
                cosines.append(unit(ours.vector[0]) @ unit(reference(photo, ours.patches.shape)[0].numpy()))
        soccer = DATA / "soccer/images", "--labels", DATA / "soccer/labels.csv"
        run(*soccer, f"--set=backbone={backbone}", "--out", out := WORK / "references")
        accuracies = (f"{metrics(out, method)['accuracy']:.1%}" for method in ("embedding", "concept-rules"))
        row(name, f"{min(cosines):.4f}", f"{np.mean(cosines):.4f}", *accuracies)
