"""Rules that choose GO's α and λ as it trains. They are ours: the paper leaves that to future work.

Each takes a batch's measures, and gives the next value. They read nothing back from the device.
"""

import math

from torch import Tensor

TARGET_LOG_ODDS = 2  # of the median sample's own class. AdaCos's 0 leaves classes in the plane too blurred.
ALPHA_RANGE, ALPHA_RATE = (1, 20), 0.1
RADIAL_SHARE = 0.1  # of the mean tangential force
LONGEST_FORCE = 2.5  # a longer one counts as this, as under the gradient cap
LAMBDA_RANGE, LAMBDA_RATE = (0.001, 2), 0.05


def next_alpha(alpha: Tensor, cosines: Tensor, labels: Tensor) -> Tensor:
    """AdaCos's step (Zhang et al., CVPR 2019) from the cosines (N, K), with medians, and with higher odds."""
    own = cosines.gather(1, labels[:, None])[:, 0]
    rivals = (alpha * cosines).scatter(1, labels[:, None], -math.inf).logsumexp(1)
    wanted = (rivals.median() + TARGET_LOG_ODDS) / own.median().clamp(min=math.cos(math.pi / 4))
    return alpha.lerp(wanted.clamp(*ALPHA_RANGE), ALPHA_RATE)


def next_lambda(lam: Tensor, tangential: Tensor, radial: Tensor) -> Tensor:
    """Towards a fixed balance of the two forces, from their lengths (N,). The radial ones are at λ = 1."""
    wanted = RADIAL_SHARE * tangential.clamp(max=LONGEST_FORCE).mean() / (radial.mean() + 1e-12)
    return lam * (wanted.clamp(*LAMBDA_RANGE) / lam) ** LAMBDA_RATE
