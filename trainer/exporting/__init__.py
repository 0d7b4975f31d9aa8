"""A model as an ONNX graph, in a folder that `pipeline.tagging.export` runs."""
