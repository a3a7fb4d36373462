"""Pretrained networks on onnxruntime."""
