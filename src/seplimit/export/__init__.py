"""Export of the classifier as an ONNX file, and its use on new events."""
