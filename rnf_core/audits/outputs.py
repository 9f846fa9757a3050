"""Every export, by the name that the Export page and `rnf export` know it by."""

import io

from rnf_core.export.choices import Output, Unreviewed
from rnf_core.export.cleaned import cleaned_bytes, plan_cleaning
from rnf_core.export.consensus import consensus_table
from rnf_core.export.log import decision_table
from rnf_core.export.tables import table_bytes
from rnf_core.report.audit_report import report_bytes
from rnf_core.report.contact_sheet import contact_sheet
from rnf_core.store.bundle import write_bundle
from rnf_core.store.saved import SavedAudit


def output_bytes(audit: SavedAudit, what: Output, kind: str, unreviewed: Unreviewed, *, mark: bool) -> bytes:
    match what:
        case Output.CLEANED:
            return cleaned_bytes(audit, plan_cleaning(audit, unreviewed, mark=mark))
        case Output.RANKED:
            return table_bytes(audit.ranking.table(audit.cells), kind, audit.encoding.decimal)
        case Output.DECISIONS:
            return table_bytes(decision_table(audit), kind)
        case Output.CONSENSUS:
            return table_bytes(consensus_table(audit), kind)
        case Output.REPORT:
            return report_bytes(audit)
        case Output.CONTACT_SHEET:
            return contact_sheet(audit)
        case Output.AUDIT:
            write_bundle(audit, buffer := io.BytesIO())
            return buffer.getvalue()
