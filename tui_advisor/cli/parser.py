"""The table of commands, and a parser whose errors suggest what was meant."""

import argparse
import os
import re
import textwrap
from collections.abc import Sequence
from importlib import import_module
from itertools import islice
from typing import Any, NoReturn

from tui_advisor.errors import UsageError, suggestion
from tui_advisor.version import __version__

COMMANDS = {
    "run": "analyse a program, then open the explorer",
    "demo": "build a bundled program and analyse it",
    "explore": "open the explorer on a project or snapshot (the default)",
    "collect": "run one analysis",
    "report": "print a result as text, JSON, CSV or HTML",
    "snapshot": "pack a result into one read-only file",
    "compare": "two results, loop by loop",
    "results": "list a project's results",
    "mark": "choose the loops for deeper analysis",
    "targets": "list the GPUs that can be modelled",
    "calibrate": "measure this machine and its NVIDIA card",
    "doctor": "say what works on this machine, and how to mend the rest",
    "include-dir": "print where the annotation header and Fortran module are",
    "completion": "print a completion script for your shell",
}

_DESCRIPTION = "Which loops matter, what limits them, and what a GPU would gain: from an unmodified binary."
_EXAMPLES = """
tui-advisor demo                     try it on a bundled program
tui-advisor run -- ./app input.dat   analyse your own; build it with -O2 -g
tui-advisor                          open the last result again
tui-advisor report offload           print it instead
tui-advisor run --help               the options of one command
"""


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter, **options)

    def add_examples(self, examples: str) -> None:
        self.epilog = "examples:\n" + textwrap.indent(examples.strip(), "  ")

    @property
    def options(self) -> dict[str, argparse.Action]:
        """By each of their spellings."""
        return self._option_string_actions

    def error(self, message: str) -> NoReturn:
        hint = ""
        if unknown := re.match(r"unrecognized arguments: (-[^ =]*)", message):
            message, hint = f"unknown option {unknown[1]}", suggestion(unknown[1], self.options)
        elif choice := re.search(r"invalid choice: '(.*)' \(choose from (.*)\)", message):
            hint = suggestion(choice[1], choice[2].replace("'", "").split(", "))
        raise UsageError(f"{message}.{hint}", f"See: {self.prog} --help")


def _equip(parser: Parser, command: str) -> Parser:
    module = import_module(f"tui_advisor.cli.{command.replace('-', '_')}")
    parser.description = module.__doc__
    parser.add_examples(module.EXAMPLES)
    module.add_arguments(parser)
    parser.set_defaults(run=module.run)
    return parser


def command_parser(command: str) -> Parser:
    return _equip(Parser(prog=f"tui-advisor {command}"), command)


def whole_parser(with_options: bool) -> tuple[Parser, list[Parser]]:
    """The top-level parser, for help and completion, and those of its commands."""
    parser = Parser(
        prog="tui-advisor", usage="%(prog)s [DIR | SNAPSHOT]\n       %(prog)s COMMAND ...", description=_DESCRIPTION
    )
    parser.add_examples(_EXAMPLES)
    parser.add_argument("-V", "--version", action="version", version=f"tui-advisor {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="", prog="tui-advisor")
    for command, summary in COMMANDS.items():
        subparser = commands.add_parser(command, help=summary)
        if with_options:
            _equip(subparser, command)
    return parser, list(commands.choices.values())


def parse(words: Sequence[str]) -> argparse.Namespace:
    first = words[0] if words else ""
    if first in ("-h", "--help", "-V", "--version"):
        whole_parser(with_options=False)[0].parse_args([first])
    if first not in COMMANDS:
        if re.fullmatch(r"[a-z][a-z-]*", first) and not os.path.exists(first):
            cause = f"{first} is neither a command nor a project.{suggestion(first, COMMANDS)}"
            raise UsageError(cause, "See: tui-advisor --help")
        words = ["explore", *words]
    parser = command_parser(words[0])
    if parser.get_default("command") is None:
        return parser.parse_args(words[1:])
    positionals, options, command = split_command(parser, words[1:])
    args = parser.parse_args([*positionals, *options])
    args.command, args.typed_options = command, options
    return args


def split_command(parser: Parser, words: Sequence[str]) -> tuple[list[str], list[str], list[str]]:
    """Our positionals, our options, and the program's words: from "--", or from the first that is not ours."""
    wanted = sum(not action.option_strings for action in parser._actions)
    positionals: list[str] = []
    options: list[str] = []
    rest = iter(words)
    for word in rest:
        if word == "--":
            break
        if word.startswith("-"):
            options += [word, *islice(rest, word in parser.options and parser.options[word].nargs is None)]
        elif len(positionals) < wanted:
            positionals.append(word)
        else:
            return positionals, options, [word, *rest]
    return positionals, options, list(rest)
