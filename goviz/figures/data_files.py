"""The last finished epoch's test split as arrays and tables, in the data set's order."""

from collections.abc import Iterable, Sequence
from csv import writer
from io import BytesIO, StringIO
from typing import Any

import numpy as np

from goviz.runs import Run


def npz(runs: Sequence[Run]) -> bytes:
    arrays: dict[str, Any] = {"class_names": runs[0].status().class_names}
    for place, run in enumerate(runs):
        test, suffix = run.last_epoch_frame().test, f"_{place}" if len(runs) > 1 else ""
        arrays |= {f"features{suffix}": test.features, f"predictions{suffix}": test.predictions.astype(np.int64)}
        arrays["labels"] = test.labels.astype(np.int64)
    np.savez_compressed(file := BytesIO(), **arrays, **({"runs": [run.id for run in runs]} if len(runs) > 1 else {}))  # type: ignore[arg-type]
    return file.getvalue()


def csv(runs: Sequence[Run]) -> bytes:
    width = max(run.first_settings["feature_dim"] for run in runs)
    rows: list[list[Any]] = [["run", "id", "label", "prediction", "label_name", "prediction_name"]]
    rows[0] += [f"feature_{k}" for k in range(width)]
    for run in runs:
        test, names = run.last_epoch_frame().test, list(map(as_text, run.status().class_names))
        run_id, blanks = as_text(run.id), [""] * (width - test.features.shape[1])
        for number, label, guess, feature in zip(test.ids, test.labels, test.predictions, test.features, strict=True):
            rows.append([run_id, number, label, guess, names[label], names[guess], *feature, *blanks])
    return csv_bytes(rows)


def projector_files(runs: Sequence[Run]) -> dict[str, bytes]:
    """Vectors with no header, and metadata with one. The projector splits at tabs and knows no quoting."""
    files: dict[str, bytes] = {}
    for place, run in enumerate(runs):
        test, suffix = run.last_epoch_frame().test, f"_{place}" if len(runs) > 1 else ""
        names = [as_text(" ".join(name.split())) for name in run.status().class_names]
        lines = [
            f"{names[label]}\t{names[guess]}\n" for label, guess in zip(test.labels, test.predictions, strict=True)
        ]
        np.savetxt(vectors := BytesIO(), test.features, "%.9g", "\t")
        files |= {suffix: vectors.getvalue(), f"{suffix}_metadata": "".join(["label\tprediction\n", *lines]).encode()}
    return files


def csv_bytes(rows: Iterable[Iterable[Any]]) -> bytes:
    writer(text := StringIO()).writerows(rows)
    return text.getvalue().encode()


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that begins like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
