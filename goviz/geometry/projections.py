"""Features above two dimensions, flattened by PCA or UMAP.

Each projection is cached in its run's folder, and turned to match the cached one nearest in step, so that the picture
does not flip or spin between epochs.
"""

import threading
import warnings
from concurrent.futures import Future
from contextlib import suppress
from io import BytesIO
from pathlib import Path

import numpy as np

from goviz import GovizError
from goviz.geometry.neighbours import nearest
from goviz.geometry.side_process import SLOW
from goviz.runs import Run
from goviz.runs.files import read_bytes, reading, replacing
from goviz.runs.frames import Frame
from goviz.runs.run import step_of_projection

_umap_lock = threading.Lock()
_umap_jobs: dict[Path, Future[np.ndarray]] = {}  # the latest, and any whose result could not be cached


def projection(run: Run, frame: Frame, method: str) -> np.ndarray | None:
    """(N, 2): the test points, then the training ones. None while a UMAP is being computed: ask again."""
    if (path := _cache_path(run, frame, method)).exists():
        return _read(path)[1]
    return _umap_if_ready(run, frame) if method == "umap" else project(run, frame, method)


def placed_among(features: np.ndarray, frame: Frame, xy: np.ndarray, method: str) -> np.ndarray:
    """Where further features fall in a frame's projection.

    PCA is linear, so that is exact. UMAP only knows who is near whom, so each goes to its nearest training point.
    """
    if method == "umap":
        return xy[len(frame.test.ids) + nearest(features, frame.train.features)[1][:, 0]]
    projected = np.concatenate([frame.test.features, frame.train.features])
    middle = projected.mean(0)
    components = np.linalg.pinv(xy) @ (projected - middle)  # (2, D)
    return (features - middle) @ components.T


def project(run: Run, frame: Frame, method: str) -> np.ndarray:
    from sklearn.decomposition import PCA  # slow to import, and 2-D runs never come here

    features = np.concatenate([frame.test.features, frame.train.features])
    ids = np.concatenate([frame.test.ids, -1 - frame.train.ids])
    cached = list((run.path / "projections").glob(f"{method}-*.npz"))
    closest = min(cached, key=lambda path: abs(step_of_projection(path) - frame.step), default=None)
    known_ids, known = _read(closest) if closest else (ids[:0], np.zeros((0, 2)))
    _, rows, known_rows = np.intersect1d(ids, known_ids, return_indices=True)
    xy = (
        PCA(2, random_state=0).fit_transform(features)
        if method == "pca"
        else umap_of(features, rows, known[known_rows])
    )
    xy = xy - xy.mean(0)
    if len(rows):  # the rotation or reflection that fits best
        left, _, right = np.linalg.svd(xy[rows].T @ known[known_rows])
        xy = xy @ left @ right
    if run.frame_path(frame.step).exists():  # a live frame is never asked for again
        with suppress(OSError):  # a full or read-only disk must not hide the picture
            (path := _cache_path(run, frame, method)).parent.mkdir(exist_ok=True)
            with replacing(path) as scratch, scratch.open("wb") as file:
                np.savez(file, ids=ids, xy=xy.astype(np.float32))
    return xy


def umap_of(features: np.ndarray, rows: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Points start where they were last. No rotation could undo clusters that had swapped places."""
    from sklearn.neighbors import KNeighborsRegressor, NearestNeighbors
    from umap import UMAP

    start = KNeighborsRegressor(1).fit(features[rows], known).predict(features) if len(rows) else "pca"
    count = min(15, len(features) - 1)
    # Exact neighbours take less time at these sizes than compiling UMAP's approximate search does.
    distances, neighbours = NearestNeighbors(n_neighbors=count).fit(features).kneighbors(features)
    mapper = UMAP(
        count,
        init=start,
        n_epochs=150,
        random_state=0,
        n_jobs=1,
        compatibility_layout=True,
        force_approximation_algorithm=True,
    )
    mapper.set_params(precomputed_knn=(neighbours, distances.astype(np.float32)), learning_rate=0.3 if len(rows) else 1)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # that it cannot place further points
        return mapper.fit_transform(features)


def _umap_if_ready(run: Run, frame: Frame) -> np.ndarray | None:
    """One at a time, so that scrubbing queues nothing up, and in another process, so that the page stays quick."""
    path = _cache_path(run, frame, "umap")
    with _umap_lock:
        if path not in _umap_jobs and all(job.done() for job in _umap_jobs.values()):
            for cached in list(filter(Path.exists, _umap_jobs)):
                del _umap_jobs[cached]
            _umap_jobs[path] = SLOW.submit(project, run, frame, "umap")
        if not ((job := _umap_jobs.get(path)) and job.done()):
            return None
        if job.exception():
            raise GovizError(f"UMAP failed: {_umap_jobs.pop(path).exception()}")
        return job.result()


def _cache_path(run: Run, frame: Frame, method: str) -> Path:
    # A run that resumes from an earlier checkpoint may write another frame for the same step.
    fingerprint = frame.test.features[0, :2].tobytes().hex()
    return (
        run.path
        / "projections"
        / f"{method}-{frame.step}-{len(frame.test.ids)}-{len(frame.train.ids)}-{fingerprint}.npz"
    )


def _read(path: Path) -> tuple[np.ndarray, np.ndarray]:
    with reading(path), np.load(BytesIO(read_bytes(path))) as stored:
        return stored["ids"], stored["xy"]
