"""Write the table of letters that look like Latin ones, from Unicode's confusables data.

pip install confusable-homoglyphs
python recipes/look_alikes.py > src/annobert/text/look_alikes.txt
"""

import re
import string
import sys
import unicodedata

from confusable_homoglyphs.confusables import confusables_data

# The confusables data has only some of these, and normalisation none.
_STYLED = re.compile(
    r"(?:LATIN LETTER SMALL CAPITAL|NEGATIVE (?:CIRCLED|SQUARED) LATIN CAPITAL LETTER"
    r"|REGIONAL INDICATOR SYMBOL LETTER) ([A-Z])"
)
# Small Cyrillic and Greek letters that pass for small capitals, or that the data sets apart.
_ALSO = dict(
    zip(
        "\u0432\u043a\u043c\u043d\u0442\u03b5\u03ba\u03c4\u03b7\u03c7\u03c9\u04cf",
        "bkmhtektnxwl",
        strict=True,
    )
)


def look_alikes() -> dict[str, str]:
    found = {}
    for letter in string.ascii_letters:
        for one in confusables_data.get(letter, []):
            char = one["c"].strip("\u200e")
            if len(char) == 1 and not char.isascii() and unicodedata.category(char) in ("Ll", "Lu"):
                # The data files capital I under small l.
                found[char] = "I" if letter == "l" and char.isupper() else letter
    for char in map(chr, range(sys.maxunicode)):
        if match := _STYLED.fullmatch(unicodedata.name(char, "")):
            found[char] = match[1].lower()
    del found["\u0131"]  # Turkish's dotless i.
    return {
        c: letter for c, letter in (found | _ALSO).items() if unicodedata.normalize("NFKC", c) == c
    }


if __name__ == "__main__":
    print(
        "# Each letter, and the code points that look like it. Written by recipes/look_alikes.py."
    )
    print(
        "# From Unicode's confusables data (UTS #39), (c) Unicode, Inc., under the Unicode License."
    )
    table = look_alikes()
    for letter in sorted(set(table.values())):
        print(letter, *sorted(f"{ord(char):04X}" for char, own in table.items() if own == letter))
