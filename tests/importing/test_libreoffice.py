"""The ranked table is opened, typed into and saved by LibreOffice itself, in two locales."""

import shutil
import subprocess
from xml.sax.saxutils import escape

import pandas as pd
import pytest
from helpers import people, save
from spellings import SPELLINGS, spelt_people

from rnf_core import InputError

pytestmark = pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")

FILTERS = {"xlsx": "Calc MS Excel 2007 XML", "csv": "Text - txt - csv (StarCalc)", "ods": "calc8"}
TRIPS = [("xlsx", "xlsx"), ("xlsx", "csv"), ("csv", "csv"), ("csv", "xlsx"), ("xlsx", "ods")]
SETTINGS = """<oor:items xmlns:oor="http://openoffice.org/2001/registry">
<item oor:path="/org.openoffice.Setup/L10N">
<prop oor:name="ooSetupSystemLocale"><value>%s</value></prop></item>
<item oor:path="/org.openoffice.Setup/Office">
<prop oor:name="ooSetupInstCompleted"><value>true</value></prop></item>
</oor:items>"""
LIBRARY = """<library:library xmlns:library="http://openoffice.org/2000/library" library:name="Standard">
<library:element library:name="Trip"/></library:library>"""
HELPERS = """
Function Options(filter, csv)
    Dim found(2) As New com.sun.star.beans.PropertyValue
    found(0).Name = "Hidden" : found(0).Value = True
    found(1).Name = "FilterName" : found(1).Value = filter
    found(2).Name = "FilterOptions" : found(2).Value = csv
    Options = found
End Function
"""


def run_macro(folder, locale, statements):
    user = folder / "profile" / "user"
    (basic := user / "basic" / "Standard").mkdir(parents=True)
    (user / "registrymodifications.xcu").write_text(SETTINGS % locale)
    (basic.parent / "script.xlc").write_text(
        '<library:libraries xmlns:library="http://openoffice.org/2000/library">'
        '<library:library library:name="Standard" library:link="false"/></library:libraries>'
    )
    (basic / "script.xlb").write_text(LIBRARY)
    code = escape("\n".join([HELPERS, "Sub Main", *statements, "End Sub"]))
    (basic / "Trip.xba").write_text(
        '<script:module xmlns:script="http://openoffice.org/2000/script" script:name="Trip" '
        f'script:language="StarBasic">{code}</script:module>',
        "utf-8",
    )
    command = [
        "soffice",
        f"-env:UserInstallation={user.parent.as_uri()}",
        "--headless",
        "macro:///Standard.Trip.Main",
    ]
    subprocess.run(command, check=True, capture_output=True, timeout=400)


def stores(folder, stem, opened, separator):
    """Statements that save the open document in each format. A CSV holds its cells as they are shown."""
    return [
        f'book.storeToURL("{(folder / f"{stem}-{opened}.{kind}").as_uri()}", '
        f'Options("{FILTERS[kind]}", "{f"{ord(separator)},34,76" * (kind == "csv")}"))'
        for first, kind in TRIPS
        if first == opened
    ]


@pytest.mark.parametrize(("locale", "mark", "separator"), [("en-US", ".", ","), ("de-DE", ",", ";")])
def test_the_ranked_table_survives_libreoffice(tmp_path, locale, mark, separator):
    audits, statements, expected = {}, [], {}
    for name, spelling in SPELLINGS.items():
        audit = audits[name] = save(tmp_path / "in.csv", spelt_people(name), name=name)
        ranked = audit.ranking.table(audit.cells)
        line = {row: place + 1 for place, row in enumerate(ranked["row"])}
        column = {name: place for place, name in enumerate([*ranked, "action", "value"])}
        first, second = (spelling.value(age - 30) for age in people(40, wrong=3)["age"][:2])
        plain = [f"{value:g}".replace(".", mark) for value in (first, second)]
        in_own_column = {"percent": f"{plain[1]}%", "minutes": f"0:{spelling.write(second):0>5}"}.get(
            name, plain[1]
        )
        typed = [
            (0, "action", "action"),
            (0, "value", "value"),
            (line[0], "value", plain[0]),
            (line[1], "age", in_own_column),
            (line[2], "action", "remove"),
            (line[3], "action", "ok"),
        ]
        expected[name] = {0: first, 1: second, 2: "remove", 3: "keep"}
        for opened in ("xlsx", "csv"):
            audit.export_to(path := tmp_path / f"{name}.{opened}", "ranked")
            csv = "44,34,76,1,,0,false,true" * (opened == "csv")  # with dates and percentages detected
            statements += [
                f'book = StarDesktop.loadComponentFromURL("{path.as_uri()}", "_blank", 0, '
                f'Options("{FILTERS[opened]}", "{csv}"))',
                *stores(tmp_path, f"untouched {name}", opened, separator),
                *(
                    f'book.Sheets(0).getCellByPosition({column[heading]}, {row}).FormulaLocal = "{text}"'
                    for row, heading, text in typed
                ),
                *stores(tmp_path, f"edited {name}", opened, separator),
                "book.close(True)",
            ]
    run_macro(tmp_path, locale, statements)
    saved = pd.read_csv(tmp_path / "untouched three decimals-xlsx.csv", sep=separator, decimal=mark)
    assert saved["label"].dtype == float  # so the locale was in force

    for name, audit in audits.items():
        for opened, kind in TRIPS:
            trip = name, opened, kind
            with pytest.raises(InputError, match="holds no decisions"):
                print(trip, audit.import_decisions(tmp_path / f"untouched {name}-{opened}.{kind}").problems())
            imported = audit.import_decisions(tmp_path / f"edited {name}-{opened}.{kind}")
            outcomes = audit.outcomes()
            decided = outcomes["value"].astype(object).fillna(outcomes["action"]).to_dict()
            assert (decided, imported.problems()) == (expected[name], []), trip
            audit.undo(imported.id)
