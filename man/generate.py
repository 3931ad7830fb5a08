"""Write the man pages from the command's own help: python man/generate.py"""

import inspect
from pathlib import Path

import typer

from gmmenum import __version__
from gmmenum.cli.main import app

EXIT_STATUS = "0 on success, 2 for a fault in the call or the data, 130 after Ctrl-C."


def roff(text):
    return "\\&" + " ".join(text.split()).replace("\\", "\\e").replace("-", "\\-")


def page(command, context, others):
    title, paragraphs = context.command_path.replace(" ", "-"), inspect.cleandoc(command.help).split("\n\n")
    lines = [f'.TH {title.upper()} 1 "" "gmmenum {__version__}" "gmmenum manual"', ".nh", ".ad l"]
    lines += [".SH NAME", f"{title} \\- {roff(paragraphs[0])[2:]}"]
    lines += [".SH SYNOPSIS", roff(" ".join([context.command_path, *command.collect_usage_pieces(context)]))]
    lines += [".SH DESCRIPTION", "\n.PP\n".join(map(roff, paragraphs))]
    sections = {
        "OPTIONS": filter(None, (each.get_help_record(context) for each in command.get_params(context))),
        "COMMANDS": [(name, each.help.split("\n")[0]) for name, each in getattr(command, "commands", {}).items()],
    }
    for heading, entries in sections.items():
        items = [f".TP\n\\fB{roff(name)}\\fR\n{roff(text)}" for name, text in entries]
        lines += [f".SH {heading}", *items] if items else []
    lines += [".SH EXIT STATUS", roff(EXIT_STATUS), ".SH SEE ALSO"]
    return "\n".join([*lines, roff(", ".join(f"{each}(1)" for each in others if each != title))]) + "\n"


def pages():
    group = typer.main.get_command(app)
    top = group.context_class(group, info_name="gmmenum", **group.context_settings)
    titles = ["gmmenum", *(f"gmmenum-{name}" for name in group.commands)]
    result = {"gmmenum.1": page(group, top, titles)}
    for name, command in group.commands.items():
        result[f"gmmenum-{name}.1"] = page(command, command.context_class(command, top, name), titles)
    return result


if __name__ == "__main__":
    for name, text in pages().items():
        (Path(__file__).parent / name).write_text(text)
