"""A probe in the coordinates of one view."""

import numpy as np

from goviz.datasets.alterations import Probed
from goviz.figures.arrows import probe_arrows
from goviz.figures.focus import reading_of
from goviz.figures.layouts import layout_of
from goviz.figures.threshold import gate_of, probability_text
from goviz.figures.thumbnails import png
from goviz.geometry.neighbours import voted
from goviz.geometry.rejection import scores_of
from goviz.protocol.calls import Landing
from goviz.protocol.scenes import View
from goviz.runs import Run
from goviz.runs.frames import Frame, UnlabelledPoints

WITHOUT_THE_LOSS = "by its neighbours' vote, since the page never runs your loss's file"


def landing_of(run: Run, frame: Frame, view: View, probed: Probed, amount: str) -> Landing:
    names, layout = run.stored_status().class_names, layout_of(run, frame, view)
    point: UnlabelledPoints
    if probed.point:
        point, label = probed.point, probed.point.labels[0]
        remarks = [] if point.confidence is None else [f"p = {probability_text(point.confidence[0])}"]
    else:
        feature = probed.path[[probed.place]]
        point = UnlabelledPoints(np.zeros(1), feature, voted(feature, frame.train.features, frame.train.labels))
        label, remarks = point.predictions[0], [WITHOUT_THE_LOSS]
    if (gate := gate_of(frame, view)) and (scores := scores_of(point, frame, gate.score)) is not None:
        remarks.append("accepted" if scores[0] >= gate.least else "rejected")

    path = layout.place(probed.path, np.full(len(probed.path), label))
    x, y = path[probed.place]
    return Landing(
        png=png(probed.image),
        axis=layout.axes.titles[0],
        at=(float(x), float(y)),
        path=path.astype(np.float32),
        prediction=names[point.predictions[0]],
        remarks=remarks,
        label=names[label],
        amount=amount,
        arrows=probe_arrows(layout, probed.point, frame.test, view) if layout.pushes and probed.point else None,
        reading=reading_of(run, frame, point, 0, probed.terms),
    )
