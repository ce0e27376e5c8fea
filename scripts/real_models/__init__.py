"""Compares sennet with onnxruntime on models as their users export them."""
