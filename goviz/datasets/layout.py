"""What a folder of images means: which image has which label, and which are for testing."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from goviz import GovizError
from goviz.datasets.tree import Folder, ending, is_for_testing, role_of
from goviz.phrases import counted, some

FEWEST_CLASSES, MOST_CLASSES = 2, 1000

Labels = dict[str, str]  # each image's class, by its relative file name


@dataclass
class Layout:
    train: Labels
    test: Labels = field(default_factory=dict)  # empty where the user has made no split
    train_place: str = ""  # such as "Training/"
    test_place: str = ""
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of_parts(cls, parts: Mapping[str, Labels]) -> "Layout":
        """`parts` are named as splits are. One is tested on, and any whose name is no split's are trained on."""
        tests = by_preference([name for name in parts if is_for_testing(name)])
        trains = [name for name in parts if name not in tests]
        if not trains:  # all that has labels is then split, as if it had no such name
            trains, tests = tests, []
        layout = cls({file: label for name in trains for file, label in parts[name].items()})
        layout.train_place = some([name for name in trains if name])
        if tests:
            layout.test, layout.test_place = parts[tests[0]], tests[0]
        for name in tests[1:]:
            layout.leave_out(f"{name} ({counted(len(parts[name]), 'image')}), since {tests[0]} is tested on")
        return layout

    def leave_out(self, what: str) -> None:
        self.notes.append(f"Left out: {what}.")

    def leave_out_files(self, folders: Sequence[Folder], skipped_links: Sequence[str]) -> None:
        if skipped_links:
            self.leave_out(f"links that lead back to folders already read: {some(sorted(set(skipped_links)))}")
        kinds = Counter(ending(name) or "no ending" for folder in folders for name in folder.contents.others)
        if kinds:
            listed = some([f"{count:,} {kind}" for kind, count in kinds.most_common()])
            self.leave_out(f"{counted(kinds.total(), 'file')} that goviz does not read as images: {listed}")

    def class_names(self, root: Folder) -> list[str]:
        """Numbers first, in their own order."""
        names = set(self.train.values())
        require_class_count(len(names), f"{root.path} must have", "classes")
        if strangers := sorted(set(self.test.values()) - names):
            raise GovizError(
                f"These classes are in {self.test_place} but not in the training images: {some(strangers)}."
            )
        return sorted(names, key=lambda name: (int(name) if name.isdecimal() else float("inf"), name))


def by_preference(test_names: Sequence[str]) -> list[str]:
    """test before val, and test before test_extra."""
    return sorted(test_names, key=lambda name: (role_of(name), len(name), name))


def require_class_count(count: int, subject: str, what: str, advice: str = "") -> None:
    if not FEWEST_CLASSES <= count <= MOST_CLASSES:
        raise GovizError(f"{subject} {FEWEST_CLASSES} to {MOST_CLASSES:,} {what}, not {count:,}. {advice}".strip())
