"""Sorts the values that one trip of a machine loop hands to the next."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from enum import StrEnum

from tui_advisor.binary.affine import CONSTANT, combine
from tui_advisor.binary.graph import Block, Loop
from tui_advisor.binary.isa.values import Op, Relation, Value
from tui_advisor.binary.recurrences.chains import contains, follow, is_step
from tui_advisor.binary.recurrences.graph import ValueGraph, comparison, controlled
from tui_advisor.binary.recurrences.merges import STALE
from tui_advisor.binary.recurrences.walks import origins


class Kind(StrEnum):
    INDUCTION = "induction"  # a closed function of the trip's number
    REDUCTION = "reduction"
    PRIVATE = "private"  # every trip sets it anew; only the last value is read afterwards
    RELOAD = "reload"  # kept to save loading it again, which is harmless unless the loop changes that memory
    CARRIED = "carried"
    OVERWRITTEN = "overwritten"  # only some trips set it, and it is read afterwards
    EXIT = "exit"  # a way out that depends on data
    UNKNOWN = "unknown"


# What a value depends on within one loop, as bits. The loop's own phis take the bits from _FIRST_PHI up.
_LOADED = 1  # memory at a fixed address, that the loop is not seen to store to
_CHANGING = 2  # memory at a fixed address that the loop stores to, or a call with fixed arguments
_DATA = 4  # memory at a moving address, or anything else with no closed form
_INNER = 8  # an inner loop's induction
_ROUNDED = 16  # inductions put through a mask, shift, product or choice, as inner trip counts are
_FIRST_PHI = 5
_PHIS = -1 << _FIRST_PHI
_MOVES = _PHIS | _CHANGING | _DATA | _INNER
_ROUNDING = (Op.AND, Op.OR, Op.XOR, Op.SHIFT_RIGHT, Op.MIN, Op.MAX, Op.SELECT, Op.MULTIPLY)
_AFFINE = (Op.ADD, Op.SUBTRACT, Op.SHUFFLE, Op.CONVERT, Op.COMPARE, Op.TEST, Op.BRANCH, Op.STORE, Op.RESULT)
_STEERING = (Op.PHI, Op.SELECT, Op.COMPARE, Op.TEST, Op.BRANCH)
_RECIPROCAL = 1 << 24  # a larger constant factor stands for a division


@dataclass(frozen=True, slots=True)
class Carry:
    kind: Kind
    operator: str = ""
    memory: tuple[Value, ...] = ()  # a reduction's stores of partial results, or a reload's loads
    fixed: bool = False  # the same in every trip


class LoopValues:
    """`carries` has each of the loop's phis. Inner loops must have been added to it already."""

    def __init__(self, graph: ValueGraph, loop: Loop, carries: dict[Value, Carry], skipping: Container[int]) -> None:
        self._skipping = skipping
        self._graph, self.loop, self._carries = graph, loop, carries
        self._values = graph.within[loop]
        self.phis = [value for value in self._values if value.op is Op.PHI and value.loop is loop]
        self._bits = {phi: 1 << _FIRST_PHI + number for number, phi in enumerate(self.phis)}
        self._stored = {value.operands[0].number for value in self._values if value.op is Op.STORE}
        self._unchanged: dict[Value, int] = {}  # the next values of the phis that stay the same, whatever picks them
        self._trace()
        while fixed := [phi for phi in self.phis if phi not in carries and self._stays_the_same(phi)]:
            for phi in fixed:
                carries[phi] = Carry(Kind.RELOAD, memory=tuple(self._loads(phi.operands[1])), fixed=True)
                self._bits[phi] = self._unchanged[phi.operands[1]] = _LOADED
            self._trace()
        self._inductions = 0
        while found := [phi for phi in self.phis if phi not in carries and self._is_induction(phi)]:
            for phi in found:
                carries[phi] = self._as_reduction(phi) or Carry(Kind.INDUCTION)
                self._inductions |= self._bits[phi]
        for phi in self.phis:
            if phi not in carries:
                carries[phi] = self._classify(phi)

    def data_exits(self) -> Iterator[tuple[Block, Block]]:
        """The ways out that cannot be foreseen on entry."""
        carried = sum(self._bits[phi] for phi in self.phis if self._carries[phi].kind is Kind.CARRIED)
        for block, to in self.loop.exits:
            depends = self._of(self._graph.branches[block]) if block in self._graph.branches else 0
            unforeseen = depends & (_DATA | _PHIS & ~self._inductions)
            on_a_side_path = not depends & _MOVES and not all(map(block.dominates, self.loop.latches))
            if (unforeseen or on_a_side_path) and not depends & carried:
                yield block, to

    # Dependence bits

    def _of(self, value: Value) -> int:
        return self._depends.get(value, 0)

    def _trace(self) -> None:
        given = self._unchanged | self._bits
        self._depends = dict(given)
        changed = True
        while changed:
            changed = False
            for value in self._values:
                if value not in given and (bits := self._combine(value) | self._of(value)) != self._of(value):
                    self._depends[value], changed = bits, True
            changed &= bool(self.loop.children)

    def _combine(self, value: Value) -> int:
        bits = 0
        for operand in value.operands:
            bits |= self._depends.get(operand, 0)
        moves, op = bits & _MOVES, value.op
        if op is Op.LOAD:
            return bits | (_DATA if moves else _CHANGING if value.operands[0].number in self._stored else _LOADED)
        if op is Op.CALL:
            return bits | (_DATA if bits & _MOVES & ~_CHANGING else _CHANGING)
        if op is Op.PHI:
            return bits | self._of_inner_phi(value)
        if not moves or op in _AFFINE:
            return bits
        if op is Op.MULTIPLY:
            if any(each.op is Op.CONSTANT and abs(each.detail) > _RECIPROCAL for each in value.operands):
                return bits | _DATA
            if not all(self._of(operand) & _MOVES for operand in value.operands):
                return bits
        if op is Op.SELECT and not self._of(value.operands[0]) & _MOVES:
            return bits
        return bits | (_ROUNDED if op in _ROUNDING and not value.floating else _DATA)

    def _of_inner_phi(self, phi: Value) -> int:
        carry = self._carries[phi]
        if carry.fixed:
            return 0
        return (_INNER if carry.kind is Kind.INDUCTION else _DATA) | self._of_trip_count(phi.loop)

    def _of_trip_count(self, inner: Loop) -> int:
        bits = 0
        for block, to in inner.exits if inner.header.address not in self._skipping else ():
            if to in self.loop.blocks and block in self._graph.branches:
                bits |= self._of(self._graph.branches[block])
        return bits

    # Kinds

    def _stays_the_same(self, phi: Value) -> bool:
        """Whether it is only ever set to its first value again, or loaded again from a fixed address."""
        firsts = {origin.number for origin in origins(phi, (Op.SELECT, Op.PHI))}
        return all(
            not self._of(choice) & _MOVES
            and (firsts == {choice.number} or choice.number == phi.operands[0].number or self._of(choice) == _LOADED)
            for choice in self._choices(phi)
            if choice is not phi
        )

    def _choices(self, phi: Value) -> list[Value]:
        """What its next value is picked from, through selects and inner loops."""
        pending, choices = [phi.operands[1]], []
        for value in pending:
            passes = value.op is Op.SELECT or (value.op is Op.PHI and value.loop is not self.loop)
            if passes and contains(self.loop, value):
                pending += (each for each in value.operands[value.op is Op.SELECT :] if each not in pending)
            else:
                choices.append(value)
        return choices

    def _is_induction(self, phi: Value) -> bool:
        following, own = phi.operands[1], self._bits[phi]
        depends = self._of(following)
        others = depends & _PHIS & ~own
        if depends & (_DATA | _CHANGING) or others & ~self._inductions & ~self._only_steering(phi):
            return False
        if following.op is Op.CONSTANT:  # the counter of a loop of two trips
            branches = (self._graph.branches.get(block) for block, _ in self.loop.exits)
            return any(branch and self._of(branch) == own for branch in branches)
        if not depends & own:  # last trip's value of another induction
            return bool(others) and not following.floating
        if depends & _ROUNDED and not self.loop.children:
            return False
        return self._adds_to_itself(phi) and not (others and following.floating)

    def _only_steering(self, phi: Value) -> int:
        """The recurrences that go into its next value by way of conditions alone, as in a check for overlap between two
        running pointers. Should one be no induction, the loop is carried on its account."""
        pending, seen = [phi.operands[1]], set()
        for value in pending:
            if value not in seen and value not in self._bits and contains(self.loop, value):
                pending += value.operands[value.op is Op.SELECT :]
            seen.add(value)
        return sum(self._of(each.operands[1]) & self._bits[each] & _PHIS for each in self.phis if each not in seen)

    def _adds_to_itself(self, phi: Value) -> bool:
        """Whether its next value is itself plus something, on every path. Differences of two copies of it cancel."""
        weights: dict[Value, int | None] = {phi: 1}
        inside = [value for value in self._values if self._of(value) & self._bits[phi] and value is not phi]
        for value in inside:
            own = [weights.get(operand, 0) for operand in value.operands]
            if value.op is Op.PHI:
                weights[value] = own[0]
            elif value.op in (Op.COMPARE, Op.TEST):
                weights[value] = 0
            elif value.op is Op.SELECT and (later := self._after_first_trip(value)):
                weights[value] = weights.get(later, 0)
            elif None in own:
                weights[value] = None
            elif value.op in (Op.ADD, Op.SUBTRACT):
                weights[value] = (own[0] or 0) + (own[1] or 0) * (1 if value.op is Op.ADD else -1)
            elif value.op in (Op.SELECT, Op.MIN, Op.MAX, Op.CONVERT):
                arms = set(own[value.op is Op.SELECT :])
                weights[value] = arms.pop() if len(arms) == 1 else None
            else:
                weights[value] = None if any(own) else 0
        feeding = _upstream(phi.operands[1], set(inside))
        inner_phis = (value for value in feeding if value.op is Op.PHI)
        steady = all(weights.get(value.operands[1], 0) == weights[value] for value in inner_phis)
        return steady and weights.get(phi.operands[1]) == 1

    def _after_first_trip(self, select: Value) -> Value | None:
        """Where a compiler has given the first trip a path of its own, on which counters are constants: the other
        arm."""
        compared = comparison(select.operands[0])
        if not compared or compared[0] not in (Relation.EQUAL, Relation.UNEQUAL) or len(select.operands) != 3:
            return None
        difference = combine([(self._graph.sum_of(compared[1]), 1), (self._graph.sum_of(compared[2]), -1)])
        for phi in self.phis:
            if difference == combine([({phi.number: 1}, 1), (self._graph.sum_of(phi.operands[0]), -1)]):
                return select.operands[2 if compared[0] is Relation.EQUAL else 1]
        return None

    def _as_reduction(self, phi: Value) -> Carry | None:
        following = phi.operands[1]
        depends = self._of(following)
        if depends == self._bits[phi] and not following.floating:
            return None  # a plain counter
        chain = follow(self._graph, phi, self.loop, lambda store: not self._of(store.operands[0]) & _MOVES)
        if not chain or following not in chain.values:
            return None
        partials = {value.number for value in _upstream(following, chain.values)}
        stored = (store.operands[1] for store in chain.stores)
        if any(value in chain.values and value.number not in partials for value in stored):
            return None
        return Carry(Kind.REDUCTION, chain.operator, tuple(chain.stores))

    def _classify(self, phi: Value) -> Carry:
        own = self._bits[phi]
        read = any(contains(self.loop, user) for user in phi.users)
        if not self._of(phi.operands[1]) & own:
            if not read:
                return Carry(Kind.PRIVATE)
            if any(map(is_step, phi.operands[1].users)):
                return Carry(Kind.INDUCTION)  # a copy of a counter in memory, on which the trace has the last word
            if extreme := self._as_stored_extreme(phi):
                return extreme
            return Carry(Kind.RELOAD, memory=loads) if (loads := self._loaded_ahead(phi)) else Carry(Kind.CARRIED)
        return self._as_reduction(phi) or Carry(self._as_assignment(phi))

    def _as_stored_extreme(self, phi: Value) -> Carry | None:
        """`if (x < *least) *least = x`, with the load moved to the end of the trip before."""
        load = phi.operands[1]
        if load.op is not Op.LOAD or self._of(load) & _MOVES != _CHANGING:
            return None
        chain = follow(self._graph, phi, self.loop, lambda store: store.operands[0].number == load.operands[0].number)
        if not chain or not chain.stores:
            return None
        loads = (value.operands[1] for value in chain.values if value.op is Op.PHI)
        return Carry(Kind.REDUCTION, chain.operator, (*chain.stores, *(each for each in loads if each.op is Op.LOAD)))

    def _as_assignment(self, phi: Value) -> Kind:
        """For a value that some paths keep and others replace."""
        if self._is_junk(phi):
            return Kind.PRIVATE
        passing, conditions, read = [phi], 0, False
        for value in passing:
            for user in value.users:
                if user in passing or not contains(self.loop, user):
                    continue
                if user.op is Op.SELECT and user.operands[0] is not value:
                    conditions |= self._of(user.operands[0])
                    passing.append(user)
                elif user.op is Op.PHI and user.loop is not self.loop:
                    conditions |= self._of_trip_count(user.loop)
                    passing.append(user)
                elif value is phi.operands[1] and value.op is Op.SELECT:
                    read = True
                else:
                    return Kind.CARRIED
        if any(self._of(choice) & self._bits[phi] for choice in self._choices(phi) if choice is not phi):
            return Kind.CARRIED
        if not conditions & _MOVES & ~_INNER:
            return Kind.PRIVATE  # every trip takes the same path
        if read:
            return Kind.CARRIED
        return Kind.PRIVATE if self._guards_sunk_store(phi) else Kind.OVERWRITTEN

    def _is_junk(self, phi: Value) -> bool:
        """Whether it is only what masked loads left in their register, which nothing in the loop reads again."""
        passing = [phi]
        for value in passing:
            users = [user for user in value.users if contains(self.loop, user) and user not in passing]
            if any(user.op not in (Op.SELECT, Op.PHI) for user in users):
                return False
            passing += users
        arms = (arm for value in passing[1:] for arm in value.operands[value.op is Op.SELECT :])
        return all(arm in passing or arm.detail == STALE for arm in arms)

    def _guards_sunk_store(self, phi: Value) -> bool:
        """gcc keeps a conditionally assigned global in a register, with a flag for whether to store it afterwards."""
        if any(choice.op is not Op.CONSTANT for choice in self._choices(phi) if choice is not phi):
            return False
        uses = [phi]
        for value in uses:
            uses += (user for user in value.users if user not in uses)
        branches = [value for value in uses if value.op is Op.BRANCH]
        effects = [
            each for at in branches for block in controlled(at.block) for each in self._graph.effects.get(block, ())
        ]
        steers = all(value.op in _STEERING for value in uses) and self._graph.results.isdisjoint(uses)
        made_here = (
            each.op is Op.STORE and any(contains(self.loop, origin) for origin in origins(each.operands[1]))
            for each in effects
        )
        return steers and bool(effects) and all(made_here)

    def _loaded_ahead(self, phi: Value) -> tuple[Value, ...]:
        """The loads behind a value that the next trip would otherwise fetch again, if that is what it is.

        A compiler that does this primes the value with the same loads before the loop. A value that is also stored is
        the compiler's short cut from that store to the next trip's load, unless it is primed from where it is itself
        loaded.
        """
        loads: list[Value] = []
        ahead, seen = [phi], {phi}
        for link in ahead:
            for choice in self._choices(link):
                if choice in self._bits:
                    if choice in seen:
                        return ()
                    seen.add(choice)
                    ahead.append(choice)
                    continue
                stored = any(user.op is Op.STORE and contains(self.loop, user) for user in _through_shuffles(choice))
                if not _alike(phi.operands[0], choice) or (stored and not self._primed_from(choice, link.operands[0])):
                    return ()
                loads += self._loads(choice)
        return tuple(loads)

    def _primed_from(self, load: Value, first: Value) -> bool:
        if load.op is not Op.LOAD or first.op is not Op.LOAD:
            return False
        sum_of = self._graph.sum_of
        starts = {phi.number: sum_of(phi.operands[0]) for phi in self.phis}
        terms = [(starts.get(number, {number: 1}), factor) for number, factor in sum_of(load.operands[0]).items()]
        return combine([*terms, (sum_of(first.operands[0]), -1)]).keys() <= {CONSTANT}

    def _loads(self, value: Value) -> list[Value]:
        """The loads in the loop whose results go into a value."""
        pending, loads = [value], []
        for each in pending:
            if each.op is Op.LOAD and contains(self.loop, each):
                loads.append(each)
            elif each not in self._bits and contains(self.loop, each):
                pending += (operand for operand in each.operands[each.op is Op.SELECT :] if operand not in pending)
        return loads


def _upstream(value: Value, among: set[Value]) -> set[Value]:
    found, pending = set(), [value]
    for each in pending:
        if each in among and each not in found:
            found.add(each)
            pending += each.operands
    return found


def _through_shuffles(value: Value) -> Iterator[Value]:
    for user in value.users:
        yield from _through_shuffles(user) if user.op is Op.SHUFFLE else (user,)


def _alike(first: Value, later: Value) -> bool:
    """Whether a loop's first value was made the way that later ones are."""
    made_by = {origin.op for origin in origins(later)}
    return all(made_by <= {origin.op for origin in origins(each)} for each in origins(first, (Op.SELECT, Op.PHI)))
