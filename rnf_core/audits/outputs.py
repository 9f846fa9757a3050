"""Every export, by the name that the Export page and `rnf export` know it by."""

import io
from collections.abc import Callable

from rnf_core.export.choices import Output
from rnf_core.export.cleaned import Cleaning, cleaned_bytes, cleaning_caveats
from rnf_core.export.consensus import consensus_table
from rnf_core.export.log import decision_table
from rnf_core.io.tables import table_bytes
from rnf_core.report.audit_report import report_bytes
from rnf_core.report.contact_sheet import contact_sheet
from rnf_core.store.bundle import write_bundle
from rnf_core.store.saved import SavedAudit


def output_bytes(
    audit: SavedAudit, what: Output, kind: str, cleaning: Callable[[], Cleaning], *, accept_losses: bool
) -> bytes:
    """The report tells of the same `cleaning` that the cleaned file gets."""
    match what:
        case Output.CLEANED:
            planned = cleaning()
            return cleaned_bytes(audit, planned, [] if accept_losses else cleaning_caveats(audit, planned))
        case Output.RANKED:
            return table_bytes(audit.current_ranking.table(audit.cells), kind, audit.encoding.decimal)
        case Output.DECISIONS:
            return table_bytes(decision_table(audit), kind)
        case Output.CONSENSUS:
            return table_bytes(consensus_table(audit), kind)
        case Output.REPORT:
            return report_bytes(audit, cleaning())
        case Output.CONTACT_SHEET:
            return contact_sheet(audit)
        case Output.AUDIT:
            write_bundle(audit, buffer := io.BytesIO())
            return buffer.getvalue()
