"""Rewrite the manual's generated blocks from the code. With --check, only say if they are stale.

`<!-- parameters: MODEL -->` gives a model's parameters. `<!-- reference: NAMES -->` gives public
names from their docstrings: a table of them all, then an entry for each that has NumPy sections.
"""

import inspect
import re
import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matechoice

PAGES = sorted(Path(__file__).parent.glob("*.md"))
MARKED = re.compile(r"(<!-- (parameters|reference): ([^>]+) -->\n).*?(<!-- /\2 -->)", re.DOTALL)
SECTION = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
ITEM = re.compile(r"^(\S.*)\n?((?:(?: .*)?\n?)*)", re.MULTILINE)
EXAMPLE = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)


def members(names: str) -> dict[str, Any]:
    """The functions and classes named, or all of a namespace written as `search.*`."""
    if names.endswith(".*"):
        prefix = names.removesuffix("*")
        space = getattr(matechoice, prefix.rstrip("."))
        found = {prefix + name: getattr(space, name) for name in space.__all__}
    else:
        found = {name: getattr(matechoice, name) for name in names.split()}
    return {name: member for name, member in found.items() if callable(member)}


def sections(member: Any) -> dict[str, str]:
    """A docstring's sections by their headings. The text before the first is under ""."""
    parts = ["", *SECTION.split(inspect.getdoc(member) or "")]
    return {heading: text.strip() for heading, text in zip(parts[::2], parts[1::2], strict=True)}


def items(section: str) -> dict[str, str]:
    """The entries of a section such as Parameters: each name, less its type, and its text."""
    return {head.partition(" :")[0]: one_line(text) for head, text in ITEM.findall(section)}


def one_line(text: str) -> str:
    return " ".join(text.split())


def call(name: str, member: Any) -> str:
    """A name with its arguments and their defaults, but no annotations."""
    arguments = inspect.signature(member).parameters.values()
    bare = inspect.Signature([each.replace(annotation=each.empty) for each in arguments])
    return name + re.sub(r"<function (\S+) at \w+>", r"\1", str(bare))


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    escaped = ([cell.replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in escaped)


def parameters(model: str) -> str:
    rows = matechoice.describe(model).rename(columns={"rules": "used by"})
    rows["parameter"] = "`" + rows["parameter"] + "`"
    return table([name.capitalize() for name in rows], rows.to_numpy().tolist())


def reference(names: str) -> str:
    rows, entries = [], []
    for name, member in members(names).items():
        parts, short = sections(member), name.rpartition(".")[2]
        if len(parts) > 1:
            link = f"[`{short}`](#{name.replace('.', '').lower()})"
            rows.append([link, one_line(parts[""].partition("\n\n")[0])])
            entries.append(entry(name, member))
        else:
            is_function = inspect.isfunction(inspect.unwrap(member))
            rows.append([f"`{call(short, member) if is_function else short}`", one_line(parts[""])])
    return "\n\n".join([table(["Name", "What it is"], rows), *entries])


def entry(name: str, member: Any) -> str:
    signature = textwrap.fill(call(name, member), 96, subsequent_indent="    ")
    blocks = [f"### `{name}`", f"```py\n{signature}\n```"]
    for heading, text in sections(member).items():
        if heading.endswith(("Parameters", "Attributes")):
            header = ["Attribute" if heading == "Attributes" else "Argument", "Meaning"]
            blocks.append(table(header, [[f"`{k}`", v] for k, v in items(text).items()]))
        elif heading in ("Returns", "Yields", "Raises"):
            listed = (f"`{k}`: {v}" if v else k for k, v in items(text).items())
            blocks.append(f"**{heading}** {' '.join(listed)}")
        else:
            blocks.append(EXAMPLE.sub("```pycon\n\\g<0>\n```", text))
    return "\n\n".join(blocks)


def regenerated(page: str) -> str:
    """A page's text with its generated blocks brought up to date."""
    writers = {"parameters": parameters, "reference": reference}
    return MARKED.sub(lambda old: f"{old[1]}{writers[old[2]](old[3])}\n{old[4]}", page)


if __name__ == "__main__":
    for page in PAGES:
        old = page.read_text(encoding="utf-8")
        if (new := regenerated(old)) != old:
            if "--check" in sys.argv:
                sys.exit(f"{page.name} is stale")
            page.write_text(new, encoding="utf-8")
