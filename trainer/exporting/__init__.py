"""A model as an ONNX graph, in a folder that `maskmill.ner.export` runs."""
