"""A stored run's pretrained body, from the run's own folder."""

from torch import Tensor, nn

from goviz import GovizError
from goviz.datasets.digests import digest_of
from goviz.networks.timm_models import body_of
from goviz.runs import Run

MOST_SHARED = 3
MOST_REMEMBERED = 8192  # batches

_shared: dict[tuple[str, str, int], tuple[nn.Module, int]] = {}


class Remembering(nn.Module):
    """A frozen body that sees each batch once, however many heads and epochs are then asked about it."""

    def __init__(self, body: nn.Module) -> None:
        super().__init__()
        self.body = body
        self.known: dict[str, Tensor] = {}

    def forward(self, images: Tensor) -> Tensor:
        if images.requires_grad:
            return self.body(images)
        if (digest := digest_of(images.numpy().tobytes())) not in self.known:
            if len(self.known) >= MOST_REMEMBERED:
                self.known.clear()
            self.known[digest] = self.body(images).clone()
        return self.known[digest]


def own_body(run: Run, size: int) -> tuple[nn.Module, int]:
    """And the width of its outputs."""
    if not run.body_path.is_file():
        raise GovizError(f"{run.body_path} is missing. It has the pretrained weights, so copy the run's whole folder.")
    return body_of(run.first_config.network, run.body_path, size)


def shared_body(run: Run, size: int) -> tuple[nn.Module, int]:
    if (key := (run.first_config.network, run.first_config.weights_digest, size)) not in _shared:
        if len(_shared) >= MOST_SHARED:
            _shared.clear()
        body, width = own_body(run, size)
        _shared[key] = Remembering(body), width
    return _shared[key]
