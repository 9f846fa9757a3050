"""The commands that work on saved audits."""

import json
from argparse import Namespace
from dataclasses import asdict

from rnf_core.audits.audit import Audit
from rnf_core.audits.listing import Listing
from rnf_core.base.errors import InputError
from rnf_core.cli.console import say, warn


def run_export(arguments: Namespace) -> None:
    audit = Audit.open(arguments.name, workspace=arguments.workspace)
    if summary := audit.export_to(arguments.out, arguments.what, unreviewed=arguments.unreviewed):
        warn(summary)


def run_import(arguments: Namespace) -> None:
    if not arguments.file.is_file():
        raise InputError(f"There is no file {arguments.file}. Check the path.")
    audit = Audit.from_bundle(arguments.file, arguments.name, workspace=arguments.workspace)
    say(f"Added the audit {audit.name!r}.")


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
