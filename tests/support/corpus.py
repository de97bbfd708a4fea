"""A small invented corpus that a classifier can learn, though not perfectly."""

import csv
import random

HAM_WORDS = "meeting report agenda lunch budget review teacher garden violin schedule kitchen minutes".split()  # noqa: SIM905
SPAM_WORDS = "prize lottery casino pill viagra jackpot loan bargain winner cash roulette poker".split()  # noqa: SIM905
COMMON_WORDS = "today please the your about with time letter number people world house".split()  # noqa: SIM905


def labelled_texts(count=160, seed=0):
    """Pairs of label and text, alternating. Every 25th text reads like the other class."""
    draw = random.Random(seed)
    for number in range(count):
        is_spam = number % 2 == 1
        own = SPAM_WORDS if is_spam != (number % 25 == 0) else HAM_WORDS
        words = draw.choices(own, k=5) + draw.choices(COMMON_WORDS, k=5)
        yield "spam" if is_spam else "ham", " ".join(words)


def write_table(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("label", "text"), *rows])
    return path
