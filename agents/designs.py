"""The textbook's agent designs, as forms to fill with your own parts. None knows of vacuums."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from typing import Any, Generic, NamedTuple, TypeVar

from dustloop.hal.robot import PERCEPTS, Action, Agent, Percept

State = TypeVar("State")

Rule = tuple[Callable[[State], object], Action]
"""A condition, and what to do if it holds."""
Update = Callable[[State, Action | None, Percept], None]
"""Changes a state in place, by the last action, if there was one, and the percept after it."""
Table = Mapping[tuple[Percept, ...], Action]


class Skeleton(ABC):
    """What all the designs share: update memory, choose, remember."""

    last_action: Action | None = None

    def __call__(self, percept: Percept) -> Action:
        self.update_memory(percept)
        action = self.choose()
        self.remember(action)
        return action

    @abstractmethod
    def update_memory(self, percept: Percept) -> None: ...

    @abstractmethod
    def choose(self) -> Action: ...

    def remember(self, action: Action) -> None:
        self.last_action = action


class TableDriven(Skeleton):
    """Looks up the whole percept sequence. Off the table, it shuts off."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._percepts: tuple[Percept, ...] = ()

    def update_memory(self, percept: Percept) -> None:
        self._percepts += (Percept(*percept),)

    def choose(self) -> Action:
        return self.table.get(self._percepts, Action.SHUT_OFF)


def tabulate(make_agent: Callable[[], Agent], depth: int) -> Table:
    """What a deterministic agent does after each sequence of up to `depth` percepts.

    That is 8 + 8**2 + ... + 8**depth entries: 37,448 for five steps, over a billion for ten.
    """
    table = {}
    for sequence in product(PERCEPTS, repeat=depth):
        agent = make_agent()
        for length, percept in enumerate(sequence, start=1):
            table[sequence[:length]] = agent(percept)
    return table


class SimpleReflex(Skeleton):
    """Follows the first rule whose condition holds for the percept. With none, it shuts off."""

    def __init__(self, rules: Sequence[Rule[Percept]]) -> None:
        self.rules = rules

    def update_memory(self, percept: Percept) -> None:
        self._percept = percept

    def choose(self) -> Action:
        return _match(self.rules, self._percept)


class _WithState(Skeleton, Generic[State]):
    def __init__(self, state: State, update: Update[State]) -> None:
        self.state = state
        self._update = update

    def update_memory(self, percept: Percept) -> None:
        self._update(self.state, self.last_action, percept)


class ReflexWithState(_WithState[State]):
    """As `SimpleReflex`, but its rules look at a state that it keeps up."""

    def __init__(self, state: State, update: Update[State], rules: Sequence[Rule[State]]) -> None:
        super().__init__(state, update)
        self.rules = rules

    def choose(self) -> Action:
        return _match(self.rules, self.state)


Goal = Callable[[State], Iterable[Action]]
"""Searches the state for the next actions toward the goal. There are none once it is reached."""


class GoalBased(_WithState[State]):
    """Pursues its `goals` in order, then shuts off. They may be swapped between any two steps.

    It plans again when a plan runs out, or when the state holds a surprise.
    """

    def __init__(
        self,
        state: State,
        update: Update[State],
        goals: Iterable[Goal[State]],
        is_surprised: Callable[[State], bool],
    ) -> None:
        super().__init__(state, update)
        self.goals = list(goals)
        self._is_surprised = is_surprised
        self._plan: deque[Action] = deque()
        self._planned_for: Goal[State] | None = None

    def choose(self) -> Action:
        while self.goals:
            goal = self.goals[0]
            if not self._plan or goal is not self._planned_for or self._is_surprised(self.state):
                self._plan, self._planned_for = deque(goal(self.state)), goal
            if self._plan:
                return self._plan.popleft()
            self.goals = self.goals[1:]
        return Action.SHUT_OFF


class Prospect(NamedTuple):
    """A plan, and what may come of it, each outcome with its probability."""

    plan: Sequence[Action]
    outcomes: Sequence[tuple[float, object]]


class UtilityBased(GoalBased[State]):
    """Follows the prospect with the highest expected utility per step, until none is offered."""

    def __init__(
        self,
        state: State,
        update: Update[State],
        prospects: Callable[[State], Iterable[Prospect]],
        utility: Callable[[Any], float],
        is_surprised: Callable[[State], bool],
    ) -> None:
        def worth(prospect: Prospect) -> float:
            expected = sum(chance * utility(outcome) for chance, outcome in prospect.outcomes)
            return expected / max(1, len(prospect.plan))

        def best_plan(state: State) -> Sequence[Action]:
            best = max(prospects(state), key=worth, default=None)
            return best.plan if best else ()

        super().__init__(state, update, [best_plan], is_surprised)


class Learning(Skeleton):
    """A performing agent, and a learner that watches it, to improve what it knows next time."""

    def __init__(self, perform: Agent, learn: Callable[[Percept, Action], None]) -> None:
        self._perform = perform
        self._learn = learn

    def update_memory(self, percept: Percept) -> None:
        self._percept = percept

    def choose(self) -> Action:
        return self._perform(self._percept)

    def remember(self, action: Action) -> None:
        self._learn(self._percept, action)


def _match(rules: Sequence[Rule[State]], state: State) -> Action:
    return next((action for condition, action in rules if condition(state)), Action.SHUT_OFF)
