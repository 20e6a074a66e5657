"""List, filter, rename, open, resume, export and delete stored runs."""

from functools import partial

import streamlit as st

from goviz.paths import home
from goviz.runs import ACTIVE, Run
from goviz.ui import actions, inputs
from goviz.ui.listing import describe_all
from goviz.ui.pool import POOL
from goviz.ui.text import plain, problems_shown


@st.dialog("Delete for good?")
def confirm_deletion(doomed: list[Run]) -> None:
    st.text("\n".join(f"{rows[run]['Name']} ({run.id})" for run in doomed))
    if st.button(f"Delete {len(doomed)} run{'s' * (len(doomed) > 1)}", type="primary"):
        with problems_shown():
            for run in doomed:
                run.delete()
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
    st.caption(plain(f"{len(rows)} runs take {sum(row['MB'] for row in rows.values()):,.1f} MB in {home()}"))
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
        "MB": st.column_config.NumberColumn(format="%.1f"),
    },
    placeholder="–",
    on_select="rerun",
    key=f"runs-{hash(tuple(listed))}",  # a selection is of row numbers, so it must not outlive the list
)
chosen = [listed[row] for row in selection["selection"]["rows"]]
readable = [run for run in chosen if rows[run]["State"] != "unreadable"]
resumable = [run for run in readable if rows[run]["State"] not in (*ACTIVE, "finished")]

with buttons:
    if st.button("Compare" if len(readable) > 1 else "Open", type="primary", disabled=not readable):
        page = "pages/compare.py" if len(readable) > 1 else "pages/live.py"
        st.switch_page(page, query_params={"run": [run.id for run in readable]})
    actions.button("Resume", partial(POOL.command, resumable, "resume"), disabled=not resumable)
    with st.popover("Rename", disabled=len(readable) != 1):
        for run in readable[:1]:
            st.text_input("Name", **inputs.bound(f"name-{run.id}", run.name, run.rename))
    actions.export_menu(readable)
    if st.button("Delete", disabled=not chosen):
        confirm_deletion(chosen)
    if not chosen:
        st.caption("Tick runs at the left of the table.")

if len(readable) == 1:
    actions.troubles(readable)
    st.caption(f"To train it again with the same tuning at the same steps: `goviz replay {readable[0].id}`")
