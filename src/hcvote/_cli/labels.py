"""Group labels are read as text. These are what they stand for in a saved model."""

import json
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

import pyarrow as pa

from .._detectors.groups import group_key
from .reading.cells import BOOLEANS, as_text

# Other zeros may matter: 007 is not 7, nor section 1.10 section 1.1, and 1,000 may be a thousand.
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)([.,]00?|[.,][0-9]*[1-9])?(e-[0-9]{1,2})?")

Label = str | None


def typed(labels: Sequence[Label]) -> pa.Array:
    """A column as a table library would read it, so that a saved model works in Python too."""
    meanings = {label: _meaning(label) for label in set(labels) if label is not None}
    values = set(meanings.values())
    if len(values) < len(meanings) or any(isinstance(value, str) for value in values):
        return pa.array(labels, pa.string())
    return pa.array([None if label is None else meanings[label] for label in labels])


class KnownGroups:
    """The groups of a model, found however another format spells their labels."""

    def __init__(self, keys: Iterable[str]) -> None:
        self._by_text: dict[tuple[str, ...], Hashable] = {}
        for label in map(json.loads, keys):
            parts = label if isinstance(label, list) else [label]
            self._by_text[tuple(map(as_text, parts))] = tuple(label) if parts is label else label
        meanings = {texts: _key(texts) for texts in self._by_text}
        counts = Counter(meanings.values())
        # Where the model tells 'true' from 'True', only the spelling can choose.
        self._by_meaning = {
            key: self._by_text[texts] for texts, key in meanings.items() if counts[key] == 1
        }
        self.names = list(map(" / ".join, self._by_text))

    def labels(self, columns: Iterable[Sequence[Label]]) -> list[Hashable]:
        """The model's own label for each row of these columns, or None if it has none."""
        rows = list(zip(*columns, strict=True))
        found = {
            row: self._by_text.get(row, self._by_meaning.get(_key(row)))
            for row in set(rows)
            if all(row)
        }
        return list(map(found.get, rows))


def _key(texts: tuple[str, ...]) -> str:
    return group_key(tuple(map(_meaning, texts)))


def _meaning(text: str) -> float | str:
    if not _NUMBER.fullmatch(text):
        return BOOLEANS.get(text.lower(), text)
    number = float(text.replace(",", "."))
    return number if abs(number) < 1e15 else text  # beyond, floats would merge whole numbers
