from synsift.common.wording import DAY
from synsift.store.version_retention import worth_keeping

MONDAY = 20_822 * DAY  # 4 January 2027


def kept_after(times, keep=5):
    """Pruned after each rebuild, as in a home."""
    kept, most = {}, 0
    for number, when in enumerate(times, 1):
        kept[number] = when
        kept = {number: kept[number] for number in worth_keeping(kept, keep)}
        most = max(most, len(kept))
    return dict(sorted(kept.items())), most


def test_a_first_days_corrections_leave_the_first_model():
    kept, _ = kept_after([MONDAY + 60 * minute for minute in range(30)])
    assert list(kept) == [1, 26, 27, 28, 29, 30]


def test_a_busy_site_keeps_its_last_days_and_sundays_within_a_bound():
    kept, most = kept_after([MONDAY + 3600 * hour for hour in range(24 * 70)])
    days = [(when - MONDAY) // DAY for when in kept.values()]
    assert days == [41, 48, 55, 62, 65, 66, 67, 68, 69, 69, 69, 69, 69]
    assert most == 13


def test_the_model_from_before_a_burst_outlasts_a_quiet_year():
    kept, _ = kept_after([MONDAY, MONDAY + 60, *(MONDAY + 365 * DAY + minute * 60 for minute in range(40))])
    assert 2 in kept


def test_a_clock_that_jumps_loses_none_of_the_newest():
    kept, most = kept_after([MONDAY + (-1) ** step * step * 9 * DAY for step in range(40)])
    assert kept.keys() >= {36, 37, 38, 39, 40} and most <= 13


def test_no_limit_keeps_all():
    assert worth_keeping({1: 0, 2: 1, 3: 2}, float("inf")) == {1, 2, 3}
    assert worth_keeping({}, 5) == set()
