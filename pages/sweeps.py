"""The tables of finished and running sweeps."""

import streamlit as st

from goviz.geometry.comparison import are_comparable
from goviz.hosts.streamlit import measures, visit
from goviz.hosts.streamlit.lesson import lesson_pages
from goviz.hosts.streamlit.text import plain, problem
from goviz.service.measuring import fill_in
from goviz.sweeps.results import read_results, stored_sweeps

folders = {folder.name: folder for folder in stored_sweeps()}
if not folders:
    st.subheader("Sweeps", anchor=False)
    st.markdown(
        "A sweep trains a grid of losses, settings and seeds. Start one in a terminal, and its table appears here."
    )
    st.code("goviz sweep table2 --set recipe=fast\ngoviz sweep my-grid.toml", language="bash")
    for page in lesson_pages():
        if page.url_path == "table2":
            st.page_link(page, label="See the first of those, already recorded", icon=":material/arrow_forward:")
    st.stop()

names, given = list(folders), visit.current().given("sweep")
name = st.selectbox("Sweep", names, names.index(given) if given in names else 0, key="sweep", width=320)
visit.current().keep_in_address("sweep", name)
results = read_results(folders[name])
st.subheader(plain(results.title), anchor=False)
if results.overrides:
    st.caption(plain(f"With {results.overrides}"))
done = [run.id for group in results.groups for run in group.runs]
note = (
    f"{len(done)} of {sum(group.seeds for group in results.groups)} cells are finished. ± is the standard deviation "
    "over seeds, and a value is marked only where its row has all its seeds and beats every other outside the noise. "
    f"The CSV and Markdown tables are in {plain(str(folders[name]))}."
)
if not (comparable := are_comparable(results.groups)):
    note = f"**The rows are tested on different images, so none is marked.** {note}"
if fill_in(results.groups):
    st.button("Retrieval is being measured for these older runs. Look again", type="tertiary")
measures.tables(results.groups, note, with_links=True)
st.page_link(
    "pages/compare.py",
    label="Compare them side by side",
    icon=":material/arrow_forward:",
    query_params={"run": done[:80]},
    disabled=not (done and comparable),
)
for failure in results.failures:
    problem(failure)
