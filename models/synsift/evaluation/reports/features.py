"""The fuzzy report as people read it: some of its views, by the paper's rule or by the scaled one."""

import itertools
from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import asdict, replace

from synsift.evaluation.reports.summary import Table
from synsift.evaluation.results import FeatureReport, FeatureRow

BANDS = {"r": "high", "m": "middle", "lr": "low", "ir": "lowest"}
LABELS = {"RL": "relevant", "MD": "moderate", "LRL": "slight", "IRL": "irrelevant"}
EVERY = "All features"
KINDS = {
    "Words and concepts": ("words", "concepts"),
    "Links and structure": ("links", "structure"),
    "Pieces of text": ("text_ngrams", "text_shapes"),
    "Headers": ("headers", "header_ngrams", "header_shapes"),
}
SCALED_RULE = (
    "Scaled labels are ours, and select nothing. X is how far the feature's rate exceeds the other classes', "
    "Y its count on a logarithmic scale, and the label the lower of their bands."
)
PAPERS_RULE = (
    "The paper's rule makes the selection. X is the class's share of the feature's occurrences, and Y the "
    "feature's share of the class's. In a large vocabulary nearly every Y is lowest, so Z decides."
)


def kinds_in(report: FeatureReport) -> list[str]:
    """The first is the one to open on."""
    views = {tally.view for tally in report.tallies}
    return [*(kind for kind, members in KINDS.items() if views.intersection(members)), EVERY]


def viewed(report: FeatureReport, kind: str, is_scaled: bool) -> FeatureReport:
    """A report of format 1 knows neither views nor the scaled rule, and stays whole."""
    if not report.tallies:
        return report
    views = KINDS.get(kind) or [tally.view for tally in report.tallies]
    tallies = [tally for tally in report.tallies if tally.view in views and tally.is_scaled == is_scaled]
    rows = [row for row in report.rows if row.view in views]
    if is_scaled:
        rows = _by_turns(list(map(_scaled, rows)))
    return replace(
        report,
        labels=report.scaled_labels if is_scaled else report.labels,
        counts=_summed([tally.counts for tally in tallies]),
        chosen=_summed([tally.chosen for tally in tallies]),
        rows=rows,
    )


def opening(report: FeatureReport) -> FeatureReport:
    return viewed(report, kinds_in(report)[0], is_scaled=True)


def decision_table(report: FeatureReport) -> Table:
    """The fuzzy decision matrix as its paper prints it, most relevant first."""
    order = range(len(report.bands))[::-1]
    rows = [
        (
            f"X {report.bands[x]}",
            *(f"{report.labels[x][y]} {report.chosen[x][y]:,}/{report.counts[x][y]:,}" for y in order),
        )
        for x in order
    ]
    title = f"The paper's decision matrix in run {report.run}: label, and features chosen/seen"
    return Table(title, ("", *(f">Y {report.bands[y]}" for y in order)), rows)


def leading_table(report: FeatureReport, limit: int) -> Table:
    """The features that say most, in few enough columns to read."""
    papers = {(row.name, row.view): row.label for row in reversed(report.rows)}
    rows = [
        (
            row.name, row.view, row.class_name, f"{row.z:,g}", LABELS[row.label],
            LABELS[papers[row.name, row.view]], "yes" if row.chosen else "no",
        )
        for row in opening(report).rows[:limit]
    ]  # fmt: skip
    label = "Scaled label" if report.tallies else "Label"
    columns = ("Feature", "View", "Class", ">Z", label, "Paper's label", "Chosen")
    return Table(f"{kinds_in(report)[0]}, best first", columns, rows)


def features_table(report: FeatureReport) -> Table:
    """Every listed feature by both rules, in the order of the paper's."""
    columns = (
        "Feature", "Class", ">X", ">Y", ">Z", "X band", "Y band", "Label", "Chosen", "Also chosen by", "View",
        "Scaled class", ">Scaled X", ">Scaled Y", "Scaled label",
    )  # fmt: skip
    rows = [
        (
            row.name, row.class_name, f"{row.x:.1f}", f"{row.y:.3f}", f"{row.z:g}", row.x_band, row.y_band,
            row.label, "yes" if row.chosen else "no", ", ".join(row.also_chosen_by), row.view,
            *((s.class_name, f"{s.x:.1f}", f"{s.y:.1f}", s.label) if (s := row.scaled) else [""] * 4),
        )
        for row in report.rows
    ]  # fmt: skip
    return Table("Features, best first", columns, rows)


def _scaled(row: FeatureRow) -> FeatureRow:
    return replace(row, **asdict(row.scaled)) if row.scaled else row


def _by_turns(rows: list[FeatureRow]) -> list[FeatureRow]:
    """Best first. Within a label the classes take turns, or the largest would fill the screen."""
    turns: dict[tuple[str, str], Iterator[int]] = defaultdict(itertools.count)
    ranks = {label: rank for rank, label in enumerate(LABELS)}
    commonest = sorted(rows, key=lambda row: -row.z)
    return sorted(commonest, key=lambda row: (ranks[row.label], next(turns[row.label, row.class_name])))


def _summed(matrices: list[list[list[int]]]) -> list[list[int]]:
    return [list(map(sum, zip(*rows, strict=True))) for rows in zip(*matrices, strict=True)]
