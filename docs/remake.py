"""Remakes the manual's reference pages and its pictures. The pictures need Chromium and the test extra."""

import argparse
import inspect
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import rnf_core
from rnf_core.batch.result import BatchResult
from rnf_core.cli import build_parser
from rnf_core.importing.preview import Imported
from rnf_core.io.databases.applying import Applied

DOCS = Path(__file__).resolve().parent
MADE = "<!-- Made by docs/remake.py. Change the {}, and run it. -->"
# The public names in the order of the page, each with its public methods.
PUBLIC = {
    "audit": "",
    "AuditResult": "to_frame curve cleaned save",
    "Audit": "open decide decide_cause undo decisions cleaned training_table apply check next_version "
    "comparison import_decisions measure_gain",
    "CleanRegressor": "fit",
    "CleanClassifier": "",
    "NoiseFilter": "fit_resample",
    "scan": "",
    "select_ratio": "",
    "InputError": "",
}
RESULTS = {
    "The result of a check": BatchResult,
    "The result of an import": Imported,
    "The result of `apply`": Applied,
}


def commands_page() -> Iterator[str]:
    parser = build_parser()
    yield f"# Commands\n\n{MADE.format('help texts')}"
    yield f"{parser.description} Progress and warnings go to standard error."
    yield "`rnf --version` prints the release."
    for name, command in parser._subparsers._group_actions[0].choices.items():
        actions = [action for action in command._actions if action.dest != "help"]
        words = " ".join([name, *(action.metavar for action in actions if not action.option_strings)])
        lines = [f"| `{_spelt(action)}` | {_help(action)} |" for action in actions]
        yield f"## `rnf {words}`\n\n{command.description}"
        yield "\n".join(["| Argument | Meaning |", "|---|---|", *lines])


def _spelt(action: argparse.Action) -> str:
    value = "" if action.nargs == 0 else action.metavar or action.dest.upper()
    return " ".join(filter(None, [*action.option_strings, value]))


def _help(action: argparse.Action) -> str:
    choices = f"; one of {', '.join(f'`{each}`' for each in action.choices)}" if action.choices else ""
    return f"{action.help}{choices}"


def python_page() -> Iterator[str]:
    yield f"# Python\n\n{MADE.format('docstrings')}"
    yield (
        "Import these names from `rnf_core`, whose `__version__` gives the release. Plugins also use "
        "[`rnf_core.extending`](extending.md). Whatever this page does not list is internal."
    )
    for name, methods in PUBLIC.items():
        public = getattr(rnf_core, name)
        is_called = inspect.isfunction(public) or hasattr(public, "fit")
        yield from _entry(f"## `{name}`", public, name if is_called else "")
        for method in methods.split():
            member = getattr(public, method)
            yield from _entry(f"### `{name}.{method}`", member, method if callable(member) else "")
    for title, result in RESULTS.items():
        yield from _entry(f"## {title}", result, "")


def _entry(heading: str, member: Any, called_as: str) -> Iterator[str]:
    yield heading
    if called_as:
        own = [each for each in inspect.signature(member).parameters.values() if each.name != "self"]
        yield f"`{called_as}{inspect.Signature([each.replace(annotation=each.empty) for each in own])}`"
    summary, *sections = re.split(r"^(\w+)\n-+\n", inspect.getdoc(member), flags=re.MULTILINE)
    yield summary.strip()
    for title, text in zip(sections[::2], sections[1::2], strict=True):
        if title == "Examples":
            yield f"```pycon\n{text.strip()}\n```"
            continue
        items = re.findall(r"^(\S[^\n:]*?)(?: : (.*))?$((?:\n {4}.*)*)", text, re.MULTILINE)
        yield f"**{title}**"
        yield "\n".join(
            f"- `{names}`{f' ({kind})' * bool(kind)}{': ' * bool(about)}{' '.join(about.split())}"
            for names, kind, about in items
        )


PAGES: dict[str, Callable[[], Iterator[str]]] = {"commands.md": commands_page, "python.md": python_page}


def page_text(name: str) -> str:
    return "\n\n".join(PAGES[name]()) + "\n"


def take_pictures() -> None:
    """It follows the tutorials, so it fails where they no longer hold."""
    sys.path.insert(0, str(DOCS.parent / "tests"))
    from dashboard import Server, download, find_chromium, go_to, rows_removed, wait_until_saved
    from PIL import Image
    from playwright.sync_api import expect, sync_playwright

    def press(name: str) -> None:
        page.get_by_role("button", name=name).first.click()

    def take(name: str, once_shown: Any) -> None:
        once_shown.first.wait_for()
        page.mouse.move(0, 0)
        page.wait_for_timeout(1_500)
        page.screenshot(path=(path := DOCS / "pictures" / f"{name}.png"))
        Image.open(path).convert("RGB").quantize(dither=Image.Dither.NONE).save(path, optimize=True)

    expect.set_options(timeout=120_000)
    with (
        tempfile.TemporaryDirectory() as scratch,
        Server(Path(scratch)) as server,
        sync_playwright() as driver,
    ):
        browser = driver.chromium.launch(executable_path=find_chromium())
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(120_000)
        page.goto(server.url("data"))
        page.locator("input[type=file]").first.set_input_files(DOCS / "clinics.csv")
        page.get_by_label("Label to audit").first.click()
        page.get_by_role("option", name="weight").click()
        take("data", page.get_by_role("button", name="Run the audit"))
        press("Run the audit")
        take("tune", rows_removed(page))
        press("Decide")
        take("cause", page.get_by_role("button", name="Convert the 100 rows"))
        press("Convert the 100 rows")
        take("review", page.get_by_role("button", name="Undo this"))
        for key in "aaaxxxxx":
            page.keyboard.press(key)
            page.wait_for_timeout(400)
        wait_until_saved(page)
        go_to(page, "Export")
        (report := Path(scratch, "report.html")).write_bytes(download(page, "Report"))
        page.goto(report.as_uri())
        take("report", page.locator(".main-svg"))
        for demo, name in (("portraits", "portraits"), ("reviews", "grades"), ("digits", "classes")):
            page.goto(server.url())
            page.locator(f".st-key-demo-{demo} button").click()
            if demo != "portraits":
                press("Review the")
            take(name, rows_removed(page) if demo == "portraits" else page.locator(".card"))


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--no-pictures", action="store_true")
    wants_pictures = not options.parse_args().no_pictures
    for each in PAGES:
        (DOCS / each).write_text(page_text(each), "utf-8")
    if wants_pictures:
        take_pictures()
