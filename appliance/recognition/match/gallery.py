"""The enrolled people's features, laid out for search. Adding or dropping someone touches only their row."""

from collections.abc import Sequence

import numpy as np

from appliance.recognition.compiled import Floats, Ints
from appliance.recognition.match.census import Census
from appliance.recognition.match.matcher import FEATURES, KEY_DIMENSIONS, REGION_DIMENSIONS, TEMPLATE
from appliance.recognition.match.regions import RegionModel


class Gallery:
    """The enrolled people's templates, in rows 0 to `len(gallery)`, in no lasting order."""

    def __init__(self, model: RegionModel) -> None:
        self._model = model
        self.people: list[int] = []
        self.rows: dict[int, int] = {}
        self.census = Census(REGION_DIMENSIONS)
        self._captures: list[bytes] = []
        self._keys = np.empty((0, KEY_DIMENSIONS), np.float32)
        self._templates = np.empty((0, TEMPLATE.itemsize // 4), np.float32)

    def __len__(self) -> int:
        return len(self.people)

    def put(self, person: int, features: Sequence[bytes]) -> None:
        """Set all of a person's captures. Their template is the mean, in which precise ones count most."""
        captures = b"".join(features)
        each = np.frombuffer(captures, FEATURES)["regions"].copy()
        weights = each["noise_kinds"] @ self._model.precisions
        numbers = each.view(np.float32).reshape(len(each), -1)
        if not (np.isfinite(numbers).all() and weights.sum() > 0):
            raise ValueError("the features are damaged")
        self.drop(person)
        row = self.rows[person] = len(self)
        if row == len(self._keys):
            self._keys, self._templates = (
                np.resize(a, (row + row // 2 + 64, a.shape[1])) for a in self._arrays
            )
        self.people.append(person)
        self._captures.append(captures)
        self._templates[row] = weights @ numbers / weights.sum()
        template = self._templates[row].view(TEMPLATE)[0]
        self._keys[row] = self._model.key_of(template["face"])
        self.census.count(template, 1)

    def drop(self, person: int) -> None:
        if person not in self.rows:
            return
        row, last = self.rows[person], len(self) - 1
        self.census.count(self._templates[row].view(TEMPLATE)[0], -1)
        self.rows[self.people[last]] = row
        del self.rows[person]
        self.people[row], self._captures[row] = self.people[last], self._captures[last]
        del self.people[last], self._captures[last]
        for array in self._arrays:
            array[row], array[last] = array[last], 0

    @property
    def keys(self) -> Floats:
        return self._keys[: len(self)]

    def templates(self, rows: Ints) -> np.ndarray:
        """Records of type TEMPLATE."""
        return self._templates[rows].view(TEMPLATE)[:, 0]

    def captures(self, row: int) -> np.ndarray:
        """Records of type FEATURES."""
        return np.frombuffer(self._captures[row], FEATURES)

    @property
    def _arrays(self) -> tuple[Floats, Floats]:
        return self._keys, self._templates
