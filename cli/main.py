"""The `anima` command."""

import gc
import sys
from collections.abc import Container
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

# A command's name, its module and its summary. The function or group in the module has the same name.
COMMANDS = {
    "demo": ("tour", "Take a tour on the local model."),
    "prove": ("proving", "Run the five tests of success on a model, each beside a control."),
    "init": ("files", "Write a starter organisation file."),
    "schema": ("files", "Print the JSON Schema of the organisation file, or of a NATS message."),
    "prefetch": ("running", "Get the broker and the models, so that nothing needs the network."),
    "up": ("running", "Apply an organisation file and serve it."),
    "gateway": ("fronting", "Serve only the HTTP gateway, for an organisation that runs elsewhere."),
    "down": ("running", "Stop the organisation."),
    "env": ("running", "Show how to connect."),
    "console": ("access", "Print a link that signs in to the console."),
    "token": ("access", "Make a token that is read-only, bound to one person, or limited to some Animas."),
    "tokens": ("access", "List the tokens, or revoke one."),
    "mcp": ("access", "Serve an Anima's memory and tasks over MCP, on stdio."),
    "plan": ("changing", "Show what a file would change in the running organisation."),
    "apply": ("changing", "Change the running organisation to match a file."),
    "pause": ("changing", "Hold work in the inbox."),
    "resume": ("changing", "Let held work go on."),
    "status": ("watching", "Show who is doing what."),
    "doctor": ("doctor", "Check the broker, models, tools, disk, projections and sleep, and say what to do."),
    "tasks": ("watching", "Show the open tasks as a tree."),
    "usage": ("watching", "Show the spend by Anima, model and lane, or by person."),
    "task": ("talking", "Send a task and wait for its result."),
    "chat": ("talking", "Talk with an Anima."),
    "prime": ("priming", "Show the prompt that a message would get, and call no model."),
    "approve": ("steering", "List and answer what waits for a human."),
    "cancel": ("steering", "Stop a task and all that it started."),
    "retry": ("steering", "Run failed work again."),
    "memory": ("memory", "Add, search, show, forget, import and export memories."),
    "why": ("provenance", "Follow a result or a memory back to who first said it."),
    "likeness": ("likeness", "Show a likeness's manner, and the words behind a reply."),
    "sleep": ("sleeping", "Consolidate and forget now, or take a sleep back."),
    "journal": ("sleeping", "Read what an Anima's sleeps did."),
    "feedback": ("teaching", "Give a correction to learn from."),
    "outcome": ("teaching", "Say how a task, case, method or procedure turned out."),
    "backtest": ("teaching", "Try a method on settled cases."),
    "person": ("people", "Show, set and rebuild how an Anima deals with one person."),
    "retract": ("retracting", "Withdraw all that came from a person, a tool, a memory or an import."),
    "erase": ("erasing", "Remove a person's words, and all that was derived from them."),
    "log": ("log", "Follow, check, back up and restore the log."),
    "replay": ("log", "Rebuild the projections from the log."),
}


def main() -> None:
    gc.disable()  # all that an import makes is kept, so looking for garbage in it only takes time, also at exit
    app = application([_chosen(sys.argv[1:])])
    gc.freeze()
    gc.enable()
    app(prog_name="anima")


def application(loaded: Container[str | None]) -> typer.Typer:
    """The other commands are only listed, since their modules are slow to import."""
    app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback()(_root)
    for name, (module, summary) in COMMANDS.items():
        command = getattr(import_module(f"anima.cli.commands.{module}"), name) if name in loaded else lambda: None
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, help=summary)
        else:
            app.command(name, help=f"{summary}\n\n{command.__doc__ or ''}", short_help=summary)(command)
    return app


def _chosen(arguments: list[str]) -> str | None:
    if arguments[:1] == ["--home"]:
        return _chosen(arguments[2:])
    return next((argument for argument in arguments if not argument.startswith("-")), None)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("anima"))
        raise typer.Exit


def _root(
    context: typer.Context,
    home: Annotated[Path | None, typer.Option(help="Where state lives. Also ANIMA_HOME.")] = None,
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Organisations of LLM agents that remember, learn and forget as people do.

    Start with `anima init`, `anima up anima.yaml --detach` and `anima chat NAME`. Every command takes --json.
    """
    context.obj = home


if __name__ == "__main__":
    main()
