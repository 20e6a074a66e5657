"""The form for the next run's settings. A field that is left empty keeps the value that it shows in grey."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from goviz import GovizError
from goviz.config import Config, parse_config
from goviz.config.cards import cards
from goviz.config.choices import joined_names, meant, split_names
from goviz.config.defaults import (
    DATASETS,
    DEVICES,
    NETWORKS,
    PRETRAINED,
    RECIPES,
    is_pretrained,
    takes_data_dir,
    title_of,
)
from goviz.config.hyperparameters import Hyperparameter
from goviz.config.parsing import AUGMENTATIONS, PRETRAINED_SETTINGS, SCRATCH_SETTINGS
from goviz.config.schema import HYPERPARAMETERS
from goviz.hosts.streamlit import own_images, visit
from goviz.hosts.streamlit.text import plain, problem

LOSS_HYPERPARAMETERS = sorted({name for card in cards().values() for name in card.hyperparameters})
FIELDS_PER_ROW = 4
EVERY_CLASS = ","  # names none. An empty field would keep those of the run on the stage.


@dataclass
class Settings:
    """A config, built up field by field. A value that is wrong is named, and left out."""

    inherited: dict[str, Any]  # overrides, from the run on the stage
    loss_on_stage: str = ""  # whose sliders those follow
    missing_images: str = ""  # the place of that run's, if they have gone
    asked: dict[str, str] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    is_open: bool = False  # whether the popover is, so that problems can stand by their fields

    @property
    def config(self) -> Config:
        return self._config_with(self.asked)

    @property
    def follows_sliders(self) -> bool:
        return self.config.loss == self.loss_on_stage

    @property
    def _inherited_dataset(self) -> str:
        return self.inherited.get("dataset", Config.dataset)

    @property
    def _inherited_network(self) -> str:
        return self.inherited.get("network", Config.network)

    def take(self, name: str, text: str | None, place: DeltaGenerator | None = None) -> None:
        visit.current().keep_in_address(name, text := (text or "").strip())
        if not text:
            return
        try:
            self._config_with(self.asked | {name: text})
            self.asked[name] = text
        except GovizError as error:
            self.refuse(str(error), place)

    def refuse(self, reason: str, place: DeltaGenerator | None) -> None:
        self.problems.append(reason)
        if place and self.is_open:
            with place:
                problem(reason)

    def _config_with(self, asked: Mapping[str, str]) -> Config:
        outdated = ["data_dir"] if "dataset" in asked else []
        if "dataset" in asked and parse_config({"dataset": asked["dataset"]}).dataset != self._inherited_dataset:
            outdated.append("unknown_classes")
        if "loss" in asked and parse_config({"loss": asked["loss"]}).loss != self.inherited.get("loss", Config.loss):
            outdated += LOSS_HYPERPARAMETERS
        if asked.get("network", self._inherited_network) != self._inherited_network:
            outdated += PRETRAINED_SETTINGS
        # A frozen body takes no augmentation, and a pretrained network's image size is another matter than a folder's.
        if is_pretrained(asked.get("network", self._inherited_network)) != is_pretrained(self._inherited_network):
            outdated += [*AUGMENTATIONS, *SCRATCH_SETTINGS, "image_size"]
        if "finetune" in (*asked, *outdated) and self.inherited.get("finetune"):
            outdated += AUGMENTATIONS
        return parse_config(
            {name: value for name, value in self.inherited.items() if name not in outdated} | dict(asked)
        )


def loss_field(settings: Settings) -> None:
    placeholder = settings.config.card.title + ", as on the stage" * settings.follows_sliders
    titles = {name: card.title for name, card in cards().items()}
    loss = _choice("loss", titles, placeholder, lambda name: titles.get(name, name), label_visibility="collapsed")
    settings.take("loss", loss)


def chosen_loss() -> str:
    """The loss field's value, before that field is drawn."""
    return st.session_state.get("loss", meant(visit.current().given("loss"), cards())) or Config.loss


def popover(settings: Settings, with_loss: bool) -> DeltaGenerator:
    """Returns a place in it, for what is wrong with the user's images."""
    opened = st.popover("Settings", icon=":material/tune:", key="settings", on_change="rerun")
    settings.is_open = bool(opened.open)
    with opened, st.container(width=640, gap="xsmall"):
        if with_loss:
            _loss_fields(settings)
        choosers, uploader, by_the_images = st.columns(FIELDS_PER_ROW), st.container(), st.container()
        with uploader:
            own_dataset, is_usable = own_images.chooser(
                lambda reason: settings.refuse(reason, by_the_images), *st.columns(2)
            )
        choices = {"recipe": RECIPES, "dataset": DATASETS, "network": [*NETWORKS, *PRETRAINED], "device": DEVICES}
        for column, (name, valid) in zip(choosers, choices.items(), strict=True):
            overridden = name == "dataset" and bool(own_dataset or not is_usable)
            with column:
                placeholder = "your own" if overridden else title_of(settings.config.shown(name))
                options = {"disabled": overridden, "accept_new_options": name == "network"}  # any timm/NAME
                chosen = _choice(name, valid, placeholder, title_of, keeps_unknown=name != "dataset", **options)
            settings.take(name, own_dataset if overridden else chosen, by_the_images)
        _copy_field(settings, by_the_images)
        _weights_field(settings, by_the_images)
        _unknown_classes_field(settings, by_the_images)
        _number_fields(settings, HYPERPARAMETERS, lambda name: settings.config.shown(name))
    return by_the_images


def _loss_fields(settings: Settings) -> None:
    config, stay = settings.config, visit.current()
    for name in LOSS_HYPERPARAMETERS:
        stay.keep_in_address(name)
    starting = {name: replace(each, label=each.at_the_start) for name, each in config.card.hyperparameters.items()}
    # The address's values are not for a loss that has been chosen since, and each loss has fields of its own.
    arrived = settings.asked.get("loss") in (None, meant(stay.given("loss"), cards()))
    _number_fields(
        settings,
        starting,
        lambda name: "as on the stage" if settings.follows_sliders else config.shown(name),
        key=config.loss,
        from_address=arrived,
    )


def _copy_field(settings: Settings, place: DeltaGenerator) -> None:
    given, text = visit.current().given("data_dir"), ""
    if takes_data_dir(settings.config.dataset):
        placeholder = Path(settings.config.data_dir).name or "Leave empty to download it"
        text = place.text_input("Your copy of this data set", given, key="data_dir", placeholder=placeholder)
    settings.take("data_dir", text, place)


def _weights_field(settings: Settings, place: DeltaGenerator) -> None:
    given, text = visit.current().given("weights_file"), ""
    if settings.config.is_pretrained:
        placeholder = settings.config.shown("weights_file") or "Leave empty to download them"
        text = place.text_input(
            "Your .safetensors file of its weights", given, key="weights_file", placeholder=placeholder
        )
    settings.take("weights_file", text, place)


def _unknown_classes_field(settings: Settings, place: DeltaGenerator) -> None:
    given, inherited = visit.current().given("unknown_classes"), settings.config.unknown_classes
    st.session_state.setdefault("unknown_classes", [given] if given == EVERY_CLASS else split_names(given))
    choices = [EVERY_CLASS] if inherited else []
    if settings.is_open:  # a closed form must not wait for the images
        choices += own_images.class_names(settings.config)
    chosen = place.multiselect(
        "Unknown classes",
        list(dict.fromkeys([*choices, *st.session_state["unknown_classes"]])),
        format_func=lambda name: "None: train on every class" if name == EVERY_CLASS else name,
        key="unknown_classes",
        help="These are kept out of training. Their test images are shown as unknowns, and never count in accuracy.",
        placeholder=", ".join(split_names(inherited)) or "None",
        select_all=False,
        accept_new_options=True,  # a data set that is still to be downloaded has no names yet
    )
    names = [name for name in chosen if name != EVERY_CLASS]
    settings.take("unknown_classes", joined_names(names) if names else "".join(chosen), place)


def _number_fields(
    settings: Settings,
    hyperparameters: Mapping[str, Hyperparameter],
    placeholder_of: Callable[[str], str],
    key: str = "",
    from_address: bool = True,
) -> None:
    """Text fields, so that `parse` has the one message for whatever is wrong, here or in the address."""
    names = list(hyperparameters)
    for start in range(0, len(names), FIELDS_PER_ROW):
        columns, below = st.columns(FIELDS_PER_ROW), st.container()
        for column, name in zip(columns, names[start:], strict=False):
            hyperparameter = hyperparameters[name]
            text = column.text_input(
                plain(hyperparameter.label),
                visit.current().given(name) if from_address else "",
                key=f"{key} {name}",
                placeholder=placeholder_of(name),
                help=f"{plain(hyperparameter.help)} `{name}` is {hyperparameter.range}.",
            )
            settings.take(name, text, below)


def _choice(
    name: str,
    valid: Collection[str],
    placeholder: str,
    title_of: Callable[[str], str],
    keeps_unknown: bool = True,
    **options: Any,
) -> str | None:
    """A wrong value in the address is among the choices, so that it can be seen and mended."""
    given = visit.current().given(name)
    start = meant(given, valid) or (given if keeps_unknown else "")
    choices = list(dict.fromkeys([*valid, *filter(None, [start])]))
    # With an index, the box could never be emptied again.
    st.session_state.setdefault(name, start or None)
    return st.selectbox(name.capitalize(), choices, None, title_of, name, placeholder=placeholder, **options)
