"""WordNet's morphology, as morphy(7WN) describes it: irregular forms first, then suffix rules.

Everything here works on plain spellings, in which punctuation is a space, so that "e-mail" and
"e mail" are one entry. The rules only propose base forms; the lexicon keeps those that it lists.
"""

import re
from collections.abc import Mapping, Sequence

NOUN, VERB, ADJECTIVE, ADVERB = PARTS_OF_SPEECH = range(4)

# Per part of speech: (the inflected ending, the base form's ending).
SUFFIX_RULES: tuple[tuple[tuple[str, str], ...], ...] = (
    (
        *(("s", ""), ("ses", "s"), ("ves", "f"), ("xes", "x"), ("zes", "z")),
        *(("ches", "ch"), ("shes", "sh"), ("men", "man"), ("ies", "y")),
    ),
    (("s", ""), ("ies", "y"), ("es", "e"), ("es", ""), ("ed", "e"), ("ed", ""), ("ing", "e"), ("ing", "")),
    (("er", ""), ("est", ""), ("er", "e"), ("est", "e")),
    (),
)

# WordNet has only nouns, verbs, adjectives and adverbs, so what it lists under these spellings is some
# other word: "in" is an inch, "who" an organisation, and the "don" of "don't" a Spanish gentleman.
_WITHOUT_SENSE = """
    a b c d e f g h i j k l m n o p q r s t u v w x y z
    an as at by in of on or so to but for nor off out per via yet than till unto upon while
    he it me us his its who why mine ours thou whos
    can may must might shall will
    don haven ain isn shan re ll ve
"""
FUNCTION_WORDS = frozenset(_WITHOUT_SENSE.split())

# Entries whose words nearly always meet by chance: "to do" is rarely a to-do, or "has been" a has-been.
_CHANCE = """
    a list, a one, and how, and so, be on, can do, come to, do in, do it, get it, get to, go to, has been,
    have it off, have on, i d, in that, in this, make it, on it, on that, out to, to be, to do, to it,
    to that, with it, would be, write on
"""
CHANCE_PHRASES = frozenset(phrase.strip() for phrase in _CHANCE.split(","))

_WORD = re.compile(r"[^\W_]+")
_DOUBLES_ITS_CONSONANT = re.compile(r"(?:qu|[^aeiou])*[aeiou][^aeiouwxy]")


def plain_spelling(text: str) -> str:
    return " ".join(_WORD.findall(text.lower()))


def proposed_bases(word: str, part: int, irregular: Mapping[str, Sequence[str]]) -> list[str]:
    """The word itself, and what it may be an inflection of in this part of speech."""
    if word in irregular:
        return [word, *irregular[word]]
    bases = [word, *(word.removesuffix(old) + new for old, new in SUFFIX_RULES[part] if word.endswith(old))]
    if part == VERB and " " in word:
        verb, rest = word.split(" ", 1)
        bases += [f"{base} {rest}" for base in proposed_bases(verb, VERB, irregular)[1:]]
    return bases


def is_far_fetched(word: str, base: str, part: int) -> bool:
    """Whether the rules allow a reading that should yield to any other, however frequent its base.

    "sites" is not "sit", "hoped" is not "hop", and an "owner" is not more "own".
    """
    ending = word.removeprefix(base)
    if part == ADJECTIVE:
        return ending in ("er", "r")
    if part == VERB and ending == "es":
        return not base.endswith(("s", "x", "z", "ch", "sh", "o"))
    return part == VERB and ending in ("ed", "ing") and bool(_DOUBLES_ITS_CONSONANT.fullmatch(base))
