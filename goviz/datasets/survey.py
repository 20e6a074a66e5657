"""A folder's layout, from its class folders or from its tables."""

from pathlib import Path

from goviz import GovizError
from goviz.datasets.class_folders import layout_of_folders
from goviz.datasets.label_tables import layout_of_tables, tables_near
from goviz.datasets.layout import Layout
from goviz.datasets.table_columns import UnclearTable
from goviz.datasets.tree import Folder
from goviz.phrases import some


def survey(path: Path) -> tuple[Layout, list[str]]:
    """The layout, and the classes' names."""
    root = Folder(path)
    layout = _with_tables(root, tables) if (tables := tables_near(root)) else layout_of_folders(root)
    return layout, layout.class_names(root)


def _with_tables(root: Folder, tables: list[str]) -> Layout:
    try:
        by_folders = layout_of_folders(root)
    except GovizError as error:
        if by_tables := layout_of_tables(root, tables):
            return by_tables
        raise GovizError(f"{error} No image here is named and labelled in {some(tables)}.") from error

    try:
        by_tables = layout_of_tables(root, tables)
    except UnclearTable:
        by_tables = None
    if by_tables and _adds_a_split(by_tables, by_folders, tables):
        return by_tables
    by_folders.leave_out(f"{some(tables)}, since the folders give the classes")
    return by_folders


def _adds_a_split(by_tables: Layout, by_folders: Layout, tables: list[str]) -> bool:
    """Refuses tables that group the images otherwise than the folders do. The classes' names may differ."""
    in_tables, in_folders = by_tables.train | by_tables.test, by_folders.train | by_folders.test
    label_of_folder: dict[str, str] = {}
    folder_of_label: dict[str, str] = {}
    for file in sorted(in_tables.keys() & in_folders.keys()):
        label, folder = in_tables[file], in_folders[file]
        if label_of_folder.setdefault(folder, label) != label or folder_of_label.setdefault(label, folder) != folder:
            raise GovizError(
                f"{some(tables)} and the folders disagree about the classes: {file} is labelled {label!r}. "
                "To use the folders, remove the table. To use the table, move the images into one folder."
            )
    covers_the_folders = in_tables.keys() >= set(by_folders.train)
    return bool(by_tables.test) and not by_folders.test and covers_the_folders
