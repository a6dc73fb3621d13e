"""Finding a published file: in ``ENSEL_DATA``, in the download cache, or on the network."""

import os
from pathlib import Path

import pooch
import requests


def locate(url: str, sha256: str) -> Path:
    """The local path of the file at ``url``, with its checksum verified."""
    name = url.rsplit("/", 1)[1]
    folder = os.environ.get("ENSEL_DATA")
    if folder and (local := Path(folder).expanduser() / name).is_file():
        if pooch.file_hash(str(local)) != sha256:
            raise ValueError(f"{local} has the wrong checksum: replace it with a copy of {url}")
        return local
    downloader = pooch.HTTPDownloader(progressbar=True, timeout=30)
    try:
        return Path(pooch.retrieve(url, sha256, name, cache_folder(), downloader=downloader))
    except (requests.RequestException, ValueError) as error:
        where = f"in {folder}" if folder else "in a folder, and set ENSEL_DATA to that folder"
        raise OSError(f"cannot download {url} ({_cause(error)}). Put {name} {where}") from error


def cache_folder() -> Path:
    """Where downloads are kept."""
    return Path(os.environ.get("ENSEL_CACHE") or pooch.os_cache("ensel"))


def _cause(error: Exception) -> str:
    if isinstance(error, requests.HTTPError):
        return f"the server answered {error.response.status_code}"
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the transfer broke off"
    if isinstance(error, requests.RequestException):
        return "no connection"
    return "what arrived has the wrong checksum"
