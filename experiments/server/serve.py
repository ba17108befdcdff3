"""Start the server, on this computer only."""

import asyncio
import contextlib
import errno
import os
import socket
import sys
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from abm.errors import InputError
from experiments.server.extra import require_extra

if TYPE_CHECKING:
    from analysis.results.catalogue import ModelClass

HOST, PORT = "127.0.0.1", 8765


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
    """Serve a page for each model, until Ctrl-C. `model` opens first, at these `parameters`.

    Port 0 takes any free port. `ready` is called with the address once pages can be opened.
    Without the seed `rng`, each tab draws its own. Rules and models that have been registered,
    by `load_plugin` or in the calling script, are served too.
    """
    require_extra()
    with contextlib.suppress(RuntimeError):
        asyncio.get_running_loop()
        raise InputError("a notebook cannot serve; run `matechoice serve` in a terminal")
    with _listen(port) as listener:
        from abm.engine.seed import choose_seed
        from abm.engine.setup import Setup
        from analysis.results.catalogue import model_class
        from experiments.server.settings import Settings

        kind = model_class(model)
        seed = str(choose_seed(rng))
        if parameters:
            Setup(kind, parameters)  # a page would pass over one that the rule does not use
            Settings(kind, parameters, seed).check()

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
        why = "is in use" if error.errno == errno.EADDRINUSE else "is not open to you"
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
    settings.kernel.cull_timeout = "5m"  # for a tab that went without a word; others go at once
    solara.settings.assets.cdn = f"{url}/static/"  # an asset that is missing is not sent for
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
