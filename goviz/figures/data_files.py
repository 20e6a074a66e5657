"""The last finished epoch's test split as arrays and tables, in the data set's order."""

import json
from collections.abc import Iterable, Sequence
from csv import writer
from io import BytesIO, StringIO
from typing import Any

import numpy as np

from goviz.geometry.naming import titles_of, varied_settings
from goviz.phrases import encodable
from goviz.runs import Run
from goviz.runs.frames import Points


def npz(runs: Sequence[Run]) -> bytes:
    arrays: dict[str, Any] = {"class_names": runs[0].status().class_names, "names": titles_of(runs)}
    arrays["runs"] = [run.id for run in runs]
    arrays["settings"] = [json.dumps(settings) for settings in _varied_values(runs)]
    for place, run in enumerate(runs):
        test, suffix = run.last_epoch_frame().test, f"_{place}" if len(runs) > 1 else ""
        arrays |= {f"features{suffix}": test.features, f"predictions{suffix}": test.predictions.astype(np.int64)}
        if not place:
            arrays |= {"ids": test.ids, "labels": test.labels.astype(np.int64), "files": _files(run, test)}
    np.savez_compressed(file := BytesIO(), **arrays)
    return file.getvalue()


def csv(runs: Sequence[Run]) -> bytes:
    width, varied = max(run.first_config.feature_dim for run in runs), _varied_values(runs)
    header = ["run", "id", "label", "prediction", "label_name", "prediction_name"]
    header += [*(f"feature_{k}" for k in range(width)), "file", "name", *map(as_text, varied[0])]
    rows: list[list[Any]] = [header]
    for run, title, settings in zip(runs, titles_of(runs), varied, strict=True):
        test, names = run.last_epoch_frame().test, list(map(as_text, run.status().class_names))
        run_id, blanks = as_text(run.id), [""] * (width - test.features.shape[1])
        about = as_cells([title, *settings.values()])
        images = zip(test.ids, test.labels, test.predictions, test.features, _files(run, test), strict=True)
        for number, label, guess, feature, file in images:
            classes = [label, guess, names[label], names[guess]]
            rows.append([run_id, number, *classes, *feature, *blanks, as_text(file), *about])
    return csv_bytes(rows)


def projector_files(runs: Sequence[Run]) -> dict[str, bytes]:
    """Vectors with no header, and metadata with one. The projector splits at tabs and knows no quoting."""

    def line(cells: Iterable[object]) -> str:
        return "\t".join(as_text(" ".join(str(cell).split())) for cell in cells) + "\n"

    files: dict[str, bytes] = {}
    for place, (run, title, settings) in enumerate(zip(runs, titles_of(runs), _varied_values(runs), strict=True)):
        test, suffix = run.last_epoch_frame().test, f"_{place}" if len(runs) > 1 else ""
        names, about = run.status().class_names, [title, *("" if each is None else each for each in settings.values())]
        lines = [line(["label", "prediction", "file", "name", *settings])]
        for label, guess, file in zip(test.labels, test.predictions, _files(run, test), strict=True):
            lines.append(line([names[label], names[guess], file, *about]))
        np.savetxt(vectors := BytesIO(), test.features, "%.9g", "\t")
        files |= {suffix: vectors.getvalue(), f"{suffix}_metadata": "".join(lines).encode()}
    return files


def _varied_values(runs: Sequence[Run]) -> list[dict[str, Any]]:
    """For each run, the settings that differ among them. One that its loss does not have is None."""
    configs = [run.config() for run in runs]
    names = [name for name in varied_settings(configs) if name != "dataset"]  # the images are the same
    return [{name: config.values().get(name) for name in names} for config in configs]


def _files(run: Run, test: Points) -> list[str]:
    """Blank where the images did not come from files."""
    names = run.file_names("test")
    return [encodable(names[row]) if names else "" for row in test.ids]


def csv_bytes(rows: Iterable[Iterable[Any]]) -> bytes:
    """Excel reads a file as UTF-8 only if it begins with the byte order mark, which plain ASCII can do without."""
    writer(text := StringIO()).writerows(rows)
    return text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig")


def as_cells(row: Iterable[Any]) -> list[Any]:
    """Its text stays text, and its numbers numbers."""
    return [as_text(cell) if isinstance(cell, str) else cell for cell in row]


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that begins like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
