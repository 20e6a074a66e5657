"""A run's model as an ONNX file."""

import json
import logging
import warnings
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor, nn

from goviz import GovizError
from goviz.datasets.decoding import Framing
from goviz.inference.model import Model, open_model
from goviz.runs import Run
from goviz.runs.weights import latest_weights

LARGEST_BYTES = 2_000_000_000  # of a Protocol Buffers message
PLAIN_FRAMING = Framing(1, "center", "bicubic")  # of a network that is not pretrained


class WithLogits(nn.Module):
    """A user's own loss is code, and is left out."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model

    def forward(self, images: Tensor) -> tuple[Tensor | None, ...]:
        features = self.model(images)
        return (features, self.model.loss.class_logits(features)) if self.model.loss else (features,)


def onnx_bytes(run: Run) -> bytes:
    if not find_spec("onnxscript"):
        raise GovizError('An .onnx export needs the ONNX extra: pip install ".[onnx]" in the checkout.')
    model = open_model(latest_weights(run))
    if sum(tensor.nbytes for tensor in model.state_dict().values()) > LARGEST_BYTES:
        raise GovizError(f"One ONNX file holds {LARGEST_BYTES / 1e9:g} GB, and this network is larger. Use goviz.load.")
    height, width, channels = model.preprocessing.shape
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):  # torch's, about its own calls
            program = torch.onnx.export(
                WithLogits(model).eval(),
                (torch.zeros(2, channels, height, width),),
                input_names=["images"],
                output_names=["features", "logits"] if model.loss else ["features"],
                dynamic_shapes=({0: "batch"},),
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise GovizError(f"torch cannot write {run.first_config.network} as ONNX: {cause}") from error
    assert program
    graph = program.model.graph
    parts: list[Any] = [graph, *graph.all_nodes(), *graph.inputs, *graph.outputs, *graph.initializers.values()]
    for part in parts:
        part.metadata_props.clear()  # stack traces, with this machine's paths
    preprocessing = {"size": height, "channels": channels, **(model.preprocessing.framing or PLAIN_FRAMING)._asdict()}
    program.model.metadata_props.update(
        class_names=json.dumps(model.class_names), preprocessing=json.dumps(preprocessing)
    )
    return program.model_proto.SerializeToString()
