"""What to say about a file without flags: its columns, and the layouts to choose from."""

import re

from abm.errors import InputError
from analysis.formatting import counted
from analysis.preferences.counts import shortened
from experiments.trials.cells import key
from experiments.trials.sheet import Sheet
from experiments.trials.sifting import leave_out_blanks

LISTED_COLUMNS = 60
LAYOUTS = """\
Choose its layout, and put its own columns and values in place of the capitals:
  a row a trial, always the same stimuli  --choice COLUMN --offered NAME,NAME
  a row a trial, stimuli in columns       --choice COLUMN --stimuli COLUMN,COLUMN
  one stimulus a trial, yes or no         --choice COLUMN --stimuli COLUMN --yes VALUE
  counts of choices                       --counts COLUMN,COLUMN [--stimuli COLUMN,COLUMN]
  responses out of those tested           --counts COLUMN --total COLUMN --stimuli COLUMN
  time spent near each stimulus           --times COLUMN,COLUMN [--stimuli COLUMN,COLUMN]
  a row for each stimulus of a trial      --trial COLUMN --stimuli COLUMN, and --choice or --times
  a matrix of wins                        --matrix rows-win, or --matrix columns-win
Add --no-response VALUE for trials without a choice, --missing VALUE for those that were lost, and
--id COLUMN if animals were tested again. In Python each flag is a keyword, as in no_response=."""
SPREAD = re.compile(r"(.*[ _.(])?(sd|se|sem|stdev|std|stderr|s\.[de])\)?([ _.].*)?")


def listing(sheet: Sheet) -> InputError:
    """The columns with sample values, and the layouts."""
    leave_out_blanks(sheet, keep=~sheet.kept)
    names = [shortened(name, 30) for name in sheet.names[:LISTED_COLUMNS]]
    rows = counted(int(sheet.kept.sum()), "row")
    lines = [f"{sheet.source} needs flags that say what its columns mean. It has {rows}:"]
    for place, name in enumerate(names):
        values = sheet.column_at(place).found(sheet.kept)
        samples = [shortened(value, 20) or "(empty)" for value in values[:6]]
        more = f", ... ({len(values):,} values)" * (len(values) > 6)
        if sheet.header[place] or any(values):
            lines.append(f"  {name:<{max(map(len, names))}}  {', '.join(samples)}{more}")
    if len(sheet.names) > LISTED_COLUMNS:
        lines.append(f"  and {counted(len(sheet.names) - LISTED_COLUMNS, 'more column')}")
    return InputError("\n".join([*lines, *sheet.notes, LAYOUTS]))


def means_remark(sheet: Sheet) -> str:
    """What to say first of a refused table that has one fraction and its spread for each label."""
    for place in [i for i, name in enumerate(sheet.names) if i and SPREAD.fullmatch(key(name))][:1]:
        mean, labels = sheet.column_at(place - 1), sheet.column_at(0).found(sheet.kept)
        if len(labels) == sheet.kept.sum() and re.search(r"\d[.,]\d", " ".join(mean.values)):
            cause = f"{mean.name!r} with {sheet.names[place]!r} suggests that these are mean scores"
            return f"{cause}, and the fit needs choices. If they are not: "
    return ""
