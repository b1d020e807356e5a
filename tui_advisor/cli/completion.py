"""Print a completion script for bash, zsh or tcsh."""

import argparse

from tui_advisor.cli.parser import whole_parser

EXAMPLES = """
eval "$(tui-advisor completion bash)"
tui-advisor completion bash > ~/.local/share/bash-completion/completions/tui-advisor
tui-advisor completion zsh > ~/.zfunc/_tui-advisor
"""

_PATH_OPTIONS = {"project_dir", "output", "path", "file", "cwd", "search_dir"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "tcsh"))


def run(args: argparse.Namespace) -> int:
    import shtab

    from tui_advisor.collect.passes import ANALYSES
    from tui_advisor.devices.targets import all_targets

    choices = {"analysis": [*ANALYSES, "projection"], "target": [target.name for target in all_targets()]}
    parser, subparsers = whole_parser(with_options=True)
    for subparser in subparsers:
        if subparser.get_default("command") is not None:
            subparser.add_argument("path", nargs="*", help="the program and its arguments")
        for action in subparser._actions:
            action.choices = choices.get(action.dest, action.choices)
            if action.dest in _PATH_OPTIONS:
                vars(action)["complete"] = shtab.FILE
    print(shtab.complete(parser, args.shell))
    return 0
