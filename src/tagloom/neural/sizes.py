"""A tower's sizes, from its model's config. What a config leaves out has the value that transformers gives it."""

from typing import Any, Self

from pydantic import BaseModel

from tagloom.errors import TagloomError

ACTIVATIONS = {"gelu": "Gelu", "gelu_pytorch_tanh": "FastGelu", "gelu_new": "FastGelu"}


class Sizes(BaseModel):
    """The fields have their names in config.json."""

    hidden_size: int = 768
    num_hidden_layers: int = 12
    num_attention_heads: int = 12
    layer_norm_eps: float = 1e-6
    hidden_act: str = "gelu_pytorch_tanh"
    image_size: int = 224
    patch_size: int = 16
    num_register_tokens: int = 0
    use_swiglu_ffn: bool = False
    max_position_embeddings: int = 64
    any_grid: bool = False  # its positions are resized to fit the image

    @classmethod
    def of(cls, config: dict[str, Any], tower: str = "vision") -> Self:
        """Read those of the "vision" or the "text" tower."""
        kind, usual = config["model_type"], dict[str, Any]()
        if kind.startswith("dinov2"):
            usual = {"hidden_act": "gelu", "patch_size": 14, "num_register_tokens": 4 * ("registers" in kind)}
        sizes = cls(
            **usual | config.get(f"{tower}_config", config), any_grid=kind.startswith(("dinov2", "siglip2"))
        )
        if sizes.hidden_act not in ACTIVATIONS:
            raise TagloomError(
                f"The activation {sizes.hidden_act!r} is not built in. Export the model to ONNX."
            )
        return sizes
