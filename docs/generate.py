"""Rewrite the manual's generated tables from the code. With --check, only say if they are stale."""

import inspect
import re
import sys
from pathlib import Path

import matechoice

MARKED = re.compile(r"(<!-- (parameters|reference): ([^>]+) -->\n).*?(<!-- /\2 -->)", re.DOTALL)


def parameter_rows(model: str) -> list[list[str]]:
    table = matechoice.describe(model).rename(columns={"rules": "used by"})
    table["parameter"] = "`" + table["parameter"] + "`"
    return [[name.capitalize() for name in table], *table.to_numpy().tolist()]


def reference_rows(names: str) -> list[list[str]]:
    """The functions and classes named, or all of a namespace written as `search.*`."""
    if names.endswith(".*"):
        space = getattr(matechoice, names.removesuffix(".*"))
        members = {name: getattr(space, name) for name in space.__all__}
    else:
        members = {name: getattr(matechoice, name) for name in names.split()}
    rows = [["Name", "What it is"]]
    for name, member in members.items():
        if callable(member):
            summary = (inspect.getdoc(member) or "").partition("\n\n")[0].replace("\n", " ")
            call = plain_signature(member) if inspect.isfunction(member) else ""
            rows.append([f"`{name}{call}`", summary.replace("|", r"\|")])
    return rows


def plain_signature(function: object) -> str:
    signature = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    return re.sub(r"<function (\S+) at \w+>", r"\1", str(inspect.Signature(bare)))


def table(marked: re.Match[str]) -> str:
    header, *rows = {"parameters": parameter_rows, "reference": reference_rows}[marked[2]](
        marked[3]
    )
    lines = (f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))
    return marked[1] + "".join(lines) + marked[4]


if __name__ == "__main__":
    for page in sorted(Path(__file__).parent.glob("*.md")):
        old = page.read_text(encoding="utf-8")
        if (new := MARKED.sub(table, old)) != old:
            if "--check" in sys.argv:
                sys.exit(f"{page.name} is stale")
            page.write_text(new, encoding="utf-8")
