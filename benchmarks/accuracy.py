"""The tables of docs/results.md: `python -m benchmarks.accuracy`. Finished runs in GOVIZ_HOME are used again."""

from goviz.config import parse_config
from goviz.config.cards import cards
from goviz.geometry.comparison import group_by_seed
from goviz.geometry.tables import measure_table, shape_table
from goviz.inference.retrieval import retrieval_of
from goviz.lessons.catalog import PAPER_LOSSES, SEEDS
from goviz.sweeps.results import markdown_table
from goviz.training.foreground import trained

HELPED = {"alpha": "auto", "lam": "auto", "hidden": 128, "side_head": 1}
TABLES = {
    "GO after one epoch": [{"epochs": 1, "seed": seed} | given for given in ({}, HELPED) for seed in range(5)],
    "GO after two epochs": [{"epochs": 2, "seed": seed} for seed in range(5)],
    "Every loss after three epochs": [{"loss": loss, "epochs": 3, "seed": seed} for loss in cards() for seed in SEEDS],
    "The default run": [
        {"loss": loss, "seed": seed} for loss in cards() for seed in (SEEDS if loss in PAPER_LOSSES else [0])
    ],
    "40% label noise": [{"loss": loss, "label_noise": 0.4} for loss in ("softmax", "go", "sl", "gce")],
}

if __name__ == "__main__":
    for title, cells in TABLES.items():
        groups = group_by_seed([trained(parse_config(cell)) for cell in cells])
        for run in (run for group in groups for run in group.runs):
            retrieval_of(run)
        tables = "\n\n".join(markdown_table(table(groups)) for table in (measure_table, shape_table))
        lowest = ", ".join(f"{group.name} {group.values('accuracy').min():.2%}" for group in groups)
        print(f"## {title}\n\n{tables}\n\nLowest seed: {lowest}\n")
