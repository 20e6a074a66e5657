"""Networks from images to features."""

from goviz.networks.network import Network

__all__ = ["Network"]
