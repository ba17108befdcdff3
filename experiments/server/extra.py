"""Whether the server can run here."""

from importlib import metadata

from abm.errors import InputError

_INSTALL = 'install it with: pip install "matechoice[server]"'


def require_extra() -> None:
    """Refuse to go on without the `server` extra, in versions that draw."""
    try:
        needed = ("solara", "solara-assets", "altair", "ipyvue", "ipyvuetify")
        versions = {name: metadata.version(name) for name in needed}
    except metadata.PackageNotFoundError:
        raise InputError(f"the server needs its extra; {_INSTALL}") from None
    for name in ("ipyvue", "ipyvuetify"):  # later ones give a page without plots, and no error
        if not versions[name].startswith("1."):
            raise InputError(f"the server needs {name} below 2, got {versions[name]}; {_INSTALL}")
