"""Images as bytes, without torch: the worker trains on them, and the web process shows them.

MNIST is in the package. `prepare` turns every other data set into a folder of arrays under GOVIZ_HOME/datasets.
"""

from goviz.datasets.cache import open_dataset
from goviz.datasets.dataset import Dataset, Split

__all__ = ["Dataset", "Split", "open_dataset"]
