"""The built-in model does nothing that a user's plugin could not."""

import re
from pathlib import Path

import abm.search
from matechoice import load_plugin, simulate

RUNS = [
    {"rule": "optimal"},
    {"process": "diffusion", "noise_sd": 0.05, "bound": 40, "males_at_once": 3, "males_heard": 4},
    {"rule": "best-of-n", "males": 150, "replicates": 2},
]


def test_a_copy_of_search_loaded_as_a_plugin_gives_the_same_bits(tmp_path, own_rules):
    (tmp_path / "my_search").mkdir()
    for file in Path(abm.search.__file__).parent.glob("*.py"):
        text = file.read_text("utf-8").replace("abm.search", "my_search")
        text = re.sub(r"from abm[\w.]+ import", "from matechoice import", text)  # public names only
        (tmp_path / "my_search" / file.name).write_text(text.replace('"search"', '"mine"'), "utf-8")
    plugin = tmp_path / "plugin.py"
    plugin.write_text(
        "from matechoice import register_model\n"
        "from my_search.model import MateSearch\n"
        "register_model(MateSearch)\n"
    )
    assert load_plugin(plugin).MateSearch.__module__ == "my_search.model"
    for given in RUNS:
        copy, original = (simulate(m, females=200, rng=1, **given) for m in ("mine", "search"))
        assert copy.outcomes == original.outcomes
    on_mesa = simulate("mine", females=200, rng=1, engine="mesa", **RUNS[0])
    assert on_mesa.outcomes == simulate("search", females=200, rng=1, **RUNS[0]).outcomes
