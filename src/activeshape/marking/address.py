"""The page's address. It is the same each time, so that a page left open carries on when the server comes back."""

import hmac
import os
import secrets
import socket
from contextlib import suppress

from platformdirs import user_state_path

from .._core.errors import ActiveShapeError
from .store import Store

SECRET_BYTES = 32


def listening(store: Store, port: int) -> socket.socket:
    """A socket on this port or, for 0, on the project's last port if that is free, and else on any."""
    if not port and (last := store.setting("port", 0, int)):
        with suppress(ActiveShapeError):
            return listening(store, last)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise ActiveShapeError(f"port {port}: cannot be used: {getattr(error, 'strerror', error)}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms for an ACK
    store.set("port", listener.getsockname()[1])
    return listener


def token_for(store: Store) -> str:
    """Made from the user's own secret, since others may read the project file, and different for every project."""
    if not (salt := store.setting("salt")):
        store.set("salt", salt := secrets.token_hex(16))
    return hmac.digest(_user_secret(), os.fsencode(f"{salt}{store.folder}"), "sha256").hex()[:40]


def _user_secret() -> bytes:
    file, secret = user_state_path("activeshape") / "marking-secret", secrets.token_bytes(SECRET_BYTES)
    with suppress(OSError):  # with nowhere to keep it, the address lasts for this run only
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch(0o600)
        if len(kept := file.read_bytes()) == SECRET_BYTES:
            return kept
        file.write_bytes(secret)
    return secret
