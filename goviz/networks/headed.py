"""A pretrained body with a small head."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

HIDDEN_UNITS = 256
DROPOUT = 0.2  # of the body's outputs. It is all the augmentation that a frozen body gets.


class HeadedNetwork(nn.Module):
    """To train on a frozen body's cached outputs, the `body` is an identity."""

    def __init__(self, body: nn.Module, body_width: int, feature_dim: int) -> None:
        super().__init__()
        self.body = body
        self.hidden = nn.Sequential(
            nn.LayerNorm(body_width, elementwise_affine=False),  # so that one learning rate suits any body's scale
            nn.Dropout(DROPOUT),
            nn.Linear(body_width, HIDDEN_UNITS),
            nn.GELU(),
        )
        self.project = nn.Linear(HIDDEN_UNITS, feature_dim)

    def train(self, mode: bool = True) -> Self:
        """The body's batch norms keep their pretrained statistics. With a small batch's, it does worse than frozen."""
        super().train(mode)
        self.body.eval()
        return self

    def forward(self, images: Tensor, bf16: bool = False) -> Tensor:
        return self.project(self.hidden(outputs_of(self.body, images, bf16)))


def outputs_of(body: nn.Module, images: Tensor, bf16: bool = False) -> Tensor:
    """(N, width) float32."""
    if bf16:
        with torch.autocast(images.device.type, torch.bfloat16, cache_enabled=False):
            return body(images).float()
    with _exact_and_quick(images.device):
        return body(images)


def _exact_and_quick(device: torch.device) -> AbstractContextManager[object]:
    if torch.is_grad_enabled() or torch.compiler.is_exporting():
        return nullcontext()
    if device.type == "cuda":  # by default its convolutions round to 10 bits, and the saved model would then differ
        return torch.backends.cudnn.flags(enabled=True, allow_tf32=False)
    return LinearAsConvolution() if device.type == "cpu" and torch.backends.mkldnn.is_available() else nullcontext()


class LinearAsConvolution(TorchFunctionMode):
    """torch gives a float32 linear layer to MKL, and a convolution to oneDNN, which is twice as fast on AMD's CPUs."""

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, arguments: Any = (), named: Any = None
    ) -> Any:
        if function is not F.linear or len(arguments) < 2:
            return function(*arguments, **named or {})
        inputs, weight, *bias = arguments
        pixels = inputs.reshape(1, -1, 1, inputs.shape[-1]).permute(0, 3, 1, 2)  # one column, channels-last
        outputs = F.conv2d(pixels, weight[..., None, None], *bias, **named or {})
        return outputs.permute(0, 2, 3, 1).reshape(*inputs.shape[:-1], len(weight))
