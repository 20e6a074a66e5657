"""From a folder of photos to a chosen loss."""

import streamlit as st

from goviz.hosts.streamlit import contest, galleries, job, own_images, ranking, visit
from goviz.photos.rankings import stored_rankings
from goviz.service import jobs

INTRODUCTION = """
#### Which loss suits your photos?

1. Give a folder or a zip, with one folder for each class or a table of labels.
2. Say what the features are for, and press **Race the losses**.
3. A pretrained network reads each photo once. Every loss then trains a small head on it, and they are ranked.

You can then find the wrong labels, and take the winner away as a model. The photos stay on this machine.
"""

stay = visit.current()
side, main = st.columns([27, 73], gap="medium")
with side, st.container(border=True, gap="xsmall"):
    aim, dataset = contest.form()

with main, st.container(gap="xsmall"):
    job.show(running := jobs.named(contest.JOB))
    rankings = {
        each.id: each for each in stored_rankings() if not dataset or (each.images, each.aim) == (dataset.key, aim)
    }
    stay.keep_in_address("ranking")
    if rankings and not (running and running.is_active):
        ids, given = list(rankings), stay.given("ranking")
        stay.kept.setdefault("newest", ids[0])  # once there is a newer one, it comes before the address's
        start = ids.index(given) if given in ids and stay.kept["newest"] == ids[0] else 0
        chosen = st.selectbox("Ranking", ids, start, lambda id: rankings[id].title, label_visibility="collapsed")
        stay.keep_in_address("ranking", chosen)
        ranking.show(rankings[chosen])
    elif not dataset:
        st.markdown(INTRODUCTION)
    if dataset:
        st.markdown("**What was found**")
        own_images.list_findings(dataset.findings)
        if (name := f"samples {dataset.key}") not in stay.kept:
            stay.kept[name] = galleries.samples_of(dataset)
        galleries.show(stay.kept[name])
