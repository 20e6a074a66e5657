import gzip
import hashlib
import shutil
import struct
import threading
import unicodedata
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from PIL import Image
from torchvision.datasets import CIFAR10, FashionMNIST

from goviz import GovizError
from goviz.config import parse_config
from goviz.datasets import archives, folders, open_dataset, published
from goviz.datasets.cache import cache_path, downloads_folder
from goviz.datasets.decoding import ImageFiles
from goviz.datasets.prepare import prepare
from goviz.runs.store import create_run
from goviz.runs.writer import RunWriter
from tests.conftest import features, finished, lose_cached_images, write_digits

MNIST_MD5 = {
    "train-images-idx3-ubyte": "6bbc9ace898e44ae57da46a324031adb",
    "train-labels-idx1-ubyte": "a25bea736e30d166cdddb491f175f624",
    "t10k-images-idx3-ubyte": "2646ac647ad5339dbf082846283269ea",
    "t10k-labels-idx1-ubyte": "27ae3e4e09519cfbb04c329615203637",
}


def load(path, **given):
    return prepare(parse_config({"dataset": path, **given}))


def idx_files(count=None):
    mnist = open_dataset("mnist", 0)
    arrays = [array[:count] for split in (mnist.train, mnist.test) for array in (split.images[..., 0], split.labels)]
    contents = [
        struct.pack(f">{1 + array.ndim}I", 2048 + array.ndim, *array.shape) + array.tobytes() for array in arrays
    ]
    return dict(zip(MNIST_MD5, contents, strict=True))


def test_the_shipped_mnist_is_the_published_one():
    assert {name: hashlib.md5(content).hexdigest() for name, content in idx_files().items()} == MNIST_MD5


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A server on loopback in place of the publishers'. It starts empty."""
    (folder := tmp_path / "mirror").mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(FashionMNIST, "mirrors", [f"http://127.0.0.1:{server.server_port}/"])
        monkeypatch.setattr(CIFAR10, "url", f"http://127.0.0.1:{server.server_port}/{CIFAR10.filename}")
        yield folder
        server.shutdown()


@pytest.fixture
def fashion(mirror, monkeypatch):
    """Digits under Fashion-MNIST's file names and checksums."""
    files = idx_files(40)
    for name, content in files.items():
        (mirror / f"{name}.gz").write_bytes(gzip.compress(content))
    wrapped = [(path.name, hashlib.md5(path.read_bytes()).hexdigest()) for path in mirror.iterdir()]
    monkeypatch.setattr(FashionMNIST, "resources", wrapped)
    monkeypatch.setattr(published, "FASHION_MD5", {name: hashlib.md5(each).hexdigest() for name, each in files.items()})
    return mirror


def test_a_download_shows_its_progress(fashion, monkeypatch):
    messages, real = [], RunWriter.report
    monkeypatch.setattr(
        RunWriter, "report", lambda self, **news: (messages.append(news.get("message")), real(self, **news))
    )
    run = finished(create_run(parse_config({"dataset": "fashion-mnist", "epochs": 1})))
    assert run.status().class_names[0] == "T-shirt/top" and "Preparing the images: 100%, 00:00 left" in messages


def test_a_users_copy_needs_no_download_and_is_checked(fashion, tmp_path):
    copy = shutil.copytree(fashion, tmp_path / "copy")
    shutil.rmtree(fashion)
    good = (copy / "t10k-labels-idx1-ubyte.gz").read_bytes()
    for bad in (gzip.compress(b"something else"), gzip.compress(b"")[:10] + b"\xff" * 30):
        (copy / "t10k-labels-idx1-ubyte.gz").write_bytes(bad)
        with pytest.raises(GovizError, match=r"t10k-labels-idx1-ubyte\.gz is damaged"):
            load("fashion-mnist", data_dir=copy)
    (copy / "t10k-labels-idx1-ubyte.gz").write_bytes(good)
    assert np.array_equal(load("fashion-mnist", data_dir=copy).test.images, open_dataset("mnist", 0).test.images[:40])


def test_cifar_from_a_copy_is_checked_before_it_is_unpickled(mirror, tmp_path, monkeypatch):
    import pickle

    (copy := tmp_path / "copy" / CIFAR10.base_folder).mkdir(parents=True)
    planes = np.arange(3, dtype=np.uint8).repeat(1024)[None].repeat(10, 0)
    content = pickle.dumps({"data": planes, "labels": list(range(10)), "label_names": list("abcdefghij")})
    (copy / "batch").write_bytes(content)
    with pytest.raises(GovizError, match="neither an intact"):
        load("cifar10", data_dir=copy.parent)
    md5 = hashlib.md5(content).hexdigest()
    for name in ("train_list", "test_list"):
        monkeypatch.setattr(CIFAR10, name, [["batch", md5]])
    monkeypatch.setattr(CIFAR10, "meta", {"filename": "batch", "key": "label_names", "md5": md5})
    images = load("cifar10", data_dir=copy.parent).train.images
    assert images.shape == (10, 32, 32, 3) and images[0, 5, 5].tolist() == [0, 1, 2]
    published.prepare_published("cifar10", str(downloads_folder()))  # a copy that is in its place already


@pytest.mark.parametrize(
    ("name", "file"), [("fashion-mnist", "t10k-labels-idx1-ubyte.gz"), ("cifar10", CIFAR10.filename)]
)
def test_a_failed_download_says_which_files_to_put_where(mirror, name, file):
    with pytest.raises(GovizError) as refusal:
        load(name)
    assert file in str(refusal.value) and str(cache_path("downloads")) in str(refusal.value)


def test_however_an_image_is_saved_it_reads_the_same(tmp_path):
    grey = open_dataset("mnist", 0).test.images[0, ..., 0]
    image, turned = Image.fromarray(grey), Image.Exif()
    turned[0x0112] = 6
    ink = Image.merge("LA", [Image.new("L", image.size), Image.fromarray(255 - grey)])  # black, over nothing
    for name, variant, options in [
        ("rgb.BMP", image.convert("RGB"), {}),
        ("palette.gif", image.convert("P"), {}),
        ("deep.png", Image.fromarray(grey.astype(np.uint16) * 257), {}),
        ("deep.tiff", Image.fromarray((grey.astype(np.uint16) * 257).astype(">u2")), {}),
        ("alpha.png", ink, {}),
        ("alpha.webp", ink.convert("RGBA"), {"lossless": True}),
        ("turned.png", image.rotate(90), {"exif": turned}),
        ("turned.JPG", image.rotate(90).convert("CMYK"), {"exif": turned, "quality": 100}),
    ]:
        variant.save(tmp_path / name, **options)
        assert np.abs(ImageFiles([str(tmp_path / name)], 28)[[0]][0].astype(int) - grey[..., None]).max() <= 3, name


def test_a_cluttered_zipped_and_wrapped_folder_equals_a_clean_one(tmp_path):
    names = ["crème brûlée", "b", "10", "9"]
    clean = load(write_digits(tmp_path / "clean", names))
    messy = write_digits(tmp_path / "messy" / "My pictures", [unicodedata.normalize("NFD", name) for name in names])
    for path in list(messy.rglob("*.png")):
        path.rename(path.with_suffix(".PNG"))
    for clutter in [".DS_Store", "b/Thumbs.db", "b/._1.png", "b/notes.txt", "../__MACOSX/b/x.png", ".git/a/x.png"]:
        (messy / clutter).parent.mkdir(parents=True, exist_ok=True)
        (messy / clutter).write_text("not an image")
    assert clean.class_names == ["9", "10", "b", "crème brûlée"] and clean.train.images.shape[1:] == (28, 28, 1)
    assert len(clean.train.labels) + len(clean.test.labels) == 48 and set(np.bincount(clean.test.labels)) <= {
        1,
        2,
        3,
        4,
    }
    for path in (messy.parent, shutil.make_archive(tmp_path / "zipped", "zip", messy.parent)):
        dataset = load(path)
        assert dataset.key == clean.key


def test_given_splits_mixed_sizes_and_uneven_classes(tmp_path):
    write_digits(tmp_path / "own" / "Train", each=3)
    write_digits(tmp_path / "own" / "val", ["two"], each=2)
    (tmp_path / "own" / "Train" / "rare").mkdir()
    Image.new("RGB", (300, 40), "red").save(tmp_path / "own" / "Train" / "rare" / "wide.jpg")
    dataset = load(tmp_path / "own")
    assert dataset.train.images.shape == (10, 28, 28, 3) and dataset.test.labels.tolist() == [2, 2]
    assert finished(create_run(parse_config({"dataset": tmp_path / "own", "epochs": 1}))).status().epochs_done == 1


def test_a_thousand_classes_train_and_one_more_is_refused(tmp_path):
    root = write_digits(tmp_path / "many", [f"c{k}" for k in range(1000)], each=2)
    assert len(features(finished(create_run(parse_config({"dataset": root, "epochs": 1, "image_size": 8}))))) == 1000
    write_digits(root, ["extra"])
    with pytest.raises(GovizError, match="2 to 1,000 class folders, not 1,001"):
        load(root)


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("train/one/bad.jpg", r"cannot be read.*bad\.jpg"),
        ("train/void/a.txt", "no images: void"),
        ("test/new/a.png", "not in the training images: new"),
    ],
)
def test_a_faulty_folder_is_named(tmp_path, home, path, message):
    for split in ("train", "test"):
        write_digits(tmp_path / "own" / split, each=2)
    (tmp_path / "own" / path).parent.mkdir(exist_ok=True)
    (tmp_path / "own" / path).write_text("text")
    with pytest.raises(GovizError, match=message):
        load(tmp_path / "own")
    assert not list(home.glob("datasets/images-*"))


@pytest.mark.parametrize("entry", ["../x.png", "/x.png", "a/../../x.png", "..\\x.png", "C:x.png", "a/C:/x.png"])
def test_nothing_unpacks_outside_its_folder(tmp_path, entry):
    with zipfile.ZipFile(tmp_path / "evil.zip", "w") as archive:
        archive.writestr(entry, "x")
    with pytest.raises(GovizError, match="points outside"):
        load(tmp_path / "evil.zip")
    assert not list(tmp_path.rglob("x.png"))


@pytest.mark.parametrize(
    ("limit", "message"), [("MOST_ENTRIES", "entries; the limit"), ("MOST_BYTES", "GB; the limit")]
)
def test_an_archive_past_a_limit_is_refused_unopened(tmp_path, home, monkeypatch, limit, message):
    monkeypatch.setattr(archives, limit, 10)
    with pytest.raises(GovizError, match=message):
        load(shutil.make_archive(tmp_path / "big", "zip", write_digits(tmp_path / "own")))
    assert not home.exists()


def test_a_streamed_folder_trains_like_a_resident_one(tmp_path, monkeypatch):
    root = write_digits(tmp_path / "own", each=40)
    Image.new("RGB", (28, 28), "red").save(root / "one" / "red.png")
    config = parse_config({"dataset": root, "epochs": 1, "batch_size": 8})
    resident = finished(create_run(config))
    lose_cached_images(resident)
    monkeypatch.setattr(folders, "RESIDENT_BYTES", 0)
    assert isinstance(prepare(config).train.images, ImageFiles)
    assert np.array_equal(features(finished(create_run(config))), features(resident))
