"""A job's progress on the page."""

import streamlit as st

from goviz.hosts.streamlit.text import plain, problem
from goviz.service.jobs import Job


def show(job: Job | None) -> None:
    if job and job.is_active:
        _following(job)
    elif job and job.was_stopped:
        st.info(job.problem)
    elif job and job.problem:
        problem(job.problem)


@st.fragment(run_every="0.5s")
def _following(job: Job) -> None:
    if not job.is_active:
        st.rerun()
    text, share = job.progress
    with st.container(horizontal=True, vertical_alignment="center"):
        st.progress(float(share), plain(text))
        st.button("Stop", on_click=job.stop)
