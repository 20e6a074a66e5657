"""Labels from folders. A name alone never makes a folder a split, since trains are things to classify too."""

import re
from collections import defaultdict

from goviz import GovizError
from goviz.datasets.layout import FEWEST_CLASSES, Labels, Layout, by_preference, require_class_count
from goviz.datasets.tree import Folder, Role, is_for_testing, role_of, walk
from goviz.phrases import counted, some

MOST_SPLITS = 5  # more folders than this, side by side, are classes
MOST_UNNAMED_SPLITS = 3
NUMBERED_PART = re.compile(r"(?i)(.*[\W_])?(fold|part|batch|split|chunk|shard|images)[\W_]*\d+")
A_TABLE = "a CSV table of file names and labels"


def layout_of_folders(root: Folder) -> Layout:
    top = root.unwrapped
    parts = [folder for folder in top.folders if folder.has_images]
    # Archives are often packed with a second copy of themselves inside.
    names = {part.name for part in parts}
    repeats = [part for part in parts if len(part.inner_names & (names - {part.name})) > 1]
    parts = [part for part in parts if part not in repeats]
    if len(parts) > 1 and all(map(_holds_splits, parts)):
        layout = _splits_within_classes(parts)
    elif train := _training_folder(top, parts):
        layout = _classes_within_splits(train, [part for part in parts if part is not train])
    else:
        _refuse_what_may_be_splits(top, parts)
        layout = _classes_alone(top, [folder for folder in top.folders if folder not in repeats])
    for part in repeats:
        layout.leave_out(f"{part.prefix}, which repeats the folders beside it")
    return layout


class _Reading:
    """Reads class folders, and remembers what it passed over."""

    def __init__(self) -> None:
        self.around: set[Folder] = set()  # those above the classes, whose own images have no label
        self.within: list[Folder] = []
        self.skipped_links: list[str] = []

    def classes(self, folders: list[Folder]) -> Labels:
        if empty := [folder for folder in folders if not folder.has_images]:
            names = some([folder.name for folder in empty])
            raise GovizError(f"These class folders in {empty[0].path.parent} hold no images: {names}.")
        return self.labelled({folder: folder.name for folder in folders})

    def labelled(self, classes: dict[Folder, str]) -> Labels:
        labels: Labels = {}
        for top, folder in walk(list(classes), self.skipped_links):
            labels |= dict.fromkeys(folder.contents.images, classes[top])
            self.within.append(folder)
        self.around.update(above for top in classes for above in top.lineage[1:])
        return labels

    def noted_in(self, layout: Layout) -> Layout:
        around = sorted(self.around, key=lambda folder: folder.prefix)
        if loose := [name for folder in around for name in folder.contents.images]:
            layout.leave_out(f"{counted(len(loose), 'image')} in no class's folder: {some(loose)}")
        loops = [name for folder in around for name in folder.contents.loops]
        layout.leave_out_files(around + self.within, self.skipped_links + loops)
        return layout


def _classes_alone(top: Folder, folders: list[Folder]) -> Layout:
    unlabelled = [folder for folder in folders if role_of(folder.name) is Role.UNLABELLED]
    if len(folders) - len(unlabelled) < FEWEST_CLASSES:  # then they are classes, such as sorted and unsorted
        unlabelled = []
    classes = [folder for folder in folders if folder not in unlabelled]
    advice = ""
    if len(classes) < FEWEST_CLASSES:
        advice = f"Put each class's images in a folder. Or give a folder that holds both the images and {A_TABLE}."
    require_class_count(len(classes), f"{top.path} must hold", "class folders", advice)
    reading = _Reading()
    layout = Layout(reading.classes(classes))
    for folder in unlabelled:
        layout.leave_out(f"{folder.prefix}, whose name says that its images have no labels")
    return reading.noted_in(layout)


def _holds_splits(folder: Folder) -> bool:
    """As cat/ does in cat/train and cat/test."""
    roles = [role_of(inner.name) for inner in folder.folders]
    return Role.TRAIN in roles and all(roles) and not is_for_testing(folder.name)


def _splits_within_classes(classes: list[Folder]) -> Layout:
    by_split: dict[str, dict[Folder, str]] = defaultdict(dict)
    for folder in classes:
        for inner in folder.folders:
            by_split[f"*/{inner.name.lower()}/"][inner] = folder.name
    reading = _Reading()
    unlabelled = [name for name in by_split if role_of(name) is Role.UNLABELLED]
    layout = Layout.of_parts({name: reading.labelled(by_split[name]) for name in by_split if name not in unlabelled})
    if unlabelled:
        layout.leave_out(f"{some(unlabelled)}, whose images have no labels")
    return reading.noted_in(layout)


def _training_folder(top: Folder, parts: list[Folder]) -> Folder | None:
    """The one that holds the classes, if the folders beside it are splits too."""
    named = [part for part in parts if role_of(part.name) is Role.TRAIN and len(part.inner_names) > 1]
    if not named:
        return None
    train = min(named, key=lambda part: len(part.name))
    others = [part for part in parts if part is not train]
    alike = [part for part in others if part.inner_names & train.inner_names]
    unnamed = [part for part in others if role_of(part.name) is None]
    if len(named) > 1 and not train.name.isalpha() and alike:
        raise GovizError(f"{top.path} has several training folders: {_names(named)}. Merge them, or name one train.")
    if any(is_for_testing(part.name) for part in alike):
        return train
    if any(part in alike for part in unnamed) or (others == unnamed and len(unnamed) == 1):
        raise _ambiguous(top, [train, *unnamed], f"{train.name} holds {some(sorted(train.inner_names))}")
    return train if len(unnamed) < 2 else None


def _classes_within_splits(train: Folder, others: list[Folder]) -> Layout:
    # A lone inner folder of another name, as in test/images, is no class.
    labelled = {
        part.name: part
        for part in others
        if is_for_testing(part.name) and (part.inner_names & train.inner_names or len(part.inner_names) > 1)
    }
    reading = _Reading()
    layout = Layout(reading.classes(train.unwrapped.folders), train_place=train.prefix)
    test = labelled[by_preference(list(labelled))[0]] if labelled else None
    if test:
        layout.test, layout.test_place = reading.classes(test.unwrapped.folders), test.prefix
    for part in others:
        if part is test:
            continue
        if part.name in labelled:
            layout.leave_out(f"{part.prefix}, since {layout.test_place} is tested on")
        elif part.inner_names & train.inner_names:
            layout.leave_out(f"{part.prefix}, which is neither the training folder nor the test folder")
        else:
            layout.leave_out(f"{part.prefix}, whose images have no labels")
    return reading.noted_in(layout)


def _refuse_what_may_be_splits(top: Folder, parts: list[Folder]) -> None:
    roles = {role_of(part.name) for part in parts}
    if Role.TRAIN in roles and len(roles - {None}) > 1 and len(parts) <= MOST_SPLITS:
        raise GovizError(
            f"{_names(parts)} in {top.path} look like splits, but do not hold the same two or more class folders. "
            f"Put each class's images in a folder inside them, or add {A_TABLE}. If they are classes, rename them."
        )
    if len(parts) < 2:
        return
    if all(NUMBERED_PART.fullmatch(part.name) for part in parts):
        raise GovizError(
            f"{_names(parts)} in {top.path} look like parts of one whole, not classes. Give just one, merge them, or "
            f"add {A_TABLE}. If they are classes, rename them."
        )
    shared = set.intersection(*(part.inner_names for part in parts))
    mostly_shared = 2 * len(shared) > min(len(part.inner_names) for part in parts)
    named_as_splits = all(role_of(part.name) for part in parts)
    if len(shared) > 1 and mostly_shared and (len(parts) <= MOST_UNNAMED_SPLITS or named_as_splits):
        raise _ambiguous(top, parts, f"each holds {some(sorted(shared))}")


def _ambiguous(top: Folder, parts: list[Folder], evidence: str) -> GovizError:
    return GovizError(
        f"{_names(parts)} in {top.path} could be splits or classes: {evidence}. If they are splits, name them train "
        "and test, or give just one. If they are classes, move their images out of the inner folders, "
        f"or add {A_TABLE}."
    )


def _names(folders: list[Folder]) -> str:
    return some([f"{folder.name}/" for folder in folders])
