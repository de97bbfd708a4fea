"""Compile the letters that pass for ASCII ones into synsift/mail/look_alikes.txt.

The source is Unicode's confusables data (UTS #39) as the confusable-homoglyphs package ships it.
Loading that costs each process 50 ms; the compiled table costs none worth measuring.
"""

import re
import string
import sys
import unicodedata
from pathlib import Path

from confusable_homoglyphs.confusables import confusables_data

TABLE = Path(__file__).parents[1] / "shared/synsift/mail/look_alikes.txt"
NOTICE = (
    "# Written by scripts/build_look_alikes.py from Unicode's confusables data.\n"
    "# Copyright Unicode, Inc. Used under the Unicode License, https://www.unicode.org/license.txt\n"
)
# Below this lie the letters of living Latin alphabets, such as the Turkish dotless i.
FIRST_FOREIGN = 0x250
# Common stand-ins that the data ties to no ASCII letter. Epsilon and its kin are filed under the first.
UNLISTED = {"ꞓ": "e", "ω": "w", "χ": "x", "п": "n"}
# Letters that their names describe as a restyled ASCII letter, and that NFKC leaves alone.
RESTYLED = re.compile(
    r"LATIN (?:LETTER SMALL CAPITAL|SMALL LETTER (?=KRA))\s?([A-Z])(?:RA)?"
    r"|NEGATIVE (?:CIRCLED|SQUARED) LATIN CAPITAL LETTER ([A-Z])"
)


def restyled(char: str) -> str | None:
    if char in UNLISTED:
        return UNLISTED[char]
    match = RESTYLED.fullmatch(unicodedata.name(char, ""))
    return match[match.lastindex or 0].lower() if match else None


def passes_for(char: str) -> str | None:
    if letter := restyled(char):
        return letter
    if not char.isalpha():
        return None
    for twin in (entry["c"] for entry in confusables_data.get(char, ())):
        base = "".join(part for part in twin if not unicodedata.combining(part))
        if len(base) == 1 and (letter := base if base in string.ascii_letters else restyled(base)):
            # UTS #39 files capital I under small l.
            return "I" if letter == "l" and char.isupper() else letter
    return None


def main() -> None:
    twins = dict.fromkeys(string.ascii_letters, "")
    for char in map(chr, range(FIRST_FOREIGN, sys.maxunicode + 1)):
        # Only scripts whose words stand apart from Latin ones: in Chinese or Arabic, a stroke is no disguise.
        in_scope = unicodedata.name(char, "").startswith(
            ("LATIN", "CYRILLIC", "GREEK", "ARMENIAN", "CHEROKEE", "COPTIC", "LISU", "CANADIAN", "NEGATIVE")
        )
        if in_scope and unicodedata.is_normalized("NFKC", char) and (letter := passes_for(char)):
            twins[letter] += char
    TABLE.write_text(NOTICE + "".join(f"{letter} {chars}\n" for letter, chars in twins.items()), "utf-8")


if __name__ == "__main__":
    main()
