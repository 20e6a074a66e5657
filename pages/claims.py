import streamlit as st

from goviz.hosts.streamlit import lesson
from goviz.hosts.streamlit.text import table
from goviz.hosts.streamlit.widgets import stage
from goviz.lessons.catalog import recorded
from goviz.lessons.claims import HOLDS, claims

lesson.heading("claims")
judged = claims()
runs = {
    f"{name}, paper recipe": recorded(loss, recipe="paper") for name, loss in (("Soft-max", "softmax"), ("GO", "go"))
}
runs |= {f"λ = {lam}": recorded(lam=lam) for lam in (0, 1)}
stage(list(runs.values()), "34vh", bare=True, titles=list(runs), regions=False)
table(
    ["The paper says", "We measured", "Verdict"],
    judged,
    [(row, 2) for row, claim in enumerate(judged) if claim.verdict == HOLDS],
)
st.caption(
    "The equations are reconstructed from the paper's prose, and its table values were not available, so a claim may "
    "fail here through our choices. All but the first use our `fast` recipe. ± is the standard deviation over three "
    "seeds, and a verdict needs a t-test at 5%. The first holds if the ratio is within a factor of two."
)
lesson.question("Which of these claims would more seeds settle, and which would they not?")
