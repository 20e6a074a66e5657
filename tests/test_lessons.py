"""The recorded runs, the verdicts that rest on them, and a lesson's Markdown."""

import re
import textwrap

import numpy as np
import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_ind

from goviz import GovizError
from goviz.config import parse_config
from goviz.datasets import open_dataset
from goviz.lessons import catalog
from goviz.lessons.blocks import Layers
from goviz.lessons.catalog import ANIMATED, REPEATED, STILL, recorded
from goviz.lessons.course import read_course
from goviz.lessons.evidence import Claim, claim_that, holm, over_seeds, verdicts
from goviz.lessons.rendering import Host, render
from goviz.paths import RECORDED
from goviz.runs import lineage
from goviz.runs.commands import send
from goviz.runs.files import disk_bytes
from goviz.runs.permissions import Action
from goviz.runs.store import delete_run, find_run, list_runs, rename_run
from goviz.training.checkpoints import open_trainer
from goviz.training.race import Race
from goviz.training.trainer import Trainer
from tests.conftest import HOSTILE, finished, new_run

HOST = Host("/{}".format, {}, with_answers=True)
SEEDED = [f"{loss}-seed{seed}" for loss in catalog.PAPER_LOSSES for seed in (1, 2)]
RELEASED_IDS = [
    *SEEDED,
    *catalog.PAPER_LOSSES,
    *("arcface", "contrastive", "cosface", "gce", "lsoftmax", "triplet", "go-lam0", "go-lam0.01", "go-lam1"),
    *(f"go-alpha{alpha}{lam}" for alpha in (10, 30, 40) for lam in ("", "-lam0.01")),
    *(f"go-paper-epochs2{seed}-grad_cap0-grad_clip0" for seed in ("", "-seed1", "-seed2")),
    *("go-paper", "go-paper-epochs2", "softmax-paper"),
]


def page_of(folder, text, host=HOST):
    (folder / "one.md").write_bytes(text if isinstance(text, bytes) else f"# One\n\n{text}".encode())
    course = read_course(folder)
    options = render(course.lessons[0], course, host)
    return BeautifulSoup(options.html, "html.parser"), options.widgets


def shipped(name):
    course = read_course()
    (lesson,) = (each for each in course.lessons if each.name == name)
    return BeautifulSoup(render(lesson, course, HOST).html, "html.parser")


def test_the_recorded_runs_are_the_catalogues_and_stay_small():
    assert (
        {recorded(**given) for given in ANIMATED + STILL}
        == set(list_runs(RECORDED))
        >= set(map(find_run, RELEASED_IDS))
    )
    assert disk_bytes(RECORDED) <= 35_000_000
    for wanted in ANIMATED + STILL:
        run = recorded(**wanted)
        assert run.first_config == parse_config(wanted) and run.state.ended and not run.changes()
        assert run.status().environment["hardware"] and run.status().environment["versions"]["torch"]
        assert over_seeds(run, "accuracy")[0] == run.status().test_accuracy
    for wanted in REPEATED:
        assert len(set(over_seeds(recorded(**wanted), "radial_spread"))) == 5


@pytest.mark.parametrize("wanted", [{"loss": "go"}, {"loss": "softmax", "recipe": "paper"}])
def test_recorded_accuracy_comes_from_the_stored_weights(wanted):
    run, mnist = recorded(**wanted), open_dataset("mnist", 0)
    trainer = open_trainer(run, mnist, Trainer)
    predictions = trainer.model.loss.predict(trainer.features("test", np.arange(10_000), exact=True)).cpu().numpy()
    assert (predictions == mnist.test.labels).mean() == pytest.approx(run.status().test_accuracy, abs=2e-4)


def test_a_recorded_run_is_read_only_and_can_be_continued():
    run = recorded("go")
    for forbidden in (lambda: delete_run(run), lambda: rename_run(run, "mine"), lambda: send(run, Action.RESUME)):
        with pytest.raises(GovizError, match="read-only"):
            forbidden()
    child, race = lineage.fork(run, run.status().epochs_done, {"lam": 0}), Race()
    send(child, Action.RESUME)
    race.enter(child)
    race.advance()
    race.stopping.set()
    race.advance()
    assert child.status().step == run.status().step + 1 and child.frame().test.accuracy > 0.9


@given(st.lists(st.floats(0, 1), min_size=1, max_size=12))
def test_holms_correction_rejects_what_his_procedure_does(p_values):
    rejected = []
    for rank, place in enumerate(np.argsort(p_values)):
        if p_values[place] * (len(p_values) - rank) >= 0.05:
            break
        rejected.append(place)
    assert set(np.flatnonzero(np.array(holm(p_values)) < 0.05)) == set(rejected)


def test_a_verdict_allows_for_the_other_comparisons():
    noise = np.array([-1, -0.5, 0, 0.5, 1])
    high, near, low = noise + 1.3, noise, noise - 9
    (alone,) = verdicts([Claim(high, [near])])
    assert alone == ("holds", pytest.approx(ttest_ind(high, near, equal_var=False).pvalue))
    among = verdicts([Claim(high, [near]), Claim(high, [low]), Claim(near, [near, low]), Claim(low, [low, high])])
    assert [each.word for each in among] == ["within noise", "holds", "within noise", "does not hold"]


def test_a_verdict_needs_five_seeds_of_a_lecturers_own_run():
    first = finished(new_run(epochs=1))
    with pytest.raises(GovizError, match=f"seeds 0 to 4 of each run, and {first.id} has 1"):
        claim_that("accuracy", recorded("go"), [first])
    others = [finished(new_run(epochs=1, seed=seed)) for seed in range(1, 5)]
    (rival,) = claim_that("accuracy", recorded("go"), [first]).rivals
    assert rival.tolist() == [run.status().test_accuracy for run in (first, *others)]


def test_every_lesson_is_a_question_that_hides_its_result():
    for lesson in read_course().lessons[:-1]:
        page = shipped(lesson.name)
        assert lesson.title.endswith("?") and page.select(".gv-predict") and "{{" not in page.text
        assert all(part.find_parent(hidden=True) for part in page.select("mark, table"))
    assert len(shipped("claims").select("mark")) == len(shipped("claims").select(".gv-predict")) == 5


def test_the_lessons_words_agree_with_the_runs():
    """They state these without a number. A new recording may change them."""

    def means(measure, *runs):
        return np.array([over_seeds(find_run(run), measure).mean() for run in runs])

    first, second, *_ = Layers().widget()
    assert (first.label, second.label) == ("7", "7") and recorded().frame().test.predictions[second.id] == 7
    assert np.allclose(first.at, recorded().frame().test.features[first.id], atol=1e-4)
    assert np.ptp(means("accuracy", *catalog.PAPER_LOSSES)) < 0.005
    assert means("clothes_let_in", *catalog.SHOWCASE).argmax() == catalog.SHOWCASE.index("arcface")
    assert means("radial_spread", "go-lam0", "go-lam0.01", "go", "go-lam1").argmin() == 3
    assert means("accuracy", "go-label_noise0.4") < 0.5 < 0.985 < means("accuracy", "go-label_noise0.4-feature_dim16")
    best = max((recorded(**cell) for cell in catalog.TABLE_2), key=lambda run: run.status().test_accuracy)
    assert best.id == "go-alpha10-lam0.01" and shipped("table2").mark.text != "holds"


def test_the_answer_key_is_computed_and_can_be_left_out(tmp_path):
    key = shipped("homework").select_one(".gv-answer").text
    length, radius, sigma = (float(re.search(rf"{name}\s=\s([\d.]+\d)", key)[1]) for name in ("‖x‖", "‖w‖", "σ"))
    force = float(re.search(r"total: \S+ tangential, (\S+) radial", key)[1])
    assert force == pytest.approx(-0.1 * (length - radius) / sigma**2, rel=0.03)
    for opening, indent in (("Why?\n", ""), ("Why?\n\n", "    "), ("1. Why?\n", "   ")):
        answer = textwrap.indent("```Answer\nSecret {{mean accuracy go}}\n```", indent)
        page, _ = page_of(tmp_path, opening + answer, Host(str, {}, with_answers=False))
        assert "Why?" in page.text and "Secret" not in str(page)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_lesson_as_an_editor_saves_it(tmp_path, encoding):
    text = '# Café (Part 1)\n\n5 ± 1, for $5 or $6\n\n```stage\nruns = ["go"]\n```\n'
    clean = page_of(tmp_path, text.encode())
    assert page_of(tmp_path, text.replace("\n", "\r\n").encode(encoding)) == clean
    assert clean[0].h1.small.text == "Part 1" and "for $5 or $6" in clean[0].text


def test_a_lessons_text_stays_text(tmp_path):
    rename_run(run := finished(new_run(epochs=1)), HOSTILE)
    table = f'```table\nruns = ["{run.id}"]\nmeasures = ["accuracy"]\n```'
    text = f"# {HOSTILE}\n\n{HOSTILE} [a](javascript:alert(1)) $\\text{{<img src=x>}}$\n\n{table}\n```html\n<img>\n```"
    page, _ = page_of(tmp_path, text.encode())
    assert not page.select("img, script, a[href]") and page.td.text.split() == HOSTILE.split()


def test_lessons_stand_in_order_and_link_to_each_other(tmp_path):
    for name in ("10 Last.md", "2-first.md", "._2-first.md"):
        (tmp_path / name).write_text("# Title\n[on](10%20Last.md?at=1) [gone](gone.md)")
    course = read_course(tmp_path)
    page = BeautifulSoup(render(course.lessons[0], course, HOST).html, "html.parser")
    assert [lesson.name for lesson in course.lessons] == ["first", "last"]
    assert [(link.text, link.get("href")) for link in page.select("a")] == [
        ("Next", "/last"),
        ("on", "/last?at=1"),
        ("gone", None),
        ("On to: Title", "/last"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"No title", "must begin with its title"),
        ('```stage\nrun = ["go"]\n```', "Did you mean runs?"),
        ("```stage\nruns = [go]\n```", "block at line 3: Invalid value (at line 4"),
        ('```stage\nruns = ["GO"]\n```', "Did you mean the recorded run go?"),
        ('```stage\nruns = ["go"]\nview = { regins = true }\n```', "Did you mean regions?"),
        ('```stage\nruns = ["sofmax"]\n```', "Did you mean the recorded run softmax?"),
        ("```anwser\nSecret\n```", "Did you mean answer?"),
        ("```answer\nOne\n\nQuestion two\n```answer\nTwo\n```", "lacks its closing"),
        ("```answer\nOne\n\nQuestion two", "lacks its closing"),
        ("```python\nx = 1\n\n```answer\nSecret\n```", "lacks its closing"),
        ("1. Why?\n\n   ```sandbox\n   ```", "inside a list"),
        ("{{mean accuracy go}", "lacks its two closing braces"),
        ('```stage\nruns = ["go"]\nthen = { unknown = "/etc" }\n```', "unknown must be one of"),
        ('```stage\nruns = ["go"]\nsliders = { lam = [0.1, 0.3] }\n```', "no run like go with λ = 0.3"),
        ('```stage\nruns = ["go"]\n```\n```sandbox\n```', "one stage or one sandbox"),
        ("{{mean acuracy go}}", "Did you mean accuracy?"),
        ("{{accuracy go}}", "must be mean, seeds or shown"),
        ("{{verdict accuracy go above go-alpha10-lam1}}", "go-alpha10-lam1 has 1"),
        ("![](https://elsewhere.example/a.png)", "no picture in the lessons' folder"),
        ("![](../secret.png)", "no picture in the lessons' folder"),
    ],
)
def test_a_wrong_lesson_is_named_with_its_cause(tmp_path, text, message):
    (tmp_path / "secret.png").write_bytes(b"")
    (folder := tmp_path / "lessons").mkdir()
    with pytest.raises(GovizError, match=f"one.md.*{re.escape(message)}"):
        page_of(folder, text)
