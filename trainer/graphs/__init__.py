"""Models as ONNX graphs, built one operator at a time. Importing this doesn't need the onnx package."""
