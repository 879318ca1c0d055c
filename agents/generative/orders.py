"""Reading an order by rules, clause by clause. A keep-out rests on this, so doubt forbids."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from dustloop.hal.words import names_in, pattern_of

_ROOM = "\0"
"""Stands for a room's name, whose own words must not be taken for cues."""
_NOT = r"not|no|nor|neither|never|cannot|dont|\w+n't"
_CLEAN = r"clean\w*|vacuum\w*|hoover\w*|sweep\w*|tidy"
_EXCEPT = r"except\w*|without|apart|other than|instead of|rather than|avoid\w*|exclud\w+"
_SHUN = (
    rf"{_EXCEPT}|out|outside|away|off|clear|skip\w*|ignor\w+|omit\w*|bypass|spare|leave|alone|"
    r"forbidden|prohibited|banned|taboo|private|closed|locked"
)

_EMPHATIC = re.compile(rf"\b(?:(?:{_NOT}) (?:forget|miss|skip)|not only|clean (?:out|off))\b")
_BREAK = re.compile(
    rf"(?=[,(&]|\s-|\b(?:and|or|nor|but|then|so|because|while|{_EXCEPT})\b)"
    rf"|(?<={_ROOM}) (?=(?:keep|stay|leave|skip|clean|vacuum|do|don'?t|never|not)\b)"
)
_JOINT = re.compile(r"[^\w\0]*(?:(and|or|nor|but|then|so|because|while)\b)?[^\w\0]*")
_FORBIDS = re.compile(rf"\b(?:{_NOT}|{_SHUN})\b")
_OF_A_PLACE = re.compile(rf"\b(?:{_SHUN}|{_CLEAN}|go|enter|come|drive)\b")
_ASKS = re.compile(rf"\b(?:{_CLEAN}|do|start|begin|dirty|mess\w*|filthy)\b")
_ALL = re.compile(r"\b(?:every\w*|all|whole|rest)\b")
_FILLER = r"the|my|our|also|too|both|please|first|last|now|next|in|into|of|from"
_ONLY_ROOMS = re.compile(rf"(?:\W|\b(?:{_FILLER})\b)*")
_A_NOUN = re.compile(r"(?:(?:the|my|our|\w+'s) )?\w+(?: room)?")
_ONLY_NOT = re.compile(rf"(?:\W|\b(?:{_NOT}|do|ever|please)\b)*")
_POINTS_BACK = re.compile(
    rf"(?:\W|\b(?:{_NOT}|{_SHUN}|{_FILLER}|stay|keep|do|go|come|enter|it|that|there|them)\b)*"
)


class Reading(NamedTuple):
    clean: list[str]
    keep_out: list[str]
    wants_all: bool
    is_unclear: bool
    """It forbids a place that is no room."""


class _Clause(NamedTuple):
    joint: str
    """The word that ties it to the one before, or "." at a sentence's start."""
    text: str
    rooms: list[str]

    @property
    def is_a_list_item(self) -> bool:
        return bool(self.rooms and _ONLY_ROOMS.fullmatch(self.text))


def read_order(order: str, rooms: Collection[str]) -> Reading:
    clean: list[str] = []
    keep_out: list[str] = []
    listed: list[str] = []  # The last rooms named, and those in one list with them.
    forbids = carries_on = wants_all = is_unclear = False
    for clause in _clauses(order, rooms):
        joint, text, named = clause
        forbade, forbids = forbids and joint != ".", bool(_FORBIDS.search(text))
        if carries_on or (forbade and joint in ("or", "nor")):
            forbids = True
        elif clause.is_a_list_item:
            forbids = forbade or joint == "but"
        elif forbade and not (named or forbids) and joint == "and" and _A_NOUN.fullmatch(text):
            is_unclear |= not (_ASKS.search(text) or _ONLY_ROOMS.fullmatch(text))
        carries_on = forbids and bool(_ONLY_NOT.fullmatch(text) or text == "ever")

        if forbids and named:
            is_plural_subject = re.match(rf"(?:\w+ )?{_ROOM} are\b", text)
            keep_out += [*listed, *named] if is_plural_subject else named
        elif forbids and not carries_on:
            if listed and _POINTS_BACK.fullmatch(text):  # "I am in the study, so stay out."
                keep_out += listed if "them" in text else listed[-1:]
            else:
                is_unclear |= bool(_OF_A_PLACE.search(text) or _A_NOUN.fullmatch(text))
        elif _ASKS.search(text) or clause.is_a_list_item:
            clean += named
            wants_all |= not named and bool(_ALL.search(text))
        if named:
            listed = [*listed, *named] if clause.is_a_list_item and joint != "." else named
    allowed = [room for room in dict.fromkeys(clean) if room not in keep_out]
    return Reading(allowed, list(dict.fromkeys(keep_out)), wants_all, is_unclear)


def _clauses(order: str, rooms: Collection[str]) -> Iterator[_Clause]:
    order = order.replace(_ROOM, " ").replace("\u2019", "'")
    named = iter(names_in(order, rooms))
    for sentence in re.split(r"[.;!?\n]", pattern_of(rooms).sub(_ROOM, order).lower()):
        joint = "."
        for part in _BREAK.split(_EMPHATIC.sub("clean", " ".join(sentence.split()))):
            opening = _JOINT.match(part)
            assert opening
            joint = opening[1] or joint
            if text := part[opening.end() :].strip():
                yield _Clause(joint, text, [next(named) for _ in range(text.count(_ROOM))])
                joint = ""
