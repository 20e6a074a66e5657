"""One loss a file. The file's name is the loss's name in flags and URLs."""

from goviz.losses._base import LinearHead, Loss
from goviz.losses._capping import cap_gradient
from goviz.losses.go import GOLoss

__all__ = ["GOLoss", "LinearHead", "Loss", "cap_gradient"]
