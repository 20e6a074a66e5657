"""Forces as a frame stores them."""

import numpy as np

from goviz.geometry.decomposition import split_along_radius, turning_away

LARGEST_FORCE = float(np.finfo(np.float16).max)


def stored_forces(
    forces: np.ndarray, features: np.ndarray, labels: np.ndarray, directions: np.ndarray | None
) -> dict[str, np.ndarray]:
    """Fields of `Points`, from (terms, N, D) forces. Above two dimensions, `directions` are the classes'."""
    fields, dimensions = {"forces": split_along_radius(forces, features)}, features.shape[1]
    if dimensions > 2 and directions is not None:
        fields["turning"] = turning_away(forces, features, labels, directions)
    if dimensions > 2 and len(forces) > 1:
        fields["total"] = split_along_radius(forces.sum(0), features)
    if dimensions == 3:
        fields["vectors"] = forces
    return {name: array.clip(-LARGEST_FORCE, LARGEST_FORCE).astype(np.float16) for name, array in fields.items()}
