"""What our local web servers share: no other site may use them, and they start alike."""

import ipaddress
import logging
import mimetypes
import re
import socket
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

import waitress
from flask import Flask, Response, abort, request

from data_tools.support.errors import InputError
from fridgesnap_ml.core.serving.early_refusal import channel_refusing_over

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
# Python's own table. The system's may call .js plain text, as Windows can, and `nosniff` would then
# block our scripts.
_TYPES = mimetypes.MimeTypes()
_MAX_BODY_BYTES = 100_000_000  # for an app without a limit, or a body of no declared size
# A stalled upload holds a connection but no thread. Windows can watch 512 sockets at most.
_MOST_CONNECTIONS, _STALLED_SECONDS = 500, 30
_VIRTUAL_NETWORK = re.compile(r"docker|br-|veth|virbr|vmnet|vbox|u?tun|wg|tailscale", re.I)


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def network_address() -> str | None:
    """This computer's address on the home network, passing over VPNs and containers' networks."""
    import psutil

    states = psutil.net_if_stats()
    found = [
        each.address
        for name, addresses in psutil.net_if_addrs().items()
        if name in states and states[name].isup and not _VIRTUAL_NETWORK.match(name)
        for each in addresses
        if each.family == socket.AF_INET and not each.address.startswith(("127.", "169.254."))
    ]
    return max(found, key=lambda address: address.startswith("192.168."), default=None)


def refuse_other_sites(app: Flask, is_open: Callable[[], bool] = lambda: True) -> None:
    """Reject requests from other computers and other web sites while the app `is_open`.

    An open app is one that has no sign-in.
    """

    @app.before_request
    def check() -> None:
        # Another site can point its own name at this computer, but cannot change the Host header.
        names = urlsplit(request.host_url).hostname, request.remote_addr
        if is_open() and not all(map(is_loopback, names)):
            abort(403, "Open this page as localhost.")
        if request.method == "POST":
            site, origin = request.headers.get("Sec-Fetch-Site"), request.headers.get("Origin")
            own_origin = origin is None or origin.partition("://")[2] == request.host
            if not (site in ("same-origin", "none") if site else own_origin):
                abort(403, "Another web site cannot change anything here.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        if request.endpoint == "static" and response.status_code == 200:
            response.mimetype = _TYPES.guess_type(request.path)[0] or "application/octet-stream"
        return response


def listen(
    app: Flask, host: str, port: int, ready: Callable[[str], object], threads: int = 12
) -> None:
    """Listen until Ctrl-C. `ready` is given the address once the port is open."""
    if not 0 <= port < 2**16:
        raise InputError(f"a port is 0 to 65535, got {port}")
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    sockets: dict[int, Any] = {}
    try:
        listener = waitress.create_server(
            app,
            sockets,
            host=host,
            port=port,
            threads=threads,
            max_request_body_size=_MAX_BODY_BYTES,
            connection_limit=_MOST_CONNECTIONS,
            channel_timeout=_STALLED_SECONDS,
            cleanup_interval=5,
            asyncore_use_poll=True,
        )
    except (OSError, ValueError) as error:
        raise InputError(f"cannot listen on {host}, port {port}: {error}") from error
    channel = channel_refusing_over(app.config["MAX_CONTENT_LENGTH"] or _MAX_BODY_BYTES)
    for server in sockets.values():  # a host name may stand for several addresses
        server.channel_class = channel
    shown = (network_address() or "127.0.0.1") if host == "0.0.0.0" else host
    ready(f"http://{shown}:{getattr(listener, 'effective_port', port)}")
    listener.run()
