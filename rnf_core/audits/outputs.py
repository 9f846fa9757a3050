"""Every export, by the name that the Export page and `rnf export` know it by."""

import io

from rnf_core.export.cleaned import cleaned_bytes, plan_cleaning
from rnf_core.export.tables import decision_table, table_bytes
from rnf_core.report.audit_report import report_bytes
from rnf_core.report.contact_sheet import contact_sheet
from rnf_core.store.bundle import write_bundle
from rnf_core.store.saved import SavedAudit


def export(audit: SavedAudit, what: str, *, kind: str = "csv", unreviewed: str = "leave") -> bytes:
    """`kind` is the format of the ranked table or the decision log."""
    if what == "cleaned":
        return cleaned_bytes(audit, plan_cleaning(audit, unreviewed))
    if what == "ranked":
        return table_bytes(audit.ranking.table(audit.dataset.cells), kind)
    if what == "decisions":
        return table_bytes(decision_table(audit), kind)
    if what == "audit":
        write_bundle(audit, buffer := io.BytesIO())
        return buffer.getvalue()
    return {"report": report_bytes, "contact-sheet": contact_sheet}[what](audit)
