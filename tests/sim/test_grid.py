from hypothesis import given
from hypothesis import strategies as st

import dustloop
from shell import write


def by_the_book(rows, letters):
    """The rules once more, in other terms: a place is a complex number, and a turn a product."""
    places = {x - 1j * y: symbol for y, row in enumerate(rows) for x, symbol in enumerate(row)}
    at = home = next(place for place, symbol in places.items() if symbol == "H")
    facing, bump, score, percepts = 1, False, 0, []
    for letter in letters + "X":
        percepts.append(f"{bump:d}{places[at] == '*':d}{at == home:d}")
        bump = letter == "F" and places.get(at + facing, "#") in "#F"
        at += facing * (letter == "F" and not bump)
        facing *= {"L": 1j, "R": -1j}.get(letter, 1)
        if letter == "S" and places[at] == "*":
            places[at], score = ".", score + 100
    return percepts, score - len(percepts) - 1000 * (at != home)


@given(
    st.lists(st.sampled_from("#F..**"), min_size=15, max_size=15),
    st.integers(0, 15),
    st.text("FFFLRS", max_size=60),
)
def test_the_grid_follows_the_rules(symbols, home, letters):
    drawing = "".join([*symbols[:home], "H", *symbols[home:]])
    rows = [drawing[start : start + 4] for start in range(0, 16, 4)]
    result = dustloop.run(f"script:{letters}", write("room.txt", "\n".join(rows)))
    assert (result.percepts, result.score) == by_the_book(rows, letters)
    assert result.truth.score == result.score
    assert result.dirt_removed + result.dirt_left == drawing.count("*")
