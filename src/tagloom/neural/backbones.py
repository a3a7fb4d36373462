"""Making a backbone from its name."""

from functools import cache
from pathlib import Path

from tagloom.neural.base import Backbone
from tagloom.neural.devices import CPU, provider_of
from tagloom.neural.registry import FAMILIES, checkpoint_of, is_onnx, local_path
from tagloom.neural.transformers import Dinov2, Siglip

TOKENS = 256
CLASSES = {"dinov2": Dinov2, "siglip": Siglip}


@cache
def load_backbone(
    name: str | Path = "fast", int8: bool = True, tokens: int = TOKENS, device: str = CPU
) -> Backbone:
    """Get a pretrained network.

    The weights are downloaded when the backbone first runs. Repeating a call returns the same object.

    Parameters
    ----------
    name : str or Path, default="fast"
        "fast" is DINOv2-small, and "accurate" is SigLIP 2 base. Or any DINOv2 or SigLIP model, by its name on
        the Hugging Face hub or by its folder. Or an ONNX file that has its description beside it.
    int8 : bool, default=True
        Whether to run a transformer in int8 on the CPU and in float16 on a device, instead of in float32.
    tokens : int, default=256
        The approximate number of patches into which DINOv2 and NaFlex divide an image.
    device : str, default="cpu"
        One of onnxruntime's providers, such as "cuda" or "cuda:1". Its first result is checked against the CPU's.

    Returns
    -------
    backbone : Backbone
        An object with the methods `embed`, `embed_all` and `pool`.

    Raises
    ------
    TagloomError
        If `name` or `device` is unknown.
    """
    provider_of(device)
    backbone: Backbone
    if is_onnx(name := str(name)):
        from tagloom.neural.own_graph import OwnGraph

        backbone = OwnGraph(local_path(name), device)
    else:
        checkpoint = checkpoint_of(name)
        backbone = CLASSES[FAMILIES[checkpoint.config["model_type"]]](checkpoint, int8, tokens, device)
    if device != CPU:
        backbone._unchecked_against = load_backbone.__wrapped__(name, False, tokens)
    return backbone
