"""What `goviz site` writes, and what it leaves alone. tests/browser/test_site.py opens it."""

import gzip

import pytest

from goviz.site import runtime
from tests.conftest import finished, run_on, write_digits
from tests.driving import file_server


@pytest.fixture
def build(goviz, tmp_path):
    (lessons := tmp_path / "lessons").mkdir()

    def built(*flags, **texts):
        for path in lessons.iterdir():
            path.unlink()
        for name, text in texts.items():
            (lessons / f"{name}.md").write_text(f"# A lesson\n{text}")
        return goviz("site", tmp_path / "site", "--lessons", lessons, *flags)

    return built


def everything_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return b"".join(
        gzip.decompress(path.read_bytes()) if path.suffix == ".bin" else path.read_bytes() for path in files
    )


def test_own_images_and_their_names_are_left_out_unless_asked_for(build, tmp_path):
    photos = write_digits(tmp_path / "own", each=20)
    for path in photos.rglob("*.png"):
        path.rename(path.with_stem(f"patient{path.stem}"))
    run = finished(run_on(photos))
    photos.rename(tmp_path / "moved")  # a lesson needs only the run
    stage = f'{{{{mean accuracy {run.id}}}}}\n```stage\nruns = ["{run.id}"]\n```'
    assert build("--images", mine=stage)[0] == 0
    assert list((tmp_path / "site").rglob("*.webp")) and b"patient" in everything_in(tmp_path / "site")
    assert str(tmp_path).encode() not in everything_in(tmp_path / "site")

    code, _, told = build(mine=stage)
    assert code == 0 and "--images includes them" in told
    assert not list((tmp_path / "site").rglob("*.webp")) and b"patient" not in everything_in(tmp_path / "site")


def test_a_build_replaces_only_its_own_files_and_only_once_it_is_whole(build, tmp_path):
    (site := tmp_path / "site").mkdir()
    (site / "syllabus.html").write_text("mine")
    assert build(old="Words")[0] == build(new="Words\n```answer\nSecret\n```")[0] == 0
    assert {path.name for path in site.iterdir()} == {"syllabus.html", "index.html", "new.html", "course-files"}
    before = everything_in(site)
    assert b"Secret" not in before

    assert "syllabus.html is not from goviz site" in build(syllabus="Words")[2]
    assert (
        "a drawing needs a 2-D run"
        in build(new='```stage\nruns = ["go-label_noise0.4-feature_dim16"]\nview.probe = true\n```')[2]
    )
    assert everything_in(site) == before
    assert build("--answers", new="```answer\nSecret\n```")[0] == 0 and b"Secret" in everything_in(site)


@pytest.mark.parametrize(("served", "cause"), [("other.tgz", "not the expected file"), ("gone.tgz", "HTTPError")])
def test_without_the_right_runtime_the_rest_is_built(build, tmp_path, monkeypatch, served, cause):
    (tmp_path / "other.tgz").write_text("something else")
    with file_server(tmp_path) as url:
        monkeypatch.setattr(runtime, "URL", f"{url}/{served}")
        code, _, told = build(draw='```stage\nruns = ["go"]\nview.probe = true\n```')
    page = (tmp_path / "site" / "draw.html").read_text("utf-8")
    assert code == 0 and cause in told and "without the part that reads drawings" in page
    assert '"has_network":false' in page and not (tmp_path / "site" / "course-files" / "runtime").exists()


def test_copying_the_lessons_never_overwrites_an_edit(goviz, tmp_path):
    assert goviz("lessons", tmp_path / "mine")[0] == 0
    (tmp_path / "mine" / "index.md").write_text("# Mine")
    assert "may hold your edits" in goviz("lessons", tmp_path / "mine")[2]
    assert (tmp_path / "mine" / "index.md").read_text() == "# Mine"
    assert "There are no lessons in" in goviz("site", tmp_path / "site", "--lessons", tmp_path / "none")[2]
