"""`report`, and the metrics that match it."""

import json
import re
import time
from pathlib import Path

import pytest
from prometheus_client import CollectorRegistry, generate_latest
from scipy.stats import fisher_exact

from support.teaching import sample, samples, scanned, teach
from synsift.common.wording import DAY
from synsift.learning import build, teaching
from synsift.settings import load_settings
from synsift.store.history import open_history
from synsift.store.messages import open_store
from synsift.upkeep.live_errors import Promise, chance_of_as_many, compare
from synsift.upkeep.metrics import HomeReadings
from synsift.upkeep.report import live_report

ANN, BOB, EVE = "ann@example.org", "bob@example.org", "eve@example.net"


def rows(volumes):
    return {one.name: (one.messages, one.rescues, one.misses) for one in volumes}


def metrics(home):
    registry = CollectorRegistry()
    registry.register(HomeReadings(home))
    return registry


def test_reports_are_counted_for_whoever_made_them(trained):
    shared, twice, aliased, old, by_all, agreed, regretted, undone = samples("ham", 8, 100)
    scanned(trained, [old], [EVE], "spam", age=15 * DAY)
    scanned(trained, [shared], ["Ann+x@Example.org", BOB, ANN], "spam")
    scanned(trained, [twice], [ANN], "unsure")
    scanned(trained, [twice], [BOB], "unsure")
    scanned(trained, [aliased], ["sales@example.org"], "ham")
    scanned(trained, [by_all], [ANN, EVE], "ham")
    scanned(trained, [agreed, regretted, undone], [BOB], "ham")
    scanned(trained, [sample("ham", 1)], [], "spam")  # taught before it came
    teach(trained, "ham", [shared], teacher=ANN)
    teach(trained, "spam", [twice], teacher="ann@localhost")
    teach(trained, "spam", [aliased, regretted], teacher=BOB)
    teach(trained, "ham", [agreed, regretted], teacher=BOB)
    teaching.undo(trained, load_settings(trained), [teach(trained, "spam", [undone]).taught[0].lesson])
    teach(trained, "ham", [old])
    teach(trained, "spam", [by_all])
    with open_history(trained.path, create=True) as history:
        history.db.execute("UPDATE scans SET time = ? WHERE recipients = ''", (time.time(),))
    report = live_report(trained, time.time() - 30 * DAY)
    assert rows([report.total]) == {"": (10, 2, 3)}
    assert rows(report.users) == {
        ANN: (3, 1, 2), EVE: (2, 1, 1), BOB: (5, 0, 1), "sales@example.org": (1, 0, 0), "": (1, 0, 0),
    }  # fmt: skip
    assert rows(report.domains) == {"example.org": (9, 1, 3), "example.net": (2, 1, 1), "": (1, 0, 0)}
    assert next(iter(rows(report.weeks).values())) == (1, 1, 0)
    assert {time.strptime(week.name, "%Y-%m-%d").tm_wday for week in report.weeks} == {0}
    assert rows([live_report(trained, time.time() - DAY).total]) == {"": (9, 1, 3)}
    with open_store(trained.path, create=True) as store, store.writing():
        store.opinions.set_ignored(BOB, True)
    assert rows([live_report(trained, time.time() - DAY).total]) == {"": (9, 1, 2)}


def test_it_warns_only_beyond_chance_and_of_the_models_own_verdicts(trained, run):
    assert "no mail" in run(trained, "report")
    scanned(trained, samples("ham", 60, 100), label="ham")
    scanned(trained, flagged := samples("ham", 30, 200), label="spam")
    scanned(trained, blocked := samples("ham", 30, 300), label="spam", reason="blocked")
    teach(trained, "ham", [*flagged[:2], *blocked])
    said = run(trained, "report")
    assert "Ham flagged by the model: 2 of 62" in said and "Worse" not in said
    assert metrics(trained).get_sample_value("synsift_worse_than_promised", {"kind": "ham_flagged"}) == 0
    teach(trained, "ham", flagged)
    assert "Worse than promised: 30 of 90 ham" in run(trained, "report", "--since", "1d")
    assert [rate["is_worse"] for rate in json.loads(run(trained, "report", "--json"))["rates"]] == [
        True,
        False,
    ]
    registry = metrics(trained)
    assert registry.get_sample_value("synsift_worse_than_promised", {"kind": "ham_flagged"}) == 1
    assert registry.get_sample_value("synsift_week_reports", {"kind": "rescue"}) == 60
    assert b"@" not in generate_latest(registry)


@pytest.mark.parametrize(
    "counts", [(0, 0, 0, 5), (3, 10, 1, 50), (40, 200_000, 1, 9000), (900, 1000, 800, 1000)]
)
def test_the_chance_is_fishers(counts):
    errors, total, others, other_total = counts
    table = [[errors, total - errors], [others, other_total - others]]
    assert chance_of_as_many(*counts) == pytest.approx(fisher_exact(table, "greater").pvalue, rel=1e-6)


def test_a_small_models_promise_is_a_weak_one():
    assert not compare("ham_flagged", 50, 10_000, [Promise(0, 100, 1)]).is_worse
    assert compare("ham_flagged", 50, 10_000, [Promise(0, 5000, 1)]).is_worse


def test_metrics_tell_of_a_refused_rebuild_and_outlive_a_damaged_history(trained, run):
    teach(trained, "spam", samples("ham", 60, 300))
    teach(trained, "ham", samples("spam", 60, 300))
    build.rebuild_if_due(trained, load_settings(trained))
    (trained.path / "history.db").write_bytes(b"damaged" * 1000)
    registry = metrics(trained)
    assert registry.get_sample_value("synsift_last_rebuild", {"outcome": "refused"}) == 1
    assert 0 < registry.get_sample_value("synsift_model_age_seconds") < 3600
    run(trained, "models", "activate", 2)
    assert registry.get_sample_value("synsift_last_rebuild", {"outcome": "refused"}) == 0


def test_the_manual_has_every_metric_of_the_home_and_of_the_alert_rules(trained):
    root = Path(__file__).parents[2]
    rules, manual = (
        set(re.findall(r"synsift_\w+", (root / name).read_text()))
        for name in ("config/examples/prometheus/alerts.yml", "docs/monitoring.md")
    )
    assert rules | {family.name for family in metrics(trained).collect()} <= manual
