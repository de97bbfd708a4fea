"""Invented mail that no pipeline separates perfectly, with something in it for every setting to act on."""

import random

from support.teaching import mail
from synsift.mail import parse

_HAM = """
meeting report agenda lunch budget review teacher garden violin cello piano guitar flute kitchen oak
pine maple cat dog horse doctor nurse lawyer bank river
""".split()  # noqa: SIM905
_SPAM = """
prize lottery casino pill viagra aspirin drug jackpot loan mortgage bargain winner cash poker roulette
diamond ruby gold silver watch whisky vodka wine bank money
""".split()  # noqa: SIM905
_EITHER = """
The the was Was a of offering offered offers went go mice won't will not asap fyi plz please wow hmmm 😀
:-) Today today people house letter number table chair truck car bus apple
""".split()  # noqa: SIM905


def varied_mail(count, seed=0):
    """Raw messages, and whether each is spam."""
    draw = random.Random(seed)
    raws, is_spam = [], [number % 5 in (1, 3) for number in range(count)]
    for number, spam in enumerate(is_spam):
        own, other = (_SPAM, _HAM) if spam else (_HAM, _SPAM)
        words = (
            draw.choices(own, k=8) + draw.choices(other, k=draw.randrange(3)) + draw.choices(_EITHER, k=12)
        )
        draw.shuffle(words)
        body = " ".join(words) + f" https://{draw.choice(own)}.example.com/"
        raws.append(
            mail(body, draw.choice(own + _EITHER[:5]), f"{draw.choice(own)}@example.org", number=number)
        )
    return raws, is_spam


def varied_messages(count, seed=0):
    raws, is_spam = varied_mail(count, seed)
    return [parse(raw) for raw in raws], is_spam
