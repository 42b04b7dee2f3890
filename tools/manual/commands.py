"""docs/reference/commands.md, from the command line's own help."""

import typer.main
from typer.core import TyperArgument, TyperGroup, TyperOption

from coresweep.cli.app import app
from manual.page import Page, Section

Parameter = TyperArgument | TyperOption


def commands_page() -> Page:
    group = typer.main.get_command(app)
    assert isinstance(group, TyperGroup)
    sections = []
    for name, command in group.commands.items():
        given = [each for each in command.params if isinstance(each, Parameter)]
        shown = [each for each in given if each.required or isinstance(each, TyperArgument)]
        words = [_typed(each) if each.required else f"[{_typed(each)}]" for each in shown]
        usage = " ".join(["coresweep", name, *words, *["[OPTIONS]"] * (shown != given)])
        sections.append(Section(f"`{name}`", command.help or "", list(map(_row, given)), usage))
    return Page(
        "Commands",
        "Unless a command says otherwise, its exit status is 0 if every point is `ok`, 1 if some "
        "point is not, and 2 for bad input. `coresweep COMMAND --help` gives the same words. "
        "[Experiments](experiments.md#commands) says where to read more of each. An "
        "experiment or lab file under `configs/` that is not there is "
        "[taken from the installed copy](experiments.md#the-shipped-experiments)",
        "the commands' help, starting from bench/coresweep/cli/app.py",
        ("argument", "default", "range", "meaning"),
        sections,
    )


def _typed(parameter: Parameter) -> str:
    value = parameter.metavar or str(parameter.name).upper()
    if isinstance(parameter, TyperArgument):
        return value + "..." * (parameter.nargs < 0)
    flags = " / ".join([*parameter.opts, *parameter.secondary_opts])
    return flags if parameter.is_flag else f"{flags} {value}"


def _default(parameter: Parameter) -> str:
    if parameter.required:
        return "required"
    if isinstance(parameter, TyperOption) and parameter.is_flag:
        flags = parameter.opts if parameter.default else parameter.secondary_opts
        return f"`{flags[0]}`" if flags else "off"
    if parameter.envvar:
        return f"`${parameter.envvar}`"
    return "" if parameter.default is None else f"`{parameter.default}`"


def _row(parameter: Parameter) -> tuple[str, ...]:
    least, most = parameter.min, parameter.max
    limits = "" if least is None else f"from {least}" if most is None else f"{least} to {most:,}"
    meaning = parameter.help or ""
    if meaning and parameter.multiple:
        meaning += " It can be repeated."
    return f"`{_typed(parameter)}`", _default(parameter), limits, meaning
