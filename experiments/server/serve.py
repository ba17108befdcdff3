"""Start the server, on this computer only."""

import asyncio
import contextlib
import errno
import os
import socket
import sys
import warnings
from collections.abc import Callable
from importlib import metadata
from typing import TYPE_CHECKING, Any

from abm.errors import InputError

if TYPE_CHECKING:
    from analysis.results.catalogue import ModelClass

HOST, PORT = "127.0.0.1", 8765
_INSTALL = 'install it with: pip install "matechoice[server]"'


def require_extra() -> None:
    """Refuse to go on without the `server` extra, in versions that work."""
    try:
        needed = ("solara", "solara-assets", "altair", "ipyvue", "ipyvuetify")
        versions = {name: metadata.version(name) for name in needed}
    except metadata.PackageNotFoundError:
        raise InputError(f"the server needs its extra; {_INSTALL}") from None
    for name in ("ipyvue", "ipyvuetify"):  # later ones give a page without plots, and no error
        if not versions[name].startswith("1."):
            raise InputError(f"the server needs {name} below 2, got {versions[name]}; {_INSTALL}")


def announce(url: str) -> None:
    print(f"Serving at {url} (Ctrl-C stops it)", file=sys.stderr, flush=True)


def serve(
    model: "ModelClass | str" = "search",
    /,
    *,
    port: int = PORT,
    rng: Any = None,
    ready: Callable[[str], object] = announce,
    **parameters: Any,
) -> None:
    """Serve a page for each model on this computer, until Ctrl-C. It needs the `server` extra.

    Rules and models that have been registered, by `load_plugin` or in the calling script, are
    served too.

    Parameters
    ----------
    model
        The class or name of the model whose page opens first.
    port
        The port on 127.0.0.1. 0 takes any free one.
    rng
        The seed. By default each tab draws its own.
    ready
        Called with the address once pages can be opened. By default it is printed.
    **parameters
        The values that the first page opens with.

    Examples
    --------
    >>> serve("chorus", port=9000, callers=20)  # doctest: +SKIP
    """
    require_extra()
    with contextlib.suppress(RuntimeError):
        asyncio.get_running_loop()
        raise InputError("a notebook cannot serve; run `matechoice serve` in a terminal")
    with _listen(port) as listener:
        from abm.engine.seed import choose_seed
        from abm.engine.setup import Setup
        from analysis.results.catalogue import model_class
        from experiments.server.settings import PageSettings

        kind = model_class(model)
        seed = str(choose_seed(rng))
        if parameters:
            Setup(kind, parameters)  # a page would ignore one that the rule does not use
            PageSettings(kind, parameters, seed).check()

        url = f"http://{HOST}:{listener.getsockname()[1]}"
        server = _server(url, lambda: ready(url))
        from experiments.server import app

        app.open_with(kind, parameters, rng)
        with contextlib.suppress(KeyboardInterrupt):
            server.run([listener])


def _listen(port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise InputError(f"the port must be from 0 to 65535, got {port}")
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        why = "is in use" if error.errno == errno.EADDRINUSE else "is not allowed"
        raise InputError(f"port {port} {why}; choose another with --port") from None


def _server(url: str, ready: Callable[[], object]) -> Any:
    """Solara under uvicorn in this process, so that nothing can outlive it."""
    os.environ["SOLARA_APP"] = "experiments.server.app"
    import solara.server.settings
    import uvicorn
    from starlette.middleware.trustedhost import TrustedHostMiddleware

    settings = solara.server.settings
    settings.telemetry.mixpanel_enable = False
    settings.main.mode = "production"  # otherwise pages report to solara.dev
    settings.theme.show_banner, settings.theme.loader = False, "plain"
    settings.kernel.cull_timeout = "5m"  # for a lost connection; a closed tab goes at once
    solara.settings.assets.cdn = f"{url}/static/"  # so that no missing asset is downloaded
    warnings.filterwarnings("ignore", "Cookies with samesite")
    warnings.filterwarnings("ignore", ".*solara_viz", module="solara.validate_hooks")  # Mesa 3.3
    from solara.server.starlette import app

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            ready()

    local = TrustedHostMiddleware(app, allowed_hosts=[HOST, "localhost"])
    # Frames are PNG files, which compressing again would only delay.
    options: dict[str, Any] = {"ws_per_message_deflate": False, "timeout_graceful_shutdown": 2}
    return Server(uvicorn.Config(local, log_level="warning", **options))
