"""Reading an order by rules. A keep-out rests on this, so in doubt a room is forbidden."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from dustloop.hal.words import names_in, pattern_of

_CUE = re.compile(
    r"\b(?:(?P<clean>(?:do not|don'?t|never) (?:forget|miss|skip)|clean|vacuum|hoover|sweep|tidy)"
    r"|(?P<after>off[- ]limits|out of bounds|alone|forbidden|no[- ]go|taboo)"
    r"|(?P<forbid>out|outside|away|off|avoid\w*|skip\w*|ignor\w+|omit\w*|exclud\w+|except\w*|"
    r"apart|other than|instead of|rather than|(?:clear|save) (?:of|for)|without|bypass|spare|"
    r"leave|but(?! (?:first|also|then|do|please)\b)|not|no|nor|neither|never|cannot|dont|\w+n't)"
    r"|(?P<all>every\w*|all|whole|rest|anywhere))\b"
    r"|(?P<room>\0)|(?P<pause>,|\b(?:and|then|so)\b)|(?P<stop>[.;!?\n])",
    re.IGNORECASE,
)
_NEGATION = re.compile(r"not|no|nor|neither|never|cannot|dont|\w+n't|avoid\w*|skip\w*|without")
_POINTS_BACK = re.compile(r"(?:\W|\b(?:of|from|go|in|into|enter|it|there|them|please)\b)*", re.I)


class Reading(NamedTuple):
    clean: list[str]
    keep_out: list[str]
    wants_all: bool
    is_unclear: bool
    """It forbids something that is no room."""


class _Cue(NamedTuple):
    kind: str
    text: str
    """A room's name, or the cue's own words."""
    following: str
    """The words before the next cue."""


def read_order(order: str, rooms: Collection[str]) -> Reading:
    clean: list[str] = []
    keep_out: list[str] = []
    listed: list[str] = []  # The rooms since the last verb, which "is off limits" would apply to.
    last: list[str] = []
    forbids = is_negated = wants_all = is_unclear = False
    unanswered: _Cue | None = None
    for cue in _cues(order, rooms):
        if unanswered and cue.kind in ("pause", "stop"):
            if last and _POINTS_BACK.fullmatch(unanswered.following):  # "..., so stay out."
                keep_out += listed or last
            else:
                is_unclear = True
            unanswered = None
        if cue.kind == "room":
            (keep_out if forbids else clean).append(cue.text)
            listed, last, unanswered = [*listed, cue.text], [cue.text], None
        elif cue.kind == "forbid":
            is_about_listed = not forbids and last and cue.text != "but" and not clean[: -len(last)]
            listed = listed if is_about_listed else []
            forbids, unanswered = True, cue
            is_negated |= bool(_NEGATION.fullmatch(cue.text))
        elif cue.kind == "after":
            keep_out += listed if forbids or len(listed) == len(clean) + 1 else last
            is_unclear |= not last
        elif cue.kind == "clean" and not is_negated:
            forbids, listed, unanswered = False, [], None
        elif cue.kind == "all":
            wants_all |= not forbids
        elif cue.kind == "pause":
            is_negated = False
        elif cue.kind == "stop":
            forbids, is_negated, listed = False, False, []
    allowed = [room for room in dict.fromkeys(clean) if room not in keep_out]
    return Reading(allowed, list(dict.fromkeys(keep_out)), wants_all, is_unclear)


def _cues(order: str, rooms: Collection[str]) -> Iterator[_Cue]:
    order = order.replace("\0", " ").replace("\u2019", "'")
    named = iter(names_in(order, rooms))
    text = pattern_of(rooms).sub("\0", order) + "."
    matches = list(_CUE.finditer(text))
    for match, end in zip(matches, [*(each.start() for each in matches[1:]), None], strict=True):
        kind = match.lastgroup or ""
        yield _Cue(
            kind, next(named) if kind == "room" else match[0].lower(), text[match.end() : end]
        )
