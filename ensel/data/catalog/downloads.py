"""Finding a published file: in ``ENSEL_DATA``, in the download cache, or on the network."""

import io
import os
import zipfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import pooch
import requests

TIMEOUT = 30  # Seconds without an answer.


def locate(url: str, sha256: str, archive: str | None = None) -> Path:
    """The local path of the file at ``url``, with its checksum verified.

    ``archive`` is the address of a zip file that holds it too, and is tried first.
    """
    name = url.rsplit("/", 1)[1]
    folder = os.environ.get("ENSEL_DATA")
    local = Path(folder or "").expanduser() / name
    if folder and local.is_file():
        if pooch.file_hash(str(local)) != sha256:
            raise ValueError(f"{local} has the wrong checksum: replace it with a copy of {url}")
        return local
    if archive:
        with suppress(requests.RequestException, ValueError, KeyError, zipfile.BadZipFile):
            unzip = partial(_download_member, name)
            return Path(pooch.retrieve(archive, sha256, name, cache_folder(), downloader=unzip))
    downloader = pooch.HTTPDownloader(progressbar=True, timeout=TIMEOUT)
    try:
        return Path(pooch.retrieve(url, sha256, name, cache_folder(), downloader=downloader))
    except (requests.RequestException, ValueError) as error:
        where = f"in {folder}" if folder else "in a folder, and set ENSEL_DATA to that folder"
        source = f"{url}, or {archive}" if archive else url
        raise OSError(f"cannot download {source} ({_cause(error)}). Put {name} {where}") from error


def _download_member(name: str, archive: str, output: str, _pooch: object) -> None:
    response = requests.get(archive, timeout=TIMEOUT)
    response.raise_for_status()
    Path(output).write_bytes(zipfile.ZipFile(io.BytesIO(response.content)).read(name))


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
