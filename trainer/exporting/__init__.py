"""A model as an ONNX graph, in a folder that `maskmill.tagging.export` runs."""
