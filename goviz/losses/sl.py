from torch import Tensor

from goviz.losses._base import LinearHead

REVERSE_SCALE = 4  # A, which stands in for −log 0. It only ever multiplies b, so it is no setting of its own.


class SLLoss(LinearHead):
    """Symmetric learning adds a reverse cross-entropy, which is bounded. A wrongly labelled image can therefore pull
    only so hard, and is left among the class that it looks like."""

    title = "SL"
    formula = r"L &= <a>\,\mathrm{CE}(w_k\cdot x,\ y) \\ &+ <b>\cdot 4\,(1-p_y)"
    citation = "Wang, Ma, Chen, Luo, Yi and Bailey, ICCV 2019."
    knobs = {
        "a": {"label": "a", "stops": (0, 0.01, 0.03, 0.1, 0.3, 1, 3), "help": "The cross-entropy's weight."},
        "b": {"label": "b", "stops": (0, 0.1, 0.3, 0.5, 1, 2, 3), "help": "The reverse term's weight."},
    }

    def __init__(self, num_classes: int, feature_dim: int, a: float = 0.01, b: float = 1) -> None:
        super().__init__(num_classes, feature_dim)
        self.a, self.b = a, b

    def terms(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        surprise = self.cross_entropy(features, labels, reduction="none")  # −log p_y
        reverse = REVERSE_SCALE * (1 - (-surprise).exp())
        return {"cross-entropy": self.a * surprise.mean(), "reverse": self.b * reverse.mean()}
