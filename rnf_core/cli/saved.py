"""The commands that work on saved audits."""

import json
import shlex
from argparse import Namespace
from dataclasses import asdict

from rnf_core.audits.audit import Audit
from rnf_core.audits.listing import Listing
from rnf_core.base.errors import InputError
from rnf_core.cli.console import say, warn
from rnf_core.export.choices import Output
from rnf_core.io.formats import table_suffixes


def run_export(arguments: Namespace) -> None:
    audit = Audit.open(arguments.name, workspace=arguments.workspace)
    options = {"unreviewed": arguments.unreviewed, "mark": arguments.mark, "including": arguments.including}
    if arguments.what not in (Output.CLEANED, Output.REPORT, Output.SQL) and (
        arguments.mark or arguments.including
    ):
        raise InputError("--mark and --with are for the cleaned file and its report. Leave them out.")
    if arguments.what != Output.TRAINING and arguments.treatment != "auto":
        raise InputError("--treatment is for the training table. Leave it out, or give --what training.")
    if arguments.what == Output.SQL:
        options |= {"table": arguments.table, "key": arguments.key}
    elif arguments.table or arguments.key:
        raise InputError("--table and --key are for statements. Leave them out, or give --what sql.")
    if summary := audit.export_to(
        arguments.out,
        arguments.what,
        accept_losses=arguments.accept_losses,
        treatment=arguments.treatment,
        **options,
    ):
        warn(summary)


def run_apply(arguments: Namespace) -> None:
    audit = Audit.open(arguments.name, workspace=arguments.workspace)
    options = {name: getattr(arguments, name) for name in ("yes", "unreviewed", "table", "key", "undo")}
    applied = audit.apply(arguments.database, **options)
    if applied.undo is not None:
        say(applied.sentence(), f"The statements that undo it are in {applied.undo}")
    else:
        how = ["To do so, add --yes."] * bool(applied.statements)
        say(*(f"{statement};" for statement in applied.statements), applied.sentence(), *how)


def run_import(arguments: Namespace) -> None:
    if not arguments.file.is_file():
        raise InputError(f"There is no file {arguments.file}. Check the path.")
    if arguments.into is None:
        if (
            arguments.file.suffix.lower() in table_suffixes()
            or arguments.reviewer is not None
            or arguments.preview
        ):
            raise InputError("Decisions go into a saved audit. Name it with --into.")
        audit = Audit.from_bundle(arguments.file, arguments.name, workspace=arguments.workspace)
        say(f"Added the audit {audit.name!r}.")
        return
    if arguments.name is not None or arguments.file.suffix.lower() == ".rnf":
        raise InputError("--into takes a decision log or a ranked table. For a whole audit, leave it out.")
    audit = Audit.open(arguments.into, workspace=arguments.workspace)
    imported = audit.import_decisions(
        arguments.file, reviewer=arguments.reviewer, preview=arguments.preview, confirm=arguments.confirm
    )
    changes = [
        f"Line {line}, {where}, labelled {label or 'nothing'}: {decision}, by {reviewer}."
        for line, _, where, label, reviewer, decision in imported.changes.itertuples(index=False)
    ]
    say(imported.sentence(), *(f"  {line}" for line in (*changes * arguments.preview, *imported.problems())))
    if imported.id is not None:
        say(f"To take them back, run: rnf undo {shlex.quote(audit.name)} {imported.id}")


def run_undo(arguments: Namespace) -> None:
    Audit.open(arguments.name, workspace=arguments.workspace).undo(arguments.id)
    say("The decisions were taken back.")


def run_list(arguments: Namespace) -> None:
    listings = [Listing.of(audit) for audit in Audit.all(workspace=arguments.workspace)]
    if arguments.json:
        print(json.dumps([asdict(listing) for listing in listings]))
    elif listings:
        width = max(len(listing.name) for listing in listings)
        say(*(f"{listing.name:<{width}}  {listing.line()}" for listing in listings))
    else:
        warn("No audit is saved in this workspace.")


def run_delete(arguments: Namespace) -> None:
    audit = Audit.open(arguments.name, workspace=arguments.workspace)
    audit.delete()
    say(f"Deleted the audit {audit.name!r} and its decisions.")
