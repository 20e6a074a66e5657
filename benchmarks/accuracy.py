"""Tables of docs/results.md: `python -m benchmarks.accuracy`. Finished runs in GOVIZ_HOME are used again."""

from goviz.config import parse_config
from goviz.config.cards import cards
from goviz.geometry.comparison import group_by_seed
from goviz.geometry.naming import titles_of
from goviz.geometry.tables import Table, measure_table, shape_table
from goviz.inference.retrieval import retrieval_of
from goviz.lessons.catalog import MISLABELLED, recorded
from goviz.lessons.evidence import LESSON_MEASURES
from goviz.lessons.quoting import mean_of
from goviz.sweeps.results import markdown_table
from goviz.training.foreground import trained

HELPED = {"alpha": "auto", "lam": "auto", "hidden": 128, "side_head": 1}
TABLES = {
    "GO after one epoch": [{"epochs": 1, "seed": seed} | given for given in ({}, HELPED) for seed in range(5)],
    "Every loss after three epochs": [
        {"loss": loss, "epochs": 3, "seed": seed} for loss in cards() for seed in range(3)
    ],
}
DEFAULT_MEASURES = (
    "accuracy",
    "map_at_r",
    "clothes_auroc_knn",
    "clothes_auroc_norm",
    "angular_spread",
    "radial_spread",
    "smallest_angle",
)


def recorded_table(runs, measures):
    rows = [
        [title, *(mean_of(measure, run.id) for measure in measures)]
        for run, title in zip(runs, titles_of(runs), strict=True)
    ]
    header = ["Run", *(LESSON_MEASURES[measure].label for measure in measures)]
    return markdown_table(Table(header, rows, set())).replace("\N{NO-BREAK SPACE}", " ")


if __name__ == "__main__":
    print(recorded_table([recorded(loss) for loss in cards()], DEFAULT_MEASURES), end="\n\n")
    print(recorded_table([recorded(**given) for given in MISLABELLED], ["accuracy"]), end="\n\n")
    for title, cells in TABLES.items():
        groups = group_by_seed([trained(parse_config(cell)) for cell in cells])
        for run in (run for group in groups for run in group.runs):
            retrieval_of(run)
        tables = "\n\n".join(markdown_table(table(groups)) for table in (measure_table, shape_table))
        lowest = ", ".join(f"{group.name} {group.values('accuracy').min():.2%}" for group in groups)
        print(f"## {title}\n\n{tables}\n\nLowest seed: {lowest}\n")
