"""The terms on which the losses are raced, checked before anything slow begins."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from goviz import GovizError
from goviz.config import Change, Config, parse_config
from goviz.config.cards import cards
from goviz.config.choices import choose, joined_names
from goviz.config.defaults import PHOTO_NETWORK
from goviz.config.parsing import choose_loss
from goviz.config.schema import HYPERPARAMETERS, NAMED_SETTINGS
from goviz.datasets import Dataset
from goviz.datasets.cache import open_as_in
from goviz.photos.rankings import AIMS

SEEDS = 3
TRIES = 3  # of each loss's main setting
VALIDATION_SHARE, MOST_VALIDATION_IMAGES = 0.2, 5000
UNKNOWN_SHARE = 0.2  # of the classes, where the user has named none


class Contest(NamedTuple):
    aim: str
    shared: Config  # but for the loss
    losses: list[str]
    has_drawn_lots: bool = False  # for its unknown classes, which the user does want learned

    @classmethod
    def parsed(cls, aim: str, given: Mapping[str, Any], losses: Sequence[str] = ()) -> "Contest":
        allowed = [name for name in (*NAMED_SETTINGS, *HYPERPARAMETERS) if name not in ("loss", "holdout")]
        labels = {name: each.label for name, each in HYPERPARAMETERS.items() if name in allowed}
        named = {choose("A setting that every loss shares", name, allowed, labels): given[name] for name in given}
        shared = parse_config({"network": PHOTO_NETWORK} | named)
        if not shared.is_pretrained:
            raise GovizError(
                f"This needs a pretrained network, timm/NAME. To compare on {shared.network}, use a sweep."
            )
        return cls(choose("The aim", aim, AIMS), shared, list(dict.fromkeys(map(choose_loss, losses or cards()))))

    def on(self, key: str) -> "Contest":
        """With any unknown classes that its aim needs. Refuses a data set that cannot serve the aim."""
        contest, dataset = self, open_as_in(self.shared, key)
        if self.aim == "reject" and not dataset.unknown:
            contest = self._replace(
                shared=replace(self.shared, unknown_classes=_some_classes(dataset)), has_drawn_lots=True
            )
        if self.aim == "retrieve":
            sizes = np.bincount((dataset.unknown or dataset.test).labels)
            if np.count_nonzero(sizes) < 2 or sizes.max() < 2:
                kind = "unknown classes" if dataset.unknown else "classes"
                raise GovizError(f"To measure retrieval takes two {kind} with test images, and one with two or more.")
        validating = contest.validating(key)
        try:
            open_as_in(validating, key)
        except GovizError as error:
            raise GovizError(
                f"There are too few images: a fifth of those for training, {validating.holdout:,}, are to validate on, "
                "and must include both known classes and any unknown ones."
            ) from error
        return contest

    def validating(self, key: str) -> Config:
        """With training images in place of the test split."""
        count = round(VALIDATION_SHARE * len(open_as_in(replace(self.shared, unknown_classes=""), key).train))
        return replace(self.shared, holdout=min(max(count, 1), MOST_VALIDATION_IMAGES))


def with_loss(shared: Config, loss: str, **values: float) -> Config:
    config = replace(shared, loss=loss, loss_values=cards()[loss].defaults_in(shared.feature_dim))
    return config.after(Change(0, name, value) for name, value in values.items())


def search_of(config: Config) -> tuple[str, list[float]]:
    """The loss's main setting, and the values to try: its default first, then those two stops away on its slider.

    Soft-max has no setting, so its tries go to the learning rate.
    """
    name, slider = next(iter(config.tunable.items()))
    stops = [stop for stop in slider.stops if stop or name != "lr"]
    place = int(np.abs(np.array(stops) - config[name]).argmin())
    others = [stops[place + offset] for offset in (-2, 2, -4, 4, -1, 1) if 0 <= place + offset < len(stops)]
    return name, [config[name], *others][:TRIES]


def _some_classes(dataset: Dataset) -> str:
    if len(names := dataset.class_names) < 3:
        raise GovizError("To measure rejection takes three classes or more: two to train on, and one to be unknown.")
    tested = np.random.default_rng(0).permutation(np.unique(dataset.test.labels))
    return joined_names(names[label] for label in tested[: max(1, round(UNKNOWN_SHARE * len(names)))])
