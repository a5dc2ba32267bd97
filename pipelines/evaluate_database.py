"""Evaluate a folder laid out as FRGC or Bosphorus is: python evaluate_database.py FOLDER [OUT]

FRGC names a scan 02463d452.abs, after its subject and sitting. Bosphorus names it
bs000_E_HAPPY_0.bnt, after its subject and condition. Each subject's first neutral scan is enrolled.
"""

import re
import sys
from dataclasses import replace

import scan3d

NAME = re.compile(r"(?P<subject>\d{5})d\d+|(?P<person>bs\d+)_(?P<condition>[A-Z]+)_.*")

if __name__ == "__main__":
    scans = []
    for item in scan3d.list_inputs([sys.argv[1]]):
        if parts := NAME.fullmatch(item.stem):
            scans.append(
                replace(
                    item,
                    subject=parts["subject"] or parts["person"],
                    condition=parts["condition"] or "N",
                )
            )
    first = {item.subject: item for item in reversed(scans) if item.condition == "N"}
    probes = [item for item in scans if item is not first.get(item.subject)]
    found = scan3d.evaluate(
        [*first.values()], probes, sys.argv[2] if sys.argv[2:] else "report", workers=None
    )
    print(f"rank-1 {found.rates()['rank-1'].value:.1%}; see {found.report}")
