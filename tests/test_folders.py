"""Folders as people download them: what is a class, what is a split, and what a data set's identity is."""

import os
import shutil
import zipfile
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from goviz import GovizError
from goviz.config import parse_config
from goviz.datasets import decoding, digests, folders
from goviz.datasets.cache import is_cached
from goviz.datasets.prepare import prepare
from goviz.datasets.splitting import first_copies, set_aside
from goviz.runs.store import delete_run
from tests.conftest import finished, posix_only, run_on, unmap_images

NAMES = ("ant", "bee", "cow")
SEEDS = count()


def fill(folder, images, k=0, ending="png", convert=lambda pixels: pixels):
    """Noise, with a bright bar whose place is the class."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(images):
        pixels = np.random.default_rng(next(SEEDS)).integers(0, 60, (24, 24), np.uint8)
        pixels[:, 6 * k : 6 * k + 5] += 180
        Image.fromarray(convert(pixels)).save(folder / f"{k}_{number}.{ending}")


def classes(folder, images, **options):
    for k, name in enumerate(NAMES):
        fill(folder / name, images, k, **options)
    return folder


def tree(root, places):
    """`*` stands for the three classes."""
    for place, images in places.items():
        for k, name in enumerate(NAMES if "*" in place else [""]):
            fill(root / place.replace("*", name), images, k)
    return root


def load(path, **given):
    return prepare(parse_config({"dataset": path, **given}))


def sizes(dataset):
    return len(dataset.train.labels), len(dataset.test.labels)


def said(dataset):
    return " ".join(dataset.findings)


def labels_by_file(dataset):
    splits = (dataset.train, dataset.test)
    return {file: dataset.class_names[k] for split in splits for file, k in zip(split.files, split.labels, strict=True)}


@pytest.mark.parametrize(
    ("places", "finding"),
    [
        ({"Training/*": 10, "Testing/*": 4}, "30 training images from Training/, and 12 test images from Testing/"),
        ({"train/train/*": 10, "test/test/*": 4}, "12 test images from test/"),
        ({"train/*": 10, "val/*": 3, "test/*": 4}, "Left out: val/, since test/ is tested on"),
        ({"seg_train/seg_train/*": 10, "seg_test/*": 4, "seg_pred/seg_pred": 2}, "seg_pred/, whose images have no"),
        ({"all/v1/TrainSet/*": 10, "all/v1/Validation Data/*": 4, "all": 1}, "1 image in no class's folder"),
        ({"train/*": 10, "valid/*": 4, "test/images": 5}, "test/, whose images have no labels"),
        ({"train/*": 10, "train_extra/*": 2, "test/*": 4, "docs": 0}, "train_extra/, which is neither"),
        ({"train/*": 10, "test/*": 4, "own/train/*": 1, "own/test/*": 1}, "own/, which repeats the folders"),
        ({"*/train": 10, "*/test": 4, "*/val": 1}, "Left out: */val/ (3 images)"),
    ],
)
def test_the_users_own_split_is_found(tmp_path, places, finding):
    dataset = load(tree(tmp_path / "own", places))
    assert dataset.class_names == list(NAMES) and sizes(dataset) == (30, 12) and finding in said(dataset)
    assert all(f"/{label}/" in f"/{file}" for file, label in labels_by_file(dataset).items())


@pytest.mark.parametrize(
    ("places", "names", "total"),
    [
        ({"bus": 10, "car": 10, "train/diesel": 10, "train/steam": 10}, ["bus", "car", "train"], 40),
        ({"bus/city": 5, "car/estate": 5, "train/diesel": 5, "train/steam": 5}, ["bus", "car", "train"], 20),
        ({"train": 5, "plane": 5}, ["plane", "train"], 10),
        ({"*": 5, "pred": 2, "again/*": 1}, list(NAMES), 15),
        ({"valid": 5, "invalid": 5}, ["invalid", "valid"], 10),
        ({"train/*": 5, "test": 5}, list(NAMES), 15),
        ({f"{name}/{day}": 2 for name in "abcd" for day in ("mon", "tue")}, list("abcd"), 16),
    ],
)
def test_classes_are_not_taken_for_splits(tmp_path, places, names, total):
    dataset = load(tree(tmp_path / "own", places))
    assert dataset.class_names == names and sum(sizes(dataset)) == total and "set aside" in said(dataset)


@pytest.mark.parametrize(
    ("places", "message"),
    [
        ({"entrainement/*": 2, "essai/*": 2}, "could be splits or classes: each holds ant, bee, cow"),
        ({f"fold{number}/*": 1 for number in range(5)}, "parts of one whole"),
        ({"ham_part_1": 2, "ham_part_2": 2}, "parts of one whole"),
        ({"train/*": 2, "other/*": 2}, "could be splits or classes"),
        ({"train/*": 2, "car": 2}, "could be splits or classes"),
        ({"train1/*": 2, "train2/*": 2, "test/*": 2}, "several training folders"),
        ({"train": 2, "test": 2}, "look like splits"),
        ({"images": 2}, "class folders, not 1.*CSV"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_cause(tmp_path, places, message):
    with pytest.raises(GovizError, match=message):
        load(tree(tmp_path / "own", places))


def test_the_command_says_what_it_found_before_it_trains(tmp_path, goviz):
    root = tree(tmp_path / "own", {"Training/*": 10, "Testing/*": 4})
    (root / "Training/ant/raw.dng").touch()
    code, _, told = goviz("train", "--dataset", root, "--epochs", 1)
    before = told[: told.index("step")]
    assert code == 0 and all(text in before for text in ("ant (14)", "30 training", "12 test", "1 .dng"))


@pytest.fixture
def unsorted(tmp_path):
    """A competition's folders. The first test images have the names of training ones."""
    for k in range(3):
        fill(tmp_path / "own/train", 4, k)
    fill(tmp_path / "own/test", 2)
    return tmp_path / "own"


def rows(line, names=NAMES):
    return "".join(line.format(stem=f"{k}_{n}", label=name) for k, name in enumerate(names) for n in range(4))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("file,label\n" + rows("{stem}.png,{label}\n"), "utf-8"),
        ("Label;File name\r\n" + rows("{label};{stem}.PNG\r\n") + ";\r\n\r\n", "utf-8-sig"),
        ("sep=;\nMy photos\n\nid;breed\n" + rows(' {stem} ; "{label}"\n'), "utf-8"),
        ("image\tclass\n" + rows("train\\{stem}.png\t{label}\n"), "utf-16"),
        (rows("./train/{stem}.png,{label}\n"), "utf-8"),
        ("bild,art\n" + rows("C:\\Photos\\train\\{stem}.png,{label}\n"), "utf-8"),
        (",path,width,Class Name\n" + rows("7,{stem}.png,24,{label}\n"), "utf-8"),
        ("filename, ant, bee, cow\n" + rows("{stem}.png, {label}\n", ["1, 0, 0", "0, 1, 0", "0, 0, 1"]), "utf-8"),
        ("file,label\ntest/0_0.png,#N/A\ntest/0_1.png,NA\n" + rows("{stem}.png,{label}\n"), "utf-8"),
    ],
    ids=range(9),
)
def test_a_table_gives_the_labels_however_it_was_saved(unsorted, tmp_path, text, encoding):
    (unsorted / "labels.csv").write_bytes(text.encode(encoding))
    (unsorted / "sample_submission.csv").write_text("file,label\ntest/0_0.png,bee\n")
    for path in (unsorted, shutil.make_archive(tmp_path / "own", "zip", unsorted)):
        dataset = load(path)
        assert labels_by_file(dataset) == {f"train/{k}_{n}.png": NAMES[k] for k in range(3) for n in range(4)}
        assert "no labels: 2 in test/" in said(dataset)


@pytest.mark.parametrize(("names", "encoding"), [(("bœuf", "crème", "Käse"), "cp1252"), ("猫狗牛", "utf-8")])
def test_a_table_keeps_its_letters_and_says_if_its_encoding_was_assumed(unsorted, names, encoding):
    (unsorted / "labels.csv").write_bytes(("file,label\r\n" + rows("{stem}.png,{label}\r\n", names)).encode(encoding))
    dataset = load(unsorted)
    assert dataset.class_names == sorted(names) and ("CSV UTF-8" in said(dataset)) == (encoding == "cp1252")


def test_tables_give_splits_and_say_what_they_miss(unsorted):
    (unsorted / "train.csv").write_text("file,label\ngone.png,ant\n" + rows("{stem}.png,{label}\n"))
    (unsorted / "test.csv").write_text("file,label\n0_0.png,ant\n0_1.png,\n")
    dataset = load(unsorted)
    assert dataset.test.files == ["test/0_0.png"] and "1 row of train.csv with no such image: gone.png" in said(dataset)
    (unsorted / "test.csv").unlink()
    for heading, usual, marked in (("data set", "train", "Valid"), ("is_valid", "False", "True")):
        body = rows(f"train/{{stem}}.png,{{label}},9,{usual}\n").replace(
            f"3.png,cow,9,{usual}", f"3.png,cow,9,{marked}"
        )
        (unsorted / "train.csv").write_text(f"file,label,age,{heading}\n{body}")
        assert load(unsorted).test.files == ["train/2_3.png"] and "not used: age" in said(load(unsorted))


def test_a_table_labels_images_that_come_in_numbered_parts(tmp_path):
    for k in range(3):
        fill(tmp_path / f"own/part_{k % 2}", 4, k)
    (table := tmp_path / "own/meta.csv").write_text("image_id,dx,age\n" + rows("{stem},{label},40\n"))
    with pytest.raises(GovizError, match="could be their class: dx, age"):
        load(table.parent)
    table.write_text(table.read_text().replace("dx", "label"))
    assert load(f' "{table.parent}" ').class_names == list(NAMES)
    with pytest.raises(GovizError, match="Give the folder"):
        load(table)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,a,b\n" + rows("{stem}.png,{label},1\n"), "could be their class: a, b"),
        ("file,a,b\n" + rows("{stem}.png,1,1\n"), "several classes, a, b"),
        ("file,label\n0_0.png,cow\n" + rows("{stem}.png,{label}\n"), "also labelled 'cow'"),
        ("file,label\n" + rows("{stem}.png,{label}\n", ["ant", "Ant.", "bee"]), "look like one class"),
        ("file,label\nother.png,ant\n", "No image here is named"),
    ],
)
def test_an_unclear_table_is_refused(unsorted, text, message):
    (unsorted / "labels.csv").write_text(text)
    with pytest.raises(GovizError, match=message):
        load(unsorted)


def test_a_table_beside_class_folders_must_agree_with_them(tmp_path):
    plain = load(root := classes(tmp_path / "own", 4))
    (root / "labels.csv").write_text("file,label\n" + rows("{stem}.png,{label}\n", "xyz"))
    assert load(root).key == plain.key
    (root / "labels.csv").write_text("file,label\n" + rows("{stem}.png,{label}\n", "xxz"))
    with pytest.raises(GovizError, match="disagree"):
        load(root)


@posix_only
def test_links_are_followed_once_and_loops_end(tmp_path):
    root = classes(tmp_path / "own", 10)
    fill(tmp_path / "elsewhere", 10)
    links = {"own/ant/second": "elsewhere", "own/ant/up": "own", "elsewhere/back": "own/bee", "own/cow/self": "own/cow"}
    for link, target in (links | {"own/all": "."}).items():
        (tmp_path / link).symlink_to(tmp_path / target)
    dataset = load(root)
    assert sorted(labels_by_file(dataset).values()) == ["ant"] * 20 + ["bee"] * 10 + ["cow"] * 10
    assert "links that lead back" in said(dataset)


@pytest.mark.parametrize("resident_bytes", [folders.RESIDENT_BYTES, 0])
def test_copies_stay_on_one_side(tmp_path, monkeypatch, resident_bytes):
    monkeypatch.setattr(folders, "RESIDENT_BYTES", resident_bytes)
    for path in list(classes(tmp_path / "own", 10).rglob("*.png")):
        shutil.copy(path, path.with_stem(f"{path.stem} - Copy"))
        if resident_bytes:  # the same pixels, in another file
            Image.open(path).save(path.with_suffix(".bmp"))
    for dataset in (load(tmp_path / "own"), load(tmp_path / "own", holdout=5)):
        train, test = ({Path(file).stem[:3] for file in split.files} for split in (dataset.train, dataset.test))
        assert test and not train & test and "same side" in said(dataset)


def test_copies_across_the_users_own_split_are_counted_and_named(tmp_path):
    root = tree(tmp_path / "own", {"train/*": 4, "test/*": 2})
    shutil.copy(root / "train/bee/1_3.png", root / "test/bee/again.png")
    assert "flatter the accuracy: 1. test/bee/again.png = train/bee/1_3.png" in said(load(root))


@pytest.mark.parametrize("resident_bytes", [folders.RESIDENT_BYTES, 0])
@pytest.mark.parametrize(
    "convert",
    [lambda x: x.astype(np.uint16) * 16, lambda x: np.float32(x / 255), lambda x: x.astype(np.int32) * 9 - 1000],
    ids=["12 bits", "float", "signed"],
)
def test_deep_images_keep_their_contrast_on_one_scale(tmp_path, monkeypatch, convert, resident_bytes):
    monkeypatch.setattr(folders, "RESIDENT_BYTES", resident_bytes)
    root = classes(tmp_path / "own", 4, ending="tif", convert=convert)
    fill(root / "dim", 4, ending="tif", convert=lambda pixels: convert(pixels // 2))
    train = load(root).train
    brightest = train.images[np.arange(len(train.labels))].max((1, 2, 3))
    assert brightest[train.labels < 3].min() > 245 and set(brightest[train.labels == 3]) <= set(range(120, 135))


def test_an_iphones_photo_is_read_upright(tmp_path):
    pillow_heif = pytest.importorskip("pillow_heif")
    upright = np.zeros((64, 64, 3), np.uint8)
    upright[:32] = (250, 20, 20)
    (turned := Image.Exif())[0x0112] = 6
    pillow_heif.from_pillow(Image.fromarray(upright).rotate(90)).save(tmp_path / "a.HEIC", exif=turned.tobytes())
    assert np.abs(decoding.read_square(str(tmp_path / "a.HEIC"), 64).astype(int) - upright).mean() < 8


def test_a_200_megapixel_jpeg_is_read_and_a_larger_image_is_refused_unread(tmp_path, monkeypatch):
    Image.new("L", (16320, 12240), 99).save(tmp_path / "huge.jpg")
    assert (decoding.read_square(str(tmp_path / "huge.jpg"), 32) == 99).all()
    monkeypatch.setattr(decoding, "MOST_PIXELS", 50_000_000)
    with pytest.raises(GovizError, match="more than 50 megapixels"):
        decoding.read_square(str(tmp_path / "huge.jpg"), 32)


@pytest.mark.parametrize(("name", "code_page"), [("кошки", "cp866"), ("小狗们", "gbk")])
def test_a_zip_in_a_local_code_page_is_refused_with_the_cause(tmp_path, name, code_page):
    stand_in = "x" * len(name.encode(code_page))
    with zipfile.ZipFile(tmp_path / "own.zip", "w") as archive:
        archive.writestr(f"{stand_in}/a.png", "")
    content = (tmp_path / "own.zip").read_bytes().replace(stand_in.encode(), name.encode(code_page))
    (tmp_path / "own.zip").write_bytes(content)
    with pytest.raises(GovizError, match=r"not in UTF-8.*code page"):
        load(tmp_path / "own.zip")


def test_adding_an_image_moves_no_other(tmp_path):
    before = load(root := tree(tmp_path / "own", {"a": 100, "b": 100}))
    fill(root / "a/new", 1)
    after = load(root)
    assert after.key != before.key and set(after.test.files) - {"a/new/0_0.png"} == set(before.test.files)


@given(st.lists(st.integers(1, 60), min_size=2, max_size=5), st.integers(0, 999))
def test_every_class_trains_and_is_tested_and_copies_stay_together(counts, seed):
    random = np.random.default_rng(seed)
    images = [(random.bytes(8).hex(), label) for label, size in enumerate(counts) for _ in range(size)]
    contents, labels = zip(*sorted(images + images[::3]), strict=True)
    labels, originals = np.array(labels), first_copies(contents)
    tested = set_aside(contents, labels, originals)
    assert np.array_equal(tested, tested[originals]) and set(labels[~tested]) == set(range(len(counts)))
    assert set(labels[tested]) == {label for label, size in enumerate(counts) if size > 1}


def test_identity_is_content_and_labels_and_not_paths_or_times(tmp_path, home, monkeypatch):
    monkeypatch.setattr(digests, "SETTLED_NS", 0)
    first = load(root := classes(tmp_path / "own", 4))
    os.utime(image := root / "ant/0_0.png", (1, 1))
    moved = shutil.copytree(root, tmp_path / "moved")
    (moved / "bee/1_1.png").rename(moved / "bee/renamed.png")
    assert load(root).key == first.key == load(moved).key and len(list(home.glob("datasets/images-*"))) == 1
    assert "bee/renamed.png" in labels_by_file(load(moved)) and "bee/1_1.png" in labels_by_file(load(root))

    (moved / "bee/renamed.png").rename(moved / "cow/renamed.png")
    Image.new("L", (24, 24)).save(image)
    assert len({first.key, load(root).key, load(moved).key}) == 3


def test_a_repeat_load_opens_only_the_files_that_have_changed(tmp_path, monkeypatch):
    monkeypatch.setattr(digests, "SETTLED_NS", 0)
    load(root := classes(tmp_path / "own", 4))
    opened, real = [], digests._digest
    monkeypatch.setattr(digests, "_digest", lambda path: opened.append(Path(path).name) or real(path))
    os.utime(root / "bee/1_2.png", (1, 1))
    load(root)
    assert opened == ["1_2.png"]


def test_a_neglected_class_is_named_with_the_balanced_accuracy(tmp_path, goviz):
    for k, (name, images) in enumerate({"ant": 250, "bee": 250}.items()):
        fill(tmp_path / "own" / name, images, k)
    fill(tmp_path / "own/rare", 10, 0)  # it looks like the ants
    _, line, told = goviz("train", "--dataset", tmp_path / "own", "--epochs", 2)
    (result,) = goviz("runs", "--json")[1]
    assert result["test_accuracy"] > 0.9 and result["balanced_accuracy"] < 0.7
    assert "(balanced 6" in line and "hardly ever recognises rare (0 of" in told


def test_clean_removes_what_no_run_uses_and_nothing_else(tmp_path, home, goviz):
    zips = [shutil.make_archive(tmp_path / name, "zip", classes(tmp_path / name, 3)) for name in ("kept", "gone")]
    kept, gone = (finished(run_on(path)) for path in zips)
    (mine := home / "datasets/my-own/about.json").parent.mkdir()
    mine.write_text("{}")
    keys = [run.status().images for run in (kept, gone)]
    delete_run(gone)
    unmap_images()
    assert f"Removed datasets/{keys[1]}" in goviz("clean")[1]
    assert list(map(is_cached, keys)) == [True, False] and mine.exists() and not list(home.glob("uploads/gone*"))
    assert goviz("replay", kept.id)[0] == 0

    (kept.path / "status.json").write_text("")
    assert "Cannot tell which images" in goviz("clean")[2] and is_cached(keys[0])
