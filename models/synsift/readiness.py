"""Whether there is enough labelled mail for a model whose threshold can be trusted."""

FEWEST_PER_CLASS = 10


def missing_for_training(ham: int, spam: int) -> str | None:
    """What is still needed, such as "4 more ham and 10 more spam", or None."""
    counts = {"ham": ham, "spam": spam}
    needs = [
        f"{FEWEST_PER_CLASS - count} more {label}"
        for label, count in counts.items()
        if count < FEWEST_PER_CLASS
    ]
    return " and ".join(needs) or None
