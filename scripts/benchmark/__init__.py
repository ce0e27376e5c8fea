"""Compares sennet with onnxruntime and OpenVINO. Run it with scripts/bench."""
