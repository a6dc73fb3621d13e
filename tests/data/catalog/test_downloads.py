"""Downloads, against a server of the tests' own on loopback."""

import gzip
import hashlib
import io
import json
import socket
import threading
import urllib.request
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files

import numpy as np
import pytest
from sklearn.datasets import _openml

from ensel.data.catalog import openml
from ensel.data.catalog import published as catalog
from ensel.data.catalog.digit_features import digit_features
from ensel.data.catalog.downloads import locate
from ensel.data.catalog.sources import load_source
from ensel.workflow.config.validation import validate
from ensel.workflow.preparation import tasks_of

CONTENT = b"1,2,3\n" * 100
SHA = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def server(tmp_path, monkeypatch):
    (tmp_path / "data").mkdir()
    monkeypatch.setenv("ENSEL_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("ENSEL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            httpd.asked.append(self.path)
            body = httpd.files.get(self.path)
            self.send_response(404 if body is None else 200)
            self.send_header("Content-Length", str(len(body or b"") + 50 * ("cut" in self.path)))
            self.end_headers()
            self.wfile.write(body or b"")

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.files = {"/good.data": CONTENT, "/cut.data": CONTENT[:99], "/other.data": b"other"}
        httpd.asked, httpd.url = [], f"http://127.0.0.1:{httpd.server_port}"
        threading.Thread(target=httpd.serve_forever, args=[0.01], daemon=True).start()
        yield httpd
        httpd.shutdown()


def test_a_file_is_downloaded_once(server):
    for _ in range(2):
        assert locate(f"{server.url}/good.data", SHA).read_bytes() == CONTENT
    assert server.asked == ["/good.data"]


@pytest.mark.parametrize(
    ("name", "cause"), [("cut", "broke off"), ("other", "wrong checksum"), ("absent", "404")]
)
def test_a_failed_download_leaves_nothing(server, tmp_path, name, cause):
    with pytest.raises(OSError, match=f"{cause}.*Put {name}.data in {tmp_path / 'data'}"):
        locate(f"{server.url}/{name}.data", SHA)
    assert not list((tmp_path / "cache").iterdir())


def test_without_a_network_it_says_which_file_to_put_where(server):
    with socket.socket() as deaf:  # Bound by this test, and not listening.
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(OSError, match=r"no connection.*Put good.data in"):
            locate(f"http://127.0.0.1:{deaf.getsockname()[1]}/good.data", SHA)


def test_the_data_folder_comes_first_and_is_checked(server, tmp_path):
    (local := tmp_path / "data" / "good.data").write_bytes(CONTENT)
    assert locate(f"{server.url}/good.data", SHA) == local
    local.write_bytes(b"changed")
    with pytest.raises(ValueError, match="wrong checksum"):
        locate(f"{server.url}/good.data", SHA)
    assert not server.asked


def test_catalog_entries(server, monkeypatch):
    def serve(path, content):
        server.files[path] = content
        monkeypatch.setitem(
            catalog.SHA256, path.rsplit("/")[-1], hashlib.sha256(content).hexdigest()
        )

    for base in ("_UCI", "_MNIST", "_QMNIST"):
        monkeypatch.setattr(catalog, base, f"{server.url}/")
    old = "/ml/machine-learning-databases"
    serve(f"{old}/heart-disease/processed.cleveland.data", b"1,?,0\n2,5,3\n")
    heart = load_source("heart")
    assert heart.labels.tolist() == [0, 1]
    assert heart.features.isna().to_numpy().tolist() == [[False, True], [False, False]]

    serve(f"{old}/image/segmentation.data", b";;\n;;\n\nA,B\n\nSKY,1,2\n")
    serve(f"{old}/image/segmentation.test", b";;\n;;\n\nA,B\n\nSKY,1,2\nPATH,3,4\n")
    assert load_source("segmentation").is_test.tolist() == [False, True, True]
    assert load_source("segmentation", {"official_split": False}).labels.tolist() == ["SKY", "PATH"]

    serve("/unused/ionosphere.data", b"1,g\n2,b\n")
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("ionosphere.data", server.files["/unused/ionosphere.data"])
    server.files["/static/public/52/ionosphere.zip"] = packed.getvalue()
    assert load_source("ionosphere").labels.tolist() == ["g", "b"]

    origin = np.array([[7, 0, 0, 0, 0, 0, 0, 0], [1, 4, 0, 0, 0, 0, 0, 0]], ">i4").tobytes()
    for part, other in [("train", "train"), ("t10k", "test")]:
        serve(f"/{part}-images-idx3-ubyte.gz", gzip.compress(bytes(16) + b"\xff" * 1568))
        serve(f"/{part}-labels-idx1-ubyte.gz", gzip.compress(bytes(8) + bytes([7, 1])))
        serve(f"/qmnist-{other}-labels-idx2-int.gz", gzip.compress(bytes(12) + origin))
    digits = load_source("nist_digits")
    assert digits.features.shape == (4, 132)
    assert digits.labels[digits.is_test].tolist() == [1, 1]


def test_digit_features_of_a_ring_and_a_cup():
    images = np.zeros((2, 28, 28), np.uint8)
    images[:, 5:14, 5:11] = 255
    images[0, 6:13, 6:10] = images[1, 5:13, 6:10] = 0
    ring, cup = digit_features(images).to_numpy().reshape(2, 6, 22)
    middle_left = 2  # Three by three pixels, of which the left column is ink.
    assert ring[middle_left, [12, 21]] == pytest.approx([6 / 9, 3 / 9])
    assert cup[middle_left, [4, 12]] == pytest.approx([6 / 9, 0])
    assert ring[middle_left, 13:21].tolist() == [0.5, 0, 0, 0, 0.5, 0, 0, 0]


def test_an_openml_suite(server, monkeypatch):
    arff = b"@relation t\n@attribute x numeric\n@attribute y {a,b}\n@data\n1,a\n2,b\n"
    flags = {"is_ignore": "false", "is_row_identifier": "false", "number_of_missing_values": "0"}
    features = [
        {"index": "0", "name": "x", "data_type": "numeric", "is_target": "false", **flags},
        {"index": "1", "name": "y", "data_type": "nominal", "is_target": "true", **flags},
    ]
    description = {"name": "t", "version": "1", "status": "active", "format": "ARFF", "id": "31"}
    description |= {"description": "", "file_id": "31", "url": f"{server.url}/data/v1/download/31"}
    description["md5_checksum"] = hashlib.md5(arff).hexdigest()
    answers = {
        "study/99": {"study": {"data": {"data_id": ["31", "37"]}}},
        "study/7": {"study": {"data": {"data_id": "31"}}},
        "data/31": {"data_set_description": description},
        "data/features/31": {"data_features": {"feature": features}},
        "data/qualities/31": {"data_qualities": {"quality": []}},
    }
    server.files |= {f"/api/v1/json/{k}": json.dumps(v).encode() for k, v in answers.items()}
    server.files["/data/v1/download/31"] = arff

    def stand_in(request, *arguments, **options):
        return urllib.request.urlopen(server.url + request.selector)

    monkeypatch.setattr("sklearn.datasets._openml.urlopen", stand_in)
    monkeypatch.setattr(openml, "SUITE_URL", server.url + "/api/v1/json/study/{}")
    datasets = validate({"datasets": {"cc": {"openml_suite": 99}}}).datasets
    assert {name: data.openml for name, data in datasets.items()} == {"cc_31": 31, "cc_37": 37}
    assert list(validate({"datasets": {"cc": {"openml_suite": 7}}}).datasets) == ["cc_31"]
    data = load_source("openml", {"id": 31})
    assert (data.features["x"].tolist(), data.labels.tolist()) == ([1, 2], ["a", "b"])
    with pytest.raises(ValueError, match="cannot list OpenML suite 5"):
        validate({"datasets": {"cc": {"openml_suite": 5}}})


@pytest.fixture
def recorded(server, monkeypatch):
    """OpenML's real replies, as scikit-learn's package has them. Its data files are cut short."""
    timeouts = []

    def stand_in(request, *arguments, **options):
        timeouts.append(socket.getdefaulttimeout())
        return urllib.request.urlopen(server.url + request.selector)

    def serve(id):
        folder = files("sklearn.datasets.tests.data.openml") / f"id_{id}"
        replies = {
            path.name: gzip.decompress(path.read_bytes())
            for path in folder.iterdir()
            if path.name.endswith(".gz")
        }
        (arff,) = (content for name, content in replies.items() if ".arff" in name)
        description = json.loads(replies[f"api-v1-jd-{id}.json.gz"])
        description["data_set_description"] |= {
            "url": f"{server.url}/data/{id}",
            "md5_checksum": hashlib.md5(arff).hexdigest(),
        }
        server.files[f"/data/{id}"] = arff
        server.files[f"/api/v1/json/data/{id}"] = json.dumps(description).encode()
        for kind, letter in [("features", "f"), ("qualities", "q")]:
            server.files[f"/api/v1/json/data/{kind}/{id}"] = replies.get(
                f"api-v1-jd{letter}-{id}.json.gz"
            )
        return id

    monkeypatch.setattr("sklearn.datasets._openml.urlopen", stand_in)
    yield serve
    assert all(timeouts)


@pytest.mark.parametrize("id", [1, 2, 3, 61, 62, 292, 1119, 1590, 40675, 40945, 40966, 42585])
@pytest.mark.filterwarnings("ignore:Version 1 of dataset")
def test_real_openml_replies(recorded, id):
    data = load_source("openml", {"id": recorded(id)})
    assert len(data.labels) == len(data.features) > 0
    assert not {"animal", "MouseID"} & set(data.features)  # Those of 62 and 40966 name the rows.


def test_openml_targets(recorded):
    with pytest.raises(ValueError, match=r"continuous|a number to predict"):
        load_source("openml", {"id": recorded(561)})
    with pytest.raises(ValueError, match="has the targets 'amazed"):
        load_source("openml", {"id": recorded(40589)})
    config = {"openml": 40589, "target": "sad.lonely", "drop": "BHSUM1"}
    (task,) = tasks_of(validate({"datasets": {"moods": config}})).of("fetch")
    assert load_source("openml", task.settings["options"]).features.shape[1] == 72 - 1


def test_openml_is_asked_where_scikit_learn_asks():
    theirs = _openml._DATA_INFO.replace("//api.", "//www.")  # Older versions use that host.
    assert openml.SUITE_URL.split("/study")[0] == theirs.split("/data")[0]


def test_openml_integers_and_dates_are_read_as_in_weka(monkeypatch):
    arff = b"@relation t\n@attribute x integer\n@attribute d date yyyy-MM-dd\n@attribute y {a,b}\n"
    arff += b"@data\n1.7,1970-01-02,a\n2,1970-01-04,b\n"
    description = {"name": "t", "default_target_attribute": "y"}
    monkeypatch.setattr(openml, "_download", lambda id: (description, [], arff))
    features = load_source("openml", {"id": 1}).features
    assert features.to_dict("list") == {"x": [1.7, 2], "d": [1, 3]}
