"""List, filter, rename, open, resume, export and delete stored runs."""

from functools import partial

import streamlit as st

from goviz.datasets.cleaning import cached_bytes
from goviz.paths import home
from goviz.phrases import counted
from goviz.runs import Run, State
from goviz.runs.permissions import Action, allows
from goviz.runs.store import delete_run, rename_run
from goviz.ui import actions
from goviz.ui.binding import bound
from goviz.ui.listing import describe_all
from goviz.ui.pool import POOL
from goviz.ui.text import plain, problems_shown


@st.dialog("Delete for good?")
def confirm_deletion(doomed: list[Run]) -> None:
    st.text("\n".join(f"{rows[run]['Name']} ({run.id})" for run in doomed))
    if st.button(f"Delete {len(doomed)} run{'s' * (len(doomed) > 1)}", type="primary"):
        with problems_shown():
            for run in doomed:
                delete_run(run)
            st.rerun()


rows = describe_all()
with st.container(horizontal=True, vertical_alignment="center"):
    words = st.text_input(
        "Filter",
        key="filter",
        bind="query-params",
        placeholder="Filter by name, loss, data set or state",
        label_visibility="collapsed",
        width=420,
    )
    of_runs, of_images = sum(row["MB"] for row in rows.values()), cached_bytes() / 1e6
    st.caption(
        plain(f"{of_runs + of_images:,.1f} MB in {home()}: {of_runs:,.1f} for {counted(len(rows), 'run')}")
        + (
            f", and {of_images:,.1f} for cached images. `goviz clean` removes those that no run uses."
            if of_images
            else ""
        )
    )
listed = [
    run
    for run, row in rows.items()
    if all(word in " ".join(map(str, row.values())).lower() for word in words.lower().split())
]
if not listed:
    st.info("No run matches the filter." if rows else "You have no runs yet. Each run that you train is kept here.")
    st.page_link("pages/live.py", label="Train one on the Live page", icon=":material/arrow_forward:")
    st.stop()

buttons = st.container(horizontal=True, vertical_alignment="center", gap="xsmall")
selection = st.dataframe(
    [rows[run] for run in listed],
    height=min(560, 38 + 35 * len(listed)),
    column_config={
        "Accuracy": st.column_config.NumberColumn(format="percent"),
        "Balanced": st.column_config.NumberColumn(format="percent", help="The mean of the classes' recalls"),
        "MB": st.column_config.NumberColumn(format="%.1f"),
    },
    placeholder="–",
    on_select="rerun",
    key=f"runs-{hash(tuple(listed))}",  # a selection is of row numbers, so it must not outlive the list
)
chosen = [listed[row] for row in selection["selection"]["rows"]]
readable = [run for run in chosen if rows[run]["State"] is not State.UNREADABLE]
resumable = [run for run in readable if not rows[run]["State"].active and allows(run, Action.RESUME)]

with buttons:
    if st.button("Compare" if len(readable) > 1 else "Open", type="primary", disabled=not readable):
        page = "pages/compare.py" if len(readable) > 1 else "pages/live.py"
        st.switch_page(page, query_params={"run": [run.id for run in readable]})
    actions.button("Resume", partial(POOL.command, resumable, Action.RESUME), disabled=not resumable)
    with st.popover("Rename", disabled=len(readable) != 1):
        for run in readable[:1]:
            st.text_input("Name", **bound(f"name-{run.id}", run.name, partial(rename_run, run)))
    actions.export_menu(readable)
    if st.button("Delete", disabled=not chosen):
        confirm_deletion(chosen)
    if not chosen:
        st.caption("Tick runs at the left of the table.")

if len(readable) == 1:
    actions.troubles(readable)
if len(readable) == 1 and allows(readable[0], Action.REPLAY):
    st.caption(f"To train it again with the same tuning at the same steps: `goviz replay {readable[0].id}`")
