"""A whole model as one ONNX graph. It needs the extra ``onnx``."""
