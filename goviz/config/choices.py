"""Names as people type them: `GO`, `CIFAR-10` and `lambda` are taken as meant, and a near miss gets a suggestion."""

import csv
import difflib
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from io import StringIO

from goviz import GovizError
from goviz.phrases import some

LONGEST_NAME = 60
MOST_LISTED = 50
GREEK_LETTER = re.compile(r"GREEK \w+ LETTER (\w+)")


def meant(given: object, valid: Collection[str], labels: Mapping[str, str] | None = None) -> str | None:
    """The valid name that `given` spells. `labels` are what the page calls each one."""
    if isinstance(given, str) and given in valid:
        return given
    return _spellings(valid, labels).get(plain_spelling(str(given)))


def choose(
    what: str, given: object, valid: Collection[str], labels: Mapping[str, str] | None = None, otherwise: str = ""
) -> str:
    """Like `meant`, but refuses anything else. `otherwise` describes what is allowed besides the names."""
    if name := meant(given, valid, labels):
        return name
    suggestion = f" Did you mean {close}?" if (close := near_miss(given, valid, labels)) else ""
    allowed = some(list(valid), MOST_LISTED) + (f", or {otherwise}" if otherwise else "")
    raise GovizError(f"{what} must be one of {allowed}; not {str(given)[:200]!r}.{suggestion}")


def near_miss(given: object, valid: Collection[str], labels: Mapping[str, str] | None = None) -> str | None:
    spellings = _spellings(valid, labels)
    close = difflib.get_close_matches(plain_spelling(str(given)), spellings, n=1, cutoff=0.7)
    return spellings[close[0]] if close else None


def _spellings(valid: Collection[str], labels: Mapping[str, str] | None) -> dict[str, str]:
    by_label = {plain_spelling(label): name for name, label in (labels or {}).items()}
    return {spelling: name for spelling, name in by_label.items() if spelling} | {
        plain_spelling(name): name for name in valid
    }


def plain_spelling(name: str) -> str:
    """In lower case, without separators, and with Greek letters spelled out."""
    letters = []
    for character in name[:LONGEST_NAME]:
        greek = GREEK_LETTER.fullmatch(unicodedata.name(character, ""))
        letters.append(greek[1].replace("LAMDA", "LAMBDA") if greek else character)  # Unicode drops the b
    return re.sub(r"[\s_-]", "", "".join(letters)).casefold()


def split_names(text: str) -> list[str]:
    """Separated by commas. A name that has one stands in quotation marks, as in a CSV file."""
    cells = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True))
    return [cell.strip() for cell in cells if cell.strip()]


def joined_names(names: Iterable[str]) -> str:
    """Sorted, and each once, so that the same names make the same text."""
    csv.writer(text := StringIO()).writerow(sorted(set(names)))
    return text.getvalue().strip()
