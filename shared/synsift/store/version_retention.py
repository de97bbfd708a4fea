"""Which model versions stay to roll back to. No file or clock is read here."""

from collections.abc import Mapping

from synsift.common.wording import DAY

# A model file is some 19 MB, so a large `keep` must not triple the folder.
MOST_PERIODS = 7


def week_of(when: float) -> int:
    """Weeks start on Monday, in UTC. 1970 began on a Thursday."""
    return int((when // DAY + 3) // 7)


def worth_keeping(created: Mapping[int, float], keep: float) -> set[int]:
    """Of versions with their times: the newest `keep`, and the last of as many days and of as many weeks.

    Only periods that have a version count, so a quiet month costs none. While there are too few weeks the
    oldest version stays too, or a first day's corrections would leave nothing from before them.
    """
    oldest_first = sorted(created)
    periods = int(min(keep, MOST_PERIODS))
    days = {created[number] // DAY: number for number in oldest_first}
    weeks = {week_of(created[number]): number for number in oldest_first}
    return {
        *oldest_first[-int(min(keep, len(created))) :],
        *sorted(days.values())[-periods:],
        *sorted(weeks.values())[-periods:],
        *oldest_first[: len(weeks) < periods],
    }
