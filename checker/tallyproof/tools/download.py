"""Fetching a file whose checksum is known."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from tallyproof.base.output import atomic_file
from tallyproof.errors import ToolError

_CHUNK_BYTES = 1 << 20
_SILENCE_SECONDS = 60


def chunks(url: str) -> Iterator[bytes]:
    """The contents of `url`, piece by piece."""
    import http.client
    import urllib.request

    try:
        with urllib.request.urlopen(url, timeout=_SILENCE_SECONDS) as response:
            while chunk := response.read(_CHUNK_BYTES):
                yield chunk
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise ToolError(f"cannot fetch {url}: {getattr(error, 'reason', error)}") from None


def download(url: str, sha256: str, target: Path) -> None:
    """Fetch `url`. `target` appears whole and verified or not at all, so runs may race for it."""
    state = hashlib.sha256()
    with atomic_file(target) as stream:
        for chunk in chunks(url):
            state.update(chunk)
            stream.write(chunk)
        if state.hexdigest() != sha256:
            raise ToolError(f"{url}: its SHA-256 is {state.hexdigest()}, not {sha256}; discarded")
