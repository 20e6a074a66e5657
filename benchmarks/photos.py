"""Pretrained networks, on the photos in GOVIZ_PHOTOS: a folder with train/CLASS/ and test/CLASS/ JPEG files."""

import os
import shutil
import time
from pathlib import Path

import numpy as np
import onnxruntime
import timm
import torch
from PIL import Image, ImageEnhance, ImageOps
from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder

from benchmarks import ROUNDS, goviz, measured, report, report_rounds
from goviz import load
from goviz.config import parse_config
from goviz.config.cards import cards
from goviz.config.defaults import PHOTO_NETWORK, title_of
from goviz.datasets.prepare import prepare
from goviz.photos.rankings import AIMS
from goviz.runs.store import find_run
from goviz.training.extraction import body_outputs

CNN = "timm/resnet18.a1_in1k"
FRESH_SEEDS = range(101, 106)  # the suspects were developed on 0 to 2
FLIPPED = 0.02
ALTERATIONS = {
    "saved again": lambda image: image,
    "enlarged": lambda image: image.resize((3 * image.width, 3 * image.height)),
    "brightened": lambda image: ImageEnhance.Brightness(image).enhance(1.2),
    "mirrored": ImageOps.mirror,
    "cropped": lambda image: ImageOps.crop(image, image.width // 16),
}
PLANTED = 40  # of each alteration


def source():
    return Path(os.environ["GOVIZ_PHOTOS"])


def files_in(folder):
    return sorted(path.relative_to(folder) for path in folder.glob("*/*/*.jp*g"))


def within(folder, file):
    (folder / file).parent.mkdir(parents=True, exist_ok=True)
    return folder / file


def train(home, folder, *settings, network=PHOTO_NETWORK):
    flags = [word for setting in settings for word in ("--set", setting)]
    return goviz(home, "train", "--dataset", folder, "--network", network, *flags, "--json")


def extraction(home):
    """Each side's time includes building the network. goviz's also has its first look at the folder."""
    files = files_in(source())
    for network, count, size in ((PHOTO_NETWORK, 300, None), (CNN, 1000, None), (PHOTO_NETWORK, 100, (4000, 3000))):
        shutil.rmtree(folder := home / "photos", ignore_errors=True)
        for file in files[:: len(files) // count]:
            image = Image.open(source() / file)
            image.resize(size or image.size).save(within(folder, file), quality=90)
        config, rounds = parse_config({"dataset": folder, "network": network, "device": "cpu"}), []
        for _ in range(ROUNDS):
            shutil.rmtree(home / "datasets", ignore_errors=True)
            began = time.perf_counter()
            plain_extraction(folder, network)
            between = time.perf_counter()
            body_outputs(config, prepare(config))
            rounds.append((between - began, time.perf_counter() - between))
        plain, ours = np.transpose(rounds)
        report_rounds(f"{title_of(network)}, {count} photos of {size or 'their own size'}: plain", count / plain, "/s")
        report_rounds("  goviz", count / ours, "/s")
        report_rounds("  ratio", plain / ours, "×")


@torch.inference_mode()
def plain_extraction(folder, network):
    options = {"img_size": 224} if network == PHOTO_NETWORK else {}
    model = timm.create_model(network.removeprefix("timm/"), pretrained=True, num_classes=0, **options).eval()
    transform = timm.data.create_transform(**timm.data.resolve_data_config({"input_size": (3, 224, 224)}, model=model))
    return torch.cat([model(images) for images, _ in DataLoader(ImageFolder(folder, transform), 32, num_workers=2)])


def photos(home):
    """In one home, since all but the first run need its cached outputs."""
    for size in (112, 224):
        report(f"goviz train at {size} pixels, uncached", train(home, source(), f"image_size={size}")[0], "s")
        for dimensions in (2, 64):
            settings = f"image_size={size}", f"feature_dim={dimensions}"
            runs = [train(home, source(), *settings, f"seed={seed}") for seed in range(3)]
            report_rounds(f"  {dimensions}-D: accuracy", [100 * run["test_accuracy"] for _, run in runs], "%")
        report_rounds("  cached: the command", [seconds for seconds, _ in runs], "s")
        report_rounds("  its training", [run["train_seconds"] for _, run in runs], "s")
    taking_away(home, runs[0][1]["run"])
    racing(home)
    flipped_labels(home)
    planted_duplicates(home)


def taking_away(home, run):
    report("goviz export as .onnx", goviz(home, "export", run, home / "model.onnx")[0], "s")
    stored, rows = find_run(run), np.arange(0, 1000, 10)
    files = [source() / stored.file_names("test")[row] for row in rows]
    session = onnxruntime.InferenceSession(home / "model.onnx")
    (features,) = session.run(["features"], {"images": load(run).preprocess(files).numpy()})
    report("  onnxruntime against the run's features", np.abs(features - stored.frame().test.features[rows]).max())
    for count in (1, len(files)):
        report(f"goviz predict of {count} photos", goviz(home, "predict", run, *files[:count])[0], "s")


def racing(home):
    """No race may use the runs of another."""
    (file := home / "sweep.toml").write_text(f"[grid]\nloss = {list(cards())}\nseed = [3, 4, 5]")
    flags = ["--set", f"dataset={source()}", "--set", f"network={PHOTO_NETWORK}"]
    report(f"goviz sweep of {len(cards())} losses by 3 seeds", goviz(home, "sweep", file, *flags)[0], "s")
    for aim in AIMS:
        seconds, table = goviz(home, "choose", source(), "--aim", aim)
        report(f"goviz choose --aim {aim}", seconds, "s")
        print(table)
        for run in home.glob("*/run.json"):
            shutil.rmtree(run.parent)


def flipped_labels(home):
    """Files of both splits are moved to another class's folder."""
    files, found, seconds = files_in(source()), [], []
    classes, count = sorted({file.parent.name for file in files}), round(FLIPPED * len(files))
    for seed in FRESH_SEEDS:
        random, folder, flipped = np.random.default_rng(seed), home / f"flipped-{seed}", set()
        shutil.copytree(source(), folder)
        for split, label, name in (files[row].parts for row in random.choice(len(files), count, replace=False)):
            moved = f"{split}/{random.choice([other for other in classes if other != label])}/{label}-{name}"
            (folder / split / label / name).rename(folder / moved)
            flipped.add(moved)
        taken, suspects = goviz(home, "suspects", train(home, folder)[1]["run"], "--json")
        found.append(100 * len(flipped & {each["file"] for each in suspects[:count]}) / count)
        seconds.append(taken)
    report_rounds(f"of {count} flipped labels, among the first {count} suspects", found, "%")
    report_rounds("  goviz suspects", seconds, "s")


def planted_duplicates(home):
    shutil.copytree(source(), folder := home / "planted")
    originals = iter(np.random.default_rng(FRESH_SEEDS[0]).permutation(sorted(folder.glob("train/*/*.jp*g"))))
    planted = {name: set() for name in ALTERATIONS}
    for name, alter in ALTERATIONS.items():
        for _ in range(PLANTED):
            original = next(originals)
            copy = f"test/{original.parent.name}/{name}-{original.name}"
            alter(Image.open(original)).save(folder / copy, quality=80)
            planted[name].add((copy, original.relative_to(folder).as_posix()))
    _, listed = goviz(home, "suspects", train(home, folder)[1]["run"], "--duplicates", "--json")
    pairs = {(each["test_file"], each["train_file"]) for each in listed}
    for name in ALTERATIONS:
        report(f"of {PLANTED} near-duplicates, {name}: found", len(pairs & planted[name]))
    report("  other pairs listed", len(pairs.difference(*planted.values())))


def finetuning(home):
    for network, size in ((CNN, 64), (PHOTO_NETWORK, 112)):
        for finetune in (0, 1):
            seconds, run = train(home, source(), f"image_size={size}", f"finetune={finetune}", network=network)
            report(f"{title_of(network)} at {size} pixels, finetune={finetune}", 100 * run["test_accuracy"], "%")
            report("  the command", seconds, "s")


def many_photos(home):
    """Each photo is turned by several angles. A small, quick body leaves most of the time to goviz itself."""
    files = files_in(source())
    for count in (6000, 60_000):
        folder, own_home = home / f"photos-{count}", home / f"home-{count}"
        for number in range(count):
            angle, row = divmod(number, len(files))
            turned = Image.open(source() / files[row]).rotate(3 * angle)
            turned.save(within(folder, files[row].with_stem(str(number))), quality=90)
        flags = ["--network", CNN, "--set", "image_size=32"]
        measured(own_home, f"{count:,} photos: train", "train", "--dataset", folder, *flags)
        measured(own_home, "  suspects", "suspects", next(own_home.glob("*/run.json")).parent)
        measured(own_home, "  choose, of one loss", "choose", folder, "--loss", "go", *flags)
