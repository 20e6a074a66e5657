"""A run's likely wrong labels, and the near-duplicates across its split."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from goviz.figures.data_files import as_cells, csv_bytes
from goviz.hosts.streamlit import galleries, job, stored_runs, visit
from goviz.photos.suspects import FOLDS, duplicate_rows, judge_of, stored_findings, suspect_rows
from goviz.runs import Run
from goviz.runs.store import find_run
from goviz.service import jobs

AT_A_TIME = 48


def gallery(run: Run, listed: list[Any], show: Callable[..., None], rows_of: Callable[..., Any], file: str) -> None:
    if not listed:
        st.markdown("None were found.")
        return
    rows, kept = rows_of(run, listed), visit.current().kept
    cells = [as_cells(row.values()) for row in rows]
    st.download_button("Download as CSV", csv_bytes([rows[0], *cells]), file, key=file, on_click="ignore")
    show(run, listed[: (count := kept.get(file, AT_A_TIME))])
    if count < len(listed):
        st.button("Show more", f"more {file}", on_click=kept.update, args=({file: count + AT_A_TIME},))


stay, labels = visit.current(), stored_runs.labels()
if (given := stay.given("run")) and given not in labels:
    st.warning("The run in the address is not here. It may have been deleted.")
ids = list(labels)
run = find_run(st.selectbox("Run", ids, ids.index(given) if given in ids else 0, labels.__getitem__, "run"))
stay.keep_in_address("run", run.id)

if not (findings := stored_findings(run)):
    judge, name = judge_of(run), f"suspects {run.id}"
    cost = (
        "That takes seconds" if judge.is_pretrained else f"That takes about {FOLDS - 1} times as long as a default run"
    )
    st.markdown(
        "A network learns its training images' labels by heart, even the wrong ones. So goviz trains "
        f"{FOLDS} more like this run's, and each judges the images that it has not seen. {cost}."
    )
    is_active = bool((judging := jobs.named(name)) and judging.is_active)
    is_quick = run.first_config.is_frozen and not judging
    if is_quick or (not is_active and st.button("Judge the labels", type="primary")):
        jobs.start(name, "goviz.photos.judging:find_suspects", run)
        st.rerun()
    job.show(judging)
else:
    doubted = findings.doubted
    of_labels, of_copies = st.tabs(
        [f"Suspect labels ({len(doubted):,})", f"Near-duplicates ({len(findings.duplicates):,})"]
    )
    with of_labels:
        st.caption(
            f"Of {len(findings.suspects):,} images, these look more like another class to a network that has not seen "
            "them, the surest first. Further down, most are only hard. "
            "Move or relabel the wrong ones, then train or race again: this list is of the labels that the run had."
        )
        gallery(run, doubted, galleries.suspects, suspect_rows, "suspects.csv")
    with of_copies:
        st.caption("Test images that nearly repeat a training image, the likest first. They flatter every measure.")
        gallery(run, findings.duplicates, galleries.duplicates, duplicate_rows, "near-duplicates.csv")
