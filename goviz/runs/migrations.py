"""Earlier formats, brought up to date as they are read. The files themselves stay as they are."""

from typing import Any

from goviz import GovizError
from goviz.config.cards import card_of
from goviz.config.defaults import takes_data_dir

FORMAT = 2


def upgraded_run(about: dict[str, Any]) -> dict[str, Any]:
    """The contents of run.json."""
    if about["format"] > FORMAT:
        raise GovizError(f"It has format {about['format']}; this goviz reads up to {FORMAT}. Upgrade goviz.")
    if about["format"] == 1:
        config = _config_of_format_1(about["settings"])
        about = {"format": 2, "created": about["created"], "origin": about["origin"], "sweep": "", "config": config}
    return about


def upgraded_frame(about: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had two sets of points, and did not list them."""
    return {"sets": ["test", "train"]} | about


def _config_of_format_1(settings: dict[str, Any]) -> dict[str, Any]:
    """It kept the loss's numbers and the training's in one table, and allowed a data_dir that nothing read."""
    config = dict(settings)
    values = config.pop("values")
    if card := config["own_card"]:
        card["hyperparameters"] = card.pop("knobs")
    of_the_loss = card["hyperparameters"] if card else card_of(config["loss"]).hyperparameters
    config["loss_values"] = {name: value for name, value in values.items() if name in of_the_loss}
    if not takes_data_dir(config["dataset"]):
        config["data_dir"] = ""
    return config | {name: value for name, value in values.items() if name not in of_the_loss}
