"""Rewrite the manual's parameter tables from the code. With --check, only say if they are stale."""

import re
import sys
from pathlib import Path

from matechoice import describe

MARKED = re.compile(r"(<!-- parameters: (\w+) -->\n).*?(<!-- /parameters -->)", re.DOTALL)


def parameter_table(marked: re.Match[str]) -> str:
    table = describe(marked[2]).rename(columns={"rules": "used by"})
    table["parameter"] = "`" + table["parameter"] + "`"
    rows = [[name.capitalize() for name in table], ["---"] * table.shape[1], *table.to_numpy()]
    return marked[1] + "".join(f"| {' | '.join(row)} |\n" for row in rows) + marked[3]


if __name__ == "__main__":
    for page in sorted(Path(__file__).parent.glob("*.md")):
        old = page.read_text(encoding="utf-8")
        if (new := MARKED.sub(parameter_table, old)) != old:
            if "--check" in sys.argv:
                sys.exit(f"{page.name} is stale")
            page.write_text(new, encoding="utf-8")
