"""Transformers in integers for x86 CPUs that have AVX2 and no VNNI, where onnxruntime is hardly faster than float32."""
