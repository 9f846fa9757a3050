"""The commands whose results the first release fixed. Run as a script, it records them into a folder.

tests/fixtures/released was recorded with commit c377d0d first on the path. Never record it again.
"""

import sys
from pathlib import Path

from helpers import rnf

RUNS = {
    "auto": "--method auto --seed 3",
    "auto-grouped": "--method auto --group team",
    "rnf": "--method rnf --seed 3",
    "rnf-options": "--method rnf --parts 4 --neighbours 5 --rounds 3 --group team --gamma 0.1",
    "cdf": "--method cdf --seed 1",
    "regenn": "--method regenn",
    "regenn-grid": "--method regenn --grid neighbours=5,9 --grid threshold=1,2,5",
    "discenn": "--method discenn --neighbours 7",
    "mi": "--method mi --threshold 0.02",
}
EXPORTS = {
    "ranked": "--what ranked",
    "decisions": "--what decisions",
    **{
        f"cleaned-{way}": f"--what cleaned --unreviewed {way}"
        for way in ("leave", "drop", "suggest", "weight")
    },
}


def run(*arguments):
    code, out, err = rnf(*arguments)
    assert code == 0, err
    return out


def audit_summary(table, name, out):
    return run("audit", table, "--label", "age", "--json", "--out", out, *RUNS[name].split())


def export(bundle, what, out):
    run("export", bundle, "--out", out, *EXPORTS[what].split())


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    for name in RUNS:
        (folder / f"{name}.json").write_text(
            audit_summary(folder / "staff.csv", name, folder / f"{name}.csv")
        )
    for bundle in ("staff", "album"):
        run("import", folder / f"{bundle}.rnf")
        for what in EXPORTS:
            export(bundle, what, folder / f"{bundle}-{what}.csv")
