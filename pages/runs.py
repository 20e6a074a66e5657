"""List, filter, rename, open, resume, stop, export and delete stored runs."""

from goviz.figures.exports import FORMATS
from goviz.hosts.streamlit.widgets import widget
from goviz.protocol.widgets import RunsOptions

widget("runs", RunsOptions(FORMATS))
