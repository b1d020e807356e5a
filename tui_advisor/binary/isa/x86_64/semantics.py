"""What each instruction computes, as far as following a value round a loop needs.

Scalar floating-point results are taken to have no upper lanes: compilers leave stale values there and never read them.
"""

import re
from collections.abc import Callable
from functools import cache

from iced_x86 import EncodingKind, Mnemonic, Register, RegisterExt

from tui_advisor.binary.isa.values import ALL_BYTES, Machine, Op, Relation, Value, low_bytes
from tui_advisor.binary.isa.x86_64 import registers, truth_tables
from tui_advisor.binary.isa.x86_64.instruction import Flow, Instruction, signed
from tui_advisor.binary.isa.x86_64.operands import ELEMENT_BYTES, Operands
from tui_advisor.binary.isa.x86_64.operations import MNEMONICS
from tui_advisor.binary.isa.x86_64.registers import FIRST_FLAG as FLAGS
from tui_advisor.binary.isa.x86_64.registers import NUMBER
from tui_advisor.binary.isa.x86_64.shuffles import Shuffle

_LESS, _GREATER, _NAN = Relation.LESS, Relation.GREATER, Relation.UNORDERED
# By the low four bits of a vector comparison's immediate.
_PREDICATES = (Relation.EQUAL, _LESS, _LESS, _NAN, Relation.UNEQUAL, _GREATER, _GREATER, _NAN)
_PREDICATES += (Relation.EQUAL, _LESS, _LESS, Relation.OTHER, Relation.UNEQUAL, _GREATER, _GREATER, Relation.OTHER)  # type: ignore[assignment]
_LOW_HALVES = 0x00FF00FF00FF00FF  # of each 16 bytes
_ONE_INPUT = {
    code for code, name in MNEMONICS.items() if re.fullmatch(r"v?(cvt\w+2|(r?sqrt|rcp|round|rndscale)\d*)s[sd]", name)
}


def execute(instruction: Instruction, machine: Machine) -> Value | None:
    """Plays an instruction out. Returns what decides a branch, or the target of an indirect jump or call."""
    name, meaning = _meaning(instruction.raw.mnemonic)
    step = _Step(instruction, machine, name)
    if instruction.flow is Flow.NEXT:
        (_Step.anything if instruction.raw.is_string_instruction else meaning)(step)
    elif instruction.flow is Flow.BRANCH:
        return step.condition()
    elif instruction.flow in (Flow.CALL, Flow.INDIRECT_JUMP) and not instruction.target:
        return step.get(0)
    return None


def uses_hidden_registers(instruction: Instruction) -> bool:
    """Whether it works on the x87 stack, whose values are not followed."""
    name = MNEMONICS[instruction.raw.mnemonic]
    return name.startswith("f") and not name.endswith(("cw", "sw", "env"))


def changes_nothing(instruction: Instruction) -> bool:
    """As far as a compiler relies on: `vzeroupper` names every vector register, and leaves their scalars alone."""
    return _meaning(instruction.raw.mnemonic)[1] is _Step.nothing


def ignored_inputs(instruction: Instruction) -> int:
    """The register that only supplies the upper lanes of a scalar result, as a mask."""
    raw = instruction.raw
    if raw.mnemonic not in _ONE_INPUT:
        return 0
    merged = int(raw.encoding != EncodingKind.LEGACY)
    register = raw.op_register(merged)
    return 0 if register == raw.op_register(merged + 1) else 1 << NUMBER[register]


def realigns_stack(instruction: Instruction) -> bool:
    return instruction.raw.mnemonic == Mnemonic.AND and instruction.raw.op0_register == Register.RSP


class _Step(Operands):
    """A method for each kind of instruction."""

    def nothing(self) -> None:
        pass

    def move(self) -> None:
        self.put(self.make(Op.COPY, self.get(1), mask=low_bytes(self.size(1) or 8), lanewise=True))

    def widen(self) -> None:
        self.put(self.make(Op.COPY, self.get(1), mask=low_bytes(self.size(1))))

    def widen_accumulator(self) -> None:
        size = {"cbw": 1, "cwde": 2, "cdqe": 4}[self.name]
        self.machine.write(registers.RAX, self.make(Op.COPY, self.machine.read(registers.RAX), mask=low_bytes(size)))

    def move_low(self) -> None:
        size = 4 if self.name in ("movss", "movd") else 8
        value = self.make(Op.COPY, self.get(self.count - 1), mask=low_bytes(size))
        if self.name.startswith("movs") and self.same_inputs():
            value = self.make(Op.COPY, self.get(self.count - 1), mask=low_bytes(16), lanewise=True)
        elif self.name.startswith("movs") and not self.instruction.memory:
            value = self.make(Op.MERGE, self.get(self.count - 2), value, mask=low_bytes(size))
        self.put(value)

    def exchange(self) -> None:
        first, second = self.get(0), self.get(1)
        self.put(self.make(Op.COPY, first, lanewise=True), 1, intended=False)
        self.put(self.make(Op.COPY, second, lanewise=True), intended=False)

    def fetch_and_add(self) -> None:
        old = self.get(0)
        self.result(self.integer(Op.ADD, old, self.get(1)))
        self.put(self.make(Op.COPY, old), 1, intended=False)

    def load_address(self) -> None:
        raw = self.raw
        bits = 32 if RegisterExt.is_gpr32(raw.memory_base) else 64
        base, index = NUMBER.get(raw.memory_base), NUMBER.get(raw.memory_index)
        value = self.address(base, index, raw.memory_index_scale, signed(raw.memory_displacement, bits))
        self.put(self.make(Op.COPY, value, mask=low_bytes(self.size(0)), lanewise=True))

    def push_or_pop(self) -> None:
        if self.name == "push":
            self.make(Op.STORE, self.make(Op.OTHER, detail=self.raw.ip), self.get(0), detail=8, mask=1)
        else:
            self.put(self.make(Op.OTHER, detail=self.raw.ip), intended=False)

    def arithmetic(self, op: Op) -> None:
        if op in (Op.SUBTRACT, Op.XOR, Op.AND_NOT) and self.same_inputs():
            return self.result(self.make(Op.COPY, self.machine.constant(0)))
        if op is Op.OR and self.is_immediate(1) and self.get(1).detail == -1:
            return self.result(self.make(Op.COPY, self.get(1)))
        left, right = (self.get(1), self.get(2)) if self.count == 3 else self.pair()
        mask = low_bytes(self.size(0))
        if op is Op.AND and right.op is Op.CONSTANT and right.detail >= 0:
            mask &= low_bytes((right.detail.bit_length() + 7) // 8)
        self.result(self.make(op, left, right, mask=mask, lanewise=op is not Op.SHIFT_RIGHT))
        if op is Op.SUBTRACT:
            self.set_flags(left, right)
        return None

    def multiply(self) -> None:
        if self.count == 1:
            self.anything()
        else:
            self.arithmetic(Op.MULTIPLY)

    def shift_left(self) -> None:
        value, by = self.pair()
        factor = self.machine.constant(1 << by.detail % 64) if by.op is Op.CONSTANT else self.make(Op.OTHER, by, mask=1)
        self.result(self.integer(Op.MULTIPLY, value, factor))

    def count_by_one(self) -> None:
        self.result(self.integer(Op.ADD, self.get(0), self.machine.constant(1 if self.name == "inc" else -1)))

    def negate(self) -> None:
        self.result(self.integer(Op.SUBTRACT, self.machine.constant(-(self.name == "not")), self.get(0)))

    def with_carry(self) -> None:
        op, carry = Op.ADD if self.name == "adc" else Op.SUBTRACT, self.condition()
        cancels = op is Op.SUBTRACT and self.same_inputs()
        self.result(self.integer(op, self.machine.constant(0) if cancels else self.integer(op, *self.pair()), carry))

    def compare(self) -> None:
        self.set_flags(self.get(0), self.get(1), ELEMENT_BYTES.get(self.name[-2:], 0))

    def test(self) -> None:
        left, right = self.pair()
        self.set_flags(left if self.same_inputs() else self.integer(Op.AND, left, right))

    def set_on_condition(self) -> None:
        self.put(self.condition())

    def move_on_condition(self) -> None:
        self.put(self.make(Op.SELECT, self.condition(), self.get(1), self.get(0), lanewise=True))

    def vector(self, op: Op) -> None:
        cancels = op in (Op.XOR, Op.AND_NOT) or (op is Op.SUBTRACT and self.name.startswith("p"))
        if cancels and self.same_inputs():
            self.put(self.make(Op.COPY, self.machine.constant(0)))
        else:
            self.put(self.lanes(op, *self.pair()))

    def vector_shift_left(self) -> None:
        if self.is_immediate(self.count - 1):
            factor = self.machine.constant(1 << self.immediate)
            self.put(self.lanes(Op.MULTIPLY, self.get(self.count - 2), factor))
        else:
            self.anything()

    def fused(self) -> None:
        left, right, addend = (self.get(int(digit) - 1) for digit in re.findall(r"\d", self.name))
        product = self.lanes(Op.MULTIPLY, left, right)
        if re.match(r"fmadd\d", self.name):
            self.put(self.lanes(Op.ADD, addend, product))
        elif self.name.startswith("fnmadd"):
            self.put(self.lanes(Op.SUBTRACT, addend, product))
        else:
            self.put(self.lanes(Op.SUBTRACT, product, addend))

    def accumulate_products(self) -> None:
        self.put(self.lanes(Op.ADD, self.get(0), self.lanes(Op.OTHER, *self.pair())))

    def add_across(self) -> None:
        lanes = self.make(Op.SHUFFLE, *self.pair(), detail=self.name)
        self.put(self.lanes(Op.ADD, lanes, lanes))

    def vector_compare(self) -> None:
        if self.same_inputs() and self.name.startswith("pcmp"):
            return self.put(self.make(Op.COPY, self.machine.constant(-("eq" in self.name))))
        if self.is_immediate(self.count - 1):
            relation = _PREDICATES[self.immediate & 15]
        else:
            relation = Relation.EQUAL if "eq" in self.name else Relation.GREATER
        return self.put(self.make(Op.TEST, self.lanes(Op.COMPARE, *self.pair()), detail=relation, lanewise=True))

    def blend(self) -> None:
        if self.raw.op_mask != Register.NONE:
            mask, (otherwise, chosen) = self.machine.read(NUMBER[self.raw.op_mask]), self.pair()
        elif self.count == 4:
            mask, chosen, otherwise = self.get(3), self.get(2), self.get(1)
        else:
            mask, chosen, otherwise = self.machine.read(registers.FIRST_VECTOR), self.get(1), self.get(0)
        self.put(self.make(Op.SELECT, mask, chosen, otherwise, lanewise=True))

    def blend_fixed(self) -> None:
        size = {"ps": 4, "pd": 8, "dd": 4, "dw": 2}[self.name[-2:]]
        mask = sum(low_bytes(size) << size * lane for lane in range(32 // size) if self.immediate >> lane % 8 & 1)
        self.put(self.make(Op.MERGE, *self.pair(), mask=mask))

    def insert(self) -> None:
        if self.in_memory(0):
            return self.shuffle() if "h" in self.name else self.move_low()
        old, new = self.pair()
        if self.name.startswith("mov"):
            size, lane = 8, int(self.name.startswith(("movhp", "movlh")))
        elif self.name == "insertps":
            size, lane = 4, self.immediate >> 4 & 3
        else:
            size, lane = ELEMENT_BYTES.get(self.name[-1]) or self.size(2), self.immediate
        from_anywhere = self.name == "movhlps" or (self.name == "insertps" and self.immediate >> 6)
        moved = self.make(
            Op.SHUFFLE if lane or from_anywhere else Op.COPY,
            new,
            detail=Shuffle(self.name, lane, self.size(0), 1),
            mask=low_bytes(16 if from_anywhere else size),
        )
        return self.put(self.make(Op.MERGE, old, moved, mask=low_bytes(size) << size * lane))

    def shuffle(self, mask: int = ALL_BYTES) -> None:
        inputs = [self.get(0)] * self.name.startswith(("permt2", "permi2")) + self.inputs()
        detail = Shuffle(
            self.name, self.immediate if self.is_immediate(self.count - 1) else 0, self.size(0), len(inputs)
        )
        self.put(self.make(Op.SHUFFLE, *inputs, detail=detail, mask=mask))

    def broadcast(self) -> None:
        self.shuffle(low_bytes(ELEMENT_BYTES.get(self.name[-2:]) or ELEMENT_BYTES.get(self.name[-1], 16)))

    def from_last(self, op: Op) -> None:
        """An operation on one input, whatever else the instruction merges into its result."""
        source = self.count - 1 - self.is_immediate(self.count - 1)
        scalar = re.search(r"(ss|sd)(2|$)", self.name) if not self.name.startswith(("cvtsi", "cvtusi")) else None
        mask = low_bytes(ELEMENT_BYTES[scalar[1]] if scalar else self.size(source))
        self.put(self.make(op, self.get(source), detail=self.name, mask=mask, floating=True))

    def masked_move(self) -> None:
        if self.in_memory(0):
            self.store(self.instruction.memory[0], self.get(2), self.get(1))
        else:
            self.put(self.make(Op.SELECT, self.get(1), self.get(2), self.machine.constant(0), lanewise=True))

    def gather(self) -> None:
        self.put(self.get(1))
        mask = self.raw.op2_register if self.count == 3 else self.raw.op_mask
        self.machine.write(NUMBER[mask], self.make(Op.COPY, self.machine.constant(0)), intended=False)

    def scatter(self) -> None:
        self.put(self.get(1))
        self.machine.write(NUMBER[self.raw.op_mask], self.make(Op.COPY, self.machine.constant(0)), intended=False)

    def ternary_logic(self) -> None:
        inputs = [self.get(n) for n in range(3)]
        table = truth_tables.applied(self.immediate, [truth_tables.COLUMNS[inputs.index(each)] for each in inputs])

        def evaluate(expression: truth_tables.Expression) -> Value:
            if isinstance(expression, int):
                return self.make(Op.COPY, inputs[expression], lanewise=True)
            op, operands = expression
            return self.integer(op, *map(evaluate, operands), *[self.machine.constant(-1)] * (len(operands) == 1))

        if table in (0, truth_tables.ONES):
            self.put(self.make(Op.COPY, self.machine.constant(-bool(table))))
        elif (expression := truth_tables.expression(table)) is not None:
            self.put(evaluate(expression))
        else:
            self.put(self.make(Op.OTHER, *inputs, detail=table, lanewise=True))

    def anything(self) -> None:
        """Every output depends on every input."""
        instruction, machine = self.instruction, self.machine
        reads, writes = instruction.reads, instruction.writes
        if self.name in ("bsf", "bsr"):  # the output is kept only for an input of 0, which compilers rule out
            reads &= ~writes if not self.same_inputs() else reads
        inputs = [machine.read(register) for register in registers.members(reads & ~registers.FLAGS)]
        inputs += [machine.read(FLAGS)] if reads & registers.FLAGS else []
        inputs += [self.load(operand) for operand in instruction.memory if operand.reads]
        detail = self.name, self.immediate if self.count and self.is_immediate(self.count - 1) else 0
        narrow = self.count and not (reads | writes) & registers.VECTOR and not instruction.memory
        mask = low_bytes(self.size(self.count > 1) or self.size(0) or 8) if narrow else ALL_BYTES
        op = Op.OTHER if inputs or uses_hidden_registers(instruction) else Op.CALL  # rdtsc, rdrand
        value = self.make(op, *inputs, detail=detail, mask=mask)
        for operand in instruction.memory:
            if operand.writes:
                self.store(operand, value)
        outputs = list(registers.members(writes & ~registers.FLAGS))
        for register in outputs:
            output = self.make(Op.OTHER, value, detail=outputs.index(register))
            machine.write(register, output, intended=len(outputs) == 1)
        if writes & registers.FLAGS:
            machine.write(FLAGS, self.make(Op.COMPARE, value, machine.constant(0)), intended=False)


_Meaning = Callable[[_Step], None]


def _with(method: Callable[[_Step, Op], None], op: Op) -> _Meaning:
    return lambda step: method(step, op)


# Tried in order on the whole mnemonic less its leading "v".
_MEANINGS: list[tuple[str, _Meaning]] = [
    (r"nop|endbr64|zeroupper|prefetch\w*|pause|[lms]fence|leave", _Step.nothing),
    (r"mov|mov([au]p[sd]|dq[au]\d*|nt\w+)|lddqu|kmov\w", _Step.move),
    (r"mov[sz]xd?", _Step.widen),
    (r"cbw|cwde|cdqe", _Step.widen_accumulator),
    (r"mov(ss|sd|d|q)", _Step.move_low),
    (r"xchg", _Step.exchange),
    (r"xadd", _Step.fetch_and_add),
    (r"lea", _Step.load_address),
    (r"push|pop", _Step.push_or_pop),
    (r"add", _with(_Step.arithmetic, Op.ADD)),
    (r"sub", _with(_Step.arithmetic, Op.SUBTRACT)),
    (r"and", _with(_Step.arithmetic, Op.AND)),
    (r"andn", _with(_Step.arithmetic, Op.AND_NOT)),
    (r"or", _with(_Step.arithmetic, Op.OR)),
    (r"xor", _with(_Step.arithmetic, Op.XOR)),
    (r"s[ah]rx?", _with(_Step.arithmetic, Op.SHIFT_RIGHT)),
    (r"imul", _Step.multiply),
    (r"s[ah]lx?", _Step.shift_left),
    (r"inc|dec", _Step.count_by_one),
    (r"neg|not", _Step.negate),
    (r"adc|sbb", _Step.with_carry),
    (r"cmp|u?comis[sd]", _Step.compare),
    (r"test", _Step.test),
    (r"set[a-z]{1,2}", _Step.set_on_condition),
    (r"cmov\w+", _Step.move_on_condition),
    (r"add[ps][sd]|padd[bwdq]", _with(_Step.vector, Op.ADD)),
    (r"(add)?sub[ps][sd]|psub[bwdq]", _with(_Step.vector, Op.SUBTRACT)),
    (r"mul[ps][sd]|pmull[wdq]", _with(_Step.vector, Op.MULTIPLY)),
    (r"div[ps][sd]", _with(_Step.vector, Op.DIVIDE)),
    (r"min[ps][sd]|pmin[su][bwdq]", _with(_Step.vector, Op.MIN)),
    (r"max[ps][sd]|pmax[su][bwdq]", _with(_Step.vector, Op.MAX)),
    (r"andp[sd]|pand[dq]?|kand[bwdq]", _with(_Step.vector, Op.AND)),
    (r"andnp[sd]|pandn[dq]?|kandn[bwdq]", _with(_Step.vector, Op.AND_NOT)),
    (r"orp[sd]|por[dq]?|kor[bwdq]", _with(_Step.vector, Op.OR)),
    (r"xorp[sd]|pxor[dq]?|kxn?or[bwdq]", _with(_Step.vector, Op.XOR)),
    (r"psll[wdq]", _Step.vector_shift_left),
    (r"fn?m(add|sub){1,2}\d{3}[ps][sd]", _Step.fused),
    (r"pdp[bw]\w+", _Step.accumulate_products),
    (r"haddp[sd]|phadd[wd]", _Step.add_across),
    (r"cmp[ps][sd]|pcmp(eq|gt|u)?[bwdq]", _Step.vector_compare),
    (r"p?blend[vm]\w+", _Step.blend),
    (r"blendp[sd]|pblend[wd]", _Step.blend_fixed),
    (r"mov(l|h|lh|hl)p[sd]|pinsr[bwdq]|insert(ps|[fi]\w+)", _Step.insert),
    (r"p?broadcast\w+", _Step.broadcast),
    (r"p?unpckl\w+|movddup", lambda step: step.shuffle(_LOW_HALVES & low_bytes(step.size(0)))),
    (
        r"p?(shuf|unpckh|align|pack)\w+|perm\w+|pextr\w|extract\w+|movs[lh]dup|ps[lr]ldq|psrlq|pmov([sz]x\w+|[qdw][dwb])",
        _Step.shuffle,
    ),
    (r"cvt([ps]s2[ps]d|[ps]d2[ps]s)", _with(_Step.from_last, Op.CONVERT)),
    (r"cvt\w+|(r?sqrt|rcp|round|rndscale)\d*[ps][sd]", _with(_Step.from_last, Op.OTHER)),
    (r"p?maskmov(p[sd]|[dq])", _Step.masked_move),
    (r"p?gather[dq]\w+", _Step.gather),
    (r"p?scatter[dq]\w+", _Step.scatter),
    (r"pternlog[dq]", _Step.ternary_logic),
]


@cache
def _meaning(mnemonic: int) -> tuple[str, _Meaning]:
    name = MNEMONICS[mnemonic].removeprefix("v")
    return name, next((meaning for pattern, meaning in _MEANINGS if re.fullmatch(pattern, name)), _Step.anything)
