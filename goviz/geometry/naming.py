"""Names that tell runs apart, in tables, pictures and exports."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from goviz.config import Config
from goviz.config.schema import HYPERPARAMETERS, NAMED_SETTINGS
from goviz.runs import Run

DIGITS_SHOWN = 4  # of a digest


class Experiment(NamedTuple):
    config: Config
    images: str  # the data set's identity; empty until it is known

    @classmethod
    def of(cls, run: Run) -> "Experiment":
        return cls(run.config(), run.stored_status().images)


def varied_settings(configs: Sequence[Config]) -> list[str]:
    """Those that differ among the configs, the loss's own first.

    A loss's value is compared under that loss alone. One that differs only because the recipes' or the data sets'
    defaults do is left out, since their names say it.
    """
    seen: dict[tuple[str, str], set[object]] = defaultdict(set)  # by loss, or for all of them, and by name
    for config in configs:
        for name, value in config.values().items():
            seen[config.card.class_name if name in config.loss_values else "", name].add(value)
    untold = {"epochs"} if any(not config.epochs for config in configs) else set()  # by a loop of the user's own
    overridden = {name for config in configs for name in config.overrides()} - {"loss", "data_dir", *untold}
    of_losses = [name for (loss, name), values in seen.items() if loss and len(values) > 1]
    shared = [name for name in (*NAMED_SETTINGS, *HYPERPARAMETERS) if name in overridden and len(seen["", name]) > 1]
    return list(dict.fromkeys(of_losses + shared))


def describe(experiments: Sequence[Experiment], given_names: Sequence[str] = ()) -> list[str]:
    """Each one's loss or given name, with every value that varies among them, default or not. The seed aside."""
    configs = [each.config for each in experiments]
    shared = [name for name in varied_settings(configs) if name in (*NAMED_SETTINGS, *HYPERPARAMETERS)]
    by_loss, images_by_name, files_by_loss = defaultdict(list), defaultdict(set), defaultdict(set)
    weights_by_name = defaultdict[tuple[str, str], set[str]](set)
    for config, images in experiments:
        by_loss[config.card.class_name].append(config)
        images_by_name[config.shown("dataset"), config.cached_size].update([images] if images else [])
        files_by_loss[config.card.title].add(config.loss_digest)
        weights_by_name[config.network, config.shown("weights_file")].update(filter(None, [config.weights_digest]))
    varied_by_loss = {loss: varied_settings(each) for loss, each in by_loss.items()}
    # One data set in two places is one data set.
    if len({images or config.dataset for config, images in experiments}) == 1 or len(images_by_name) == 1:
        shared = [name for name in shared if name != "dataset"]

    names = []
    for place, (config, images) in enumerate(experiments):
        card = config.card
        own = [
            name
            for name, default in config.loss_defaults.items()
            if config[name] != default or name in varied_by_loss[card.class_name]
        ]
        parts = [given_names[place]] if given_names and given_names[place] else [card.title, *map(config.describe, own)]
        parts += [config.describe(name) for name in shared if name != "seed"]
        if len(images_by_name[config.shown("dataset"), config.cached_size]) > 1:
            parts.append(f"images {images[-DIGITS_SHOWN:]}")
        if config.loss_digest and len(files_by_loss[card.title]) > 1:
            parts.append(f"file {config.loss_digest[:DIGITS_SHOWN]}")
        if len(weights_by_name[config.network, config.shown("weights_file")]) > 1:
            parts.append(f"weights {config.weights_digest[:DIGITS_SHOWN]}")
        names.append(", ".join(parts))
    return names


def names_of(runs: Sequence[Run], configs: Sequence[Config] = ()) -> list[str]:
    """By their latest configs, unless others are given."""
    configs = configs or [run.config() for run in runs]
    experiments = [Experiment(config, run.stored_status().images) for run, config in zip(runs, configs, strict=True)]
    return describe(experiments, [run.given_name for run in runs])


def titles_of(runs: Sequence[Run], configs: Sequence[Config] = ()) -> list[str]:
    """With the seed too, where that varies."""
    names = names_of(runs, configs)
    if len({run.first_config.seed for run in runs}) == 1:
        return names
    return [f"{name}, seed {run.first_config.seed}" for name, run in zip(names, runs, strict=True)]
