"""Short errors, pointing at the user's line, for rules that cannot be compiled."""

import re

from abm.engine.errors import InputError
from abm.engine.sources import Sources, is_built_in


def check_sources(sources: Sources) -> None:
    """Refuse a rule that draws from a global random generator."""
    for function, reads in sources.reads.items():
        modules = {getattr(value, "__name__", None) for value in reads.values()}
        drawn = modules & {"random", "numpy"} and "random" in function.__code__.co_names
        if drawn and not is_built_in(function):
            raise InputError(f"{function.__name__} must draw from me.stream, not from random")


def explain(error: Exception, sources: Sources) -> InputError:
    """numba's error, cut down to the place in the user's code."""
    files = {f.__code__.co_filename for f in sources.reads if not is_built_in(f)}
    places = [p for p in re.findall(r'File "(.+)", line (\d+)', str(error)) if p[0] in files]
    return InputError(f"the rule cannot be compiled{places[:1]}: {error}")
