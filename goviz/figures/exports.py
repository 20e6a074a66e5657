"""Write a run, or a comparison of several, in the format that a file's ending asks for."""

from collections.abc import Callable, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from goviz import GovizError
from goviz.config.choices import choose
from goviz.figures import data_files
from goviz.figures.asking import comparable, figure_for
from goviz.geometry.side_process import SLOW, call
from goviz.runs import Run
from goviz.runs.files import write_bytes
from goviz.runs.weights import last_checkpoint

FORMATS = {
    ".png": "PNG picture",
    ".svg": "SVG picture",
    ".pdf": "PDF picture",
    ".gif": "GIF of the training",
    ".html": "HTML page that works offline",
    ".csv": "CSV of the features",
    ".npz": "NumPy arrays",
    ".tsv": "TSV pair for TensorBoard's projector",
    ".onnx": "ONNX model",
}
STILLS = (".png", ".svg", ".pdf")

Caller = Callable[..., Any]  # of a function that needs torch, by its name


def export(runs: Sequence[Run], out: Path, **looks: Any) -> list[Path]:
    """The `looks` are those of `goviz.figure`."""
    ending = choose("The export's ending", out.suffix, FORMATS)
    if looks and ending not in STILLS:
        raise GovizError(f"{next(iter(looks))} is for a picture: {', '.join(STILLS)}.")
    if not out.parent.is_dir():
        raise GovizError(f"There is no folder {out.parent} to export into.")
    written = []
    for suffix, content in _contents(runs, ending, call, **looks).items():
        written.append(out.with_stem(out.stem + suffix))
        try:
            write_bytes(written[-1], content)
        except PermissionError as error:
            raise GovizError(f"Cannot write {written[-1]}: {error.strerror}. Is it open elsewhere?") from error
    return written


def export_bytes(runs: Sequence[Run], ending: str) -> bytes:
    """For one download: a format of several files is zipped."""
    contents = _contents(runs, ending, SLOW.call)
    if len(contents) == 1:
        return contents[""]
    with ZipFile(archive := BytesIO(), "w", ZIP_DEFLATED) as zipped:
        for suffix, content in contents.items():
            zipped.writestr(f"features{suffix}{ending}", content)
    return archive.getvalue()


def _contents(runs: Sequence[Run], ending: str, calling: Caller, **looks: Any) -> dict[str, bytes]:
    """Each file's bytes, by what is added to its name."""
    if ending == ".onnx":
        if len(runs) > 1:
            raise GovizError(f"An ONNX file holds one run's model, and these are {len(runs)} runs. Export one alone.")
        last_checkpoint(runs[0])
        return {"": calling("goviz.inference.onnx_file:onnx_bytes", runs[0])}
    if ending in STILLS:
        return {"": figure_for(runs, **looks).as_bytes(ending)}
    for run in comparable(runs):
        run.last_epoch_frame()
    if ending == ".tsv":
        return data_files.projector_files(runs)
    if ending in (".npz", ".csv"):
        return {"": data_files.npz(runs) if ending == ".npz" else data_files.csv(runs)}
    if ending == ".html":
        from goviz.figures.offline_page import offline_page

        return {"": offline_page(runs)}
    from goviz.figures.animation import gif  # Matplotlib takes half a second to import

    return {"": gif(runs)}
