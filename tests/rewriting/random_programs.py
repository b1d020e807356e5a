"""Seeded C programs of tangled control flow. Built with -DCOUNT, one prints what it did as well as its result."""

import random

FUNCTIONS = 6

_START = r"""
#include <setjmp.h>
#include <stdio.h>
#ifdef COUNT
static unsigned long flop, calls[%(functions)d];
#define NOTE(counter) counter
#else
#define NOTE(counter)
#endif
static unsigned long state = %(seed)d * 2654435761ul + 88172645463325252ul, cells[64], draws;
static double value = 1, factor = 0.75;
static jmp_buf escape;
static inline unsigned long draw(void) {
  draws++;
  return (state = state * 6364136223846793005ul + 1442695040888963407ul) >> 35;
}
#define FUNCTION(name) __attribute__((noinline, used)) unsigned long name(int depth)
%(declarations)s
static unsigned long (*volatile pointers[])(int) = {%(names)s};
"""
_END = r"""
int main(int count, char **arguments) {
  static unsigned long sum, round;
  factor /= count;
  setjmp(escape);
  while (draws < %(draws)d)
    sum += pointers[round++ %% %(functions)d](2);
  printf("%%lu %%lu %%a\n", sum, cells[sum %% 64], value);
#ifdef COUNT
  for (int n = 0; n < %(functions)d; n++)
    printf("%%lu ", calls[n]);
  printf("%%lu\n", flop);
#endif
}
"""


class _Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = 0

    def name(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    def block(self, depth, in_loop):
        return "{\n" + "\n".join(self.statement(depth, in_loop) for _ in range(self.random.randint(1, 3))) + "\n}"

    def statement(self, depth, in_loop):
        pick, number = self.random.choice, self.random.randint
        callee = f"f{number(0, FUNCTIONS - 1)}"
        simple = [
            "value = value * factor + 1; NOTE(flop += 2);",
            f"value -= {number(1, 9)}.25; NOTE(flop++);",
            "sum += draw();",
            "cells[draw() % 64] ^= sum;",
            f"if (depth && draw() % 4 == 0) sum += {callee}(depth - 1);",
            f"if (depth && draw() % 8 == 0) sum += pointers[draw() % {FUNCTIONS}](depth - 1);",
            f"if (depth && draw() % 32 == 0) return {callee}(depth - 1);",
            "if (draw() % 64 == 0) return sum;",
            "if (draw() % 512 == 0) longjmp(escape, 1);",
            *(["if (draw() % 8 == 0) break;", "if (draw() % 4 == 0) continue;"] if in_loop else []),
        ]
        if not depth or self.random.random() < 0.35:
            return pick(simple)
        index, label, kind = self.name("i"), self.name("label"), pick(["int", "long", "unsigned"])

        def body(loop=True):
            return self.block(depth - 1, loop)

        return pick([
            lambda: f"for ({kind} {index} = 0, end = draw() % 7; {index} < end; {index} += {number(1, 3)}) {body()}",
            lambda: f"for (int {index} = draw() % 5; {index} >= -1; {index}--) {body()}",
            lambda: "for (unsigned long *at = cells + draw() % 64; at != cells + 64; at++) sum ^= *at += sum;",
            lambda: f"do {body()} while (draw() % 3);",
            lambda: f"if (draw() % 2) {body(in_loop)} else {body(in_loop)}",
            lambda: "switch (draw() % 7) {"
            + "".join(f"case {n}: {self.block(depth // 2, False)} {pick(['break;', ''])}\n" for n in range(6))
            + "}",
            lambda: f"if (draw() % 2) goto {label}; while (draw() % 3) {{ {body()} {label}: {body()} }}",
        ])()  # fmt: skip


def random_program(seed, draws):
    writer, names = _Writer(seed), [f"f{n}" for n in range(FUNCTIONS)]
    fields = {"seed": seed, "functions": FUNCTIONS, "draws": draws, "names": ", ".join(names)}
    fields["declarations"] = "".join(f"FUNCTION({name});" for name in names)
    functions = (
        f"FUNCTION({name}) {{ unsigned long sum = {n}; NOTE(calls[{n}]++);\n"
        f"{writer.block(3, False)}\n{writer.block(3, False)} return sum + draw(); }}"
        for n, name in enumerate(names)
    )
    return _START % fields + "\n".join(functions) + _END % fields
