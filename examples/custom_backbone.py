"""Export a PyTorch model, describe its input, and run the demo with it. It needs torch, onnxscript and transformers.

For your own photos, add the arguments of `tagloom run`: PHOTOS --labels FILE.
"""

import subprocess
import sys
from pathlib import Path

import torch
from transformers import AutoModel

from tagloom import Run

# This model gives a map of features and their mean. From timm, export `create_model(NAME, pretrained=True,
# num_classes=0, global_pool="")`, which gives the map. tagloom makes regions from it.
model = AutoModel.from_pretrained("microsoft/resnet-50").eval()
torch.onnx.export(model, (torch.zeros(1, 3, 224, 224),), "resnet.onnx", verbose=False)
Path("resnet.yaml").write_text("size: 224\nmean: [0.485, 0.456, 0.406]\nstd: [0.229, 0.224, 0.225]\n")

subprocess.run(
    [sys.executable, "-m", "tagloom", "run", "--set", "backbone=resnet.onnx", *sys.argv[1:]], check=True
)
run = Run("results")
print(run.embeddings().shape)
print(run.tags().query("source == 'predicted'").head())
