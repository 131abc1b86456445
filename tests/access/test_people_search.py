from datetime import UTC, datetime

import pytest

from appliance.access.people_search import Listing, search
from appliance.access.records import Managed, Person

NOW = datetime(2027, 1, 1, tzinfo=UTC)
NAMES = ("Zoë Müller", "Søren Dahl", "José García", "Jose Garcia", "José Luis García", "Alan O'Neil", "王伟")
PEOPLE = [
    Person(n, name, NOW, NOW, badge=f"00{n}", groups=("all-hours",), roster=Managed(f"E{n}"))
    for n, name in enumerate(NAMES, 1)
]


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("Muller", [1]),
        ("soren", [2]),
        ("Jose Garcia", [3, 4, 5]),
        ("garcía, luis", [5]),
        ("Al", [6]),
        ("oneil", [6]),
        ("neil", [6]),
        ("伟", [7]),
        ("002", [2]),
        ("E3", [3]),
        ("#4", [4]),
        ("?", []),
        ("All-Hours", [1, 2, 3, 4, 5, 6, 7]),
    ],
)
def test_people_are_found_as_operators_type_them(typed, found):
    assert [each.person.id for each in search([*map(Listing.of, PEOPLE)], typed)] == found
