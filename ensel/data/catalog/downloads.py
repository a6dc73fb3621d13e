"""Find a published file: in ``ENSEL_DATA``, in the download cache, or on the network."""

import io
import os
import zipfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import pooch
import requests

TIMEOUT = 30  # Seconds without an answer.
# ruff: noqa: E501
SHA256 = {
    "breast-cancer-wisconsin.data": "402c585309c399237740f635ef9919dc512cca12cbeb20de5e563a4593f22b64",
    "crx.data": "fff49bc186cbddb3ace7371d40d9fbbb3af4f126019c13ff3f562249b1454f4d",
    "house-votes-84.data": "c87c14110a5ba91d4a1e313ec7392824458152bf071fa5f5452340488337936e",
    "ionosphere.data": "46d52186b84e20be52918adb93e8fb9926b34795ff7504c24350ae0616a04bbd",
    "letter-recognition.data": "2b89f3602cf768d3c8355267d2f13f2417809e101fc2b5ceee10db19a60de6e2",
    "processed.cleveland.data": "a74b7efa387bc9d108d7d0115d831fe9b414b29ae7124f331b622b4efa0427c8",
    "qmnist-test-labels-idx2-int.gz": "9fbcbe594c3766fdf4f0b15c5165dc0d1e57ac604e01422608bb72c906030d06",
    "qmnist-train-labels-idx2-int.gz": "2c05dc77f6b916b38e455e97ab129a42a444f3dbef09b278a366f82904e0dd9f",
    "sat.trn": "e896dc88a960fa2404160fc4c3cb3dc53fcf4afd80ba920bf2d261bd42d12613",
    "sat.tst": "4b9167b8a92baafafed7c8809aef86d0683a5e685c19d98d119fa6974f0f2479",
    "segmentation.data": "ed5b5aee8081bbe875357149f73f50d7085e22cc0897f5b52eb7b52fea969a5b",
    "segmentation.test": "2e9e966479d54c6aaec309059376dd9c89c1b46bf3a23aceeefb36d20d93a189",
    "sonar.all-data": "e90434cdbf00fcf93ffa911fe447ae25606979658e60f1d32e155c3b5240234d",
    "t10k-images-idx3-ubyte.gz": "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
    "t10k-labels-idx1-ubyte.gz": "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
    "train-images-idx3-ubyte.gz": "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
    "train-labels-idx1-ubyte.gz": "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
    "wdbc.data": "d606af411f3e5be8a317a5a8b652b425aaf0ff38ca683d5327ffff94c3695f4a",
}


def locate(url: str, sha256: str, archive: str | None = None) -> Path:
    """Return the local path of the file at ``url``, with its checksum verified.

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
    """Download a zip file and write its file ``name`` to ``output``, as a downloader of pooch."""
    response = requests.get(archive, timeout=TIMEOUT)
    response.raise_for_status()
    Path(output).write_bytes(zipfile.ZipFile(io.BytesIO(response.content)).read(name))


def cache_folder() -> Path:
    """Return the folder in which downloads are kept."""
    return Path(os.environ.get("ENSEL_CACHE") or pooch.os_cache("ensel"))


def _cause(error: Exception) -> str:
    """Say in a few words why a download failed."""
    if isinstance(error, requests.HTTPError):
        return f"the server answered {error.response.status_code}"
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the transfer broke off"
    if isinstance(error, requests.RequestException):
        return "no connection"
    return "what arrived has the wrong checksum"
