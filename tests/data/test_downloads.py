"""Downloads, from a mirror that each test serves on the loopback address."""

import bz2
import hashlib
import io
import tarfile
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace

import pytest

from evosent.data import CATALOGUE, cache_folder, download, downloads, face_datasets, fer, is_present, text_datasets
from evosent.errors import InputError

TABLE = "text,polarity\nرائع,1\nعادي,0\nسيء,-1\n".encode()


class Handler(SimpleHTTPRequestHandler):
    """Gives the answers in the server's `troubles` first: a status with its headers, and no body."""

    def do_GET(self):
        if not self.server.troubles:
            return super().do_GET()
        status, headers = self.server.troubles.pop(0)
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()


class Mirror:
    def __init__(self, folder, monkeypatch):
        self.root, self.data, self.monkeypatch = folder / "mirror", folder / "data", monkeypatch
        self.root.mkdir()
        self.server = HTTPServer(("127.0.0.1", 0), partial(Handler, directory=self.root))
        self.server.troubles, self.waits = [], []
        monkeypatch.setattr(downloads, "time", SimpleNamespace(sleep=self.waits.append))
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()
        for name, value in {"EVOSENT_MIRROR": self.url, "EVOSENT_DATA": self.data, "no_proxy": "127.0.0.1"}.items():
            monkeypatch.setenv(name, str(value))

    def serve(self, path, content, checksum=""):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_bytes(content)
        self.monkeypatch.setitem(downloads.CHECKSUMS, path.removesuffix(".bz2"), checksum or sha256(content))

    def stop(self):
        self.server.shutdown()
        self.server.server_close()


def sha256(content):
    return "sha256:" + hashlib.sha256(content).hexdigest()


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    mirror = Mirror(tmp_path, monkeypatch)
    yield mirror
    mirror.stop()


def test_every_file_has_a_checksum():
    forms = [form for entry in CATALOGUE.values() for file in entry.files for form in (file.path, *file.other_forms)]
    assert {form.removesuffix(".bz2") for form in forms} == downloads.CHECKSUMS.keys()


def test_loading_downloads_once(mirror):
    mirror.serve("elsahar/PROD.csv", TABLE)
    assert not is_present("products")
    assert list(text_datasets("products")[0].X) == ["رائع", "سيء"]
    mirror.stop()
    assert is_present("products") and len(text_datasets("products")[0]) == 2


def test_a_group_and_its_compressed_form(mirror):
    for file in CATALOGUE["amazon-large-pooled"].files:
        mirror.serve(f"{file.path}.bz2", bz2.compress(b"a review\n"), sha256(b"a review\n"))
    assert len(download("amazon-large")) == 40 and is_present("amazon-large")
    assert [len(data) for data in text_datasets(["amazon-large", "amazon-large-pooled"])] == [10, 10, 10, 10, 40]


def test_a_git_blob_id_is_verified(mirror):
    mirror.serve("elsahar/HTL.csv", b"hello\n", "git:ce013625030ba8dba906f756967f9e9ca394464a")
    assert download("htl")[0].read_bytes() == b"hello\n"


def test_a_repository_archive_is_verified_by_its_reviews(mirror):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("repo-abc/data/labr5/train/POS/1.txt", "good")
        archive.writestr("repo-abc/data/labr5/train/NEG/1.txt", "bad")
        archive.writestr("repo-abc/data/other/train/POS/1.txt", "not this one")
    checksum = sha256(b"labr5/train/NEG/1.txt\0badlabr5/train/POS/1.txt\0good").replace("sha256", "members")
    mirror.serve("labr-5class/labr5.zip", stream.getvalue(), checksum)
    assert list(text_datasets("labr-5class")[0].X) == ["bad", "good"]


@pytest.fixture
def fer2013(mirror):
    table = ("emotion,pixels,Usage\n" + "".join(f"{n},{f'{n} ' * 2304},Training\n" for n in range(7))).encode()
    stream, member = io.BytesIO(), tarfile.TarInfo("fer2013/fer2013.csv")
    member.size = len(table)
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(table))
    mirror.serve("fer2013/fer2013.tar.gz", stream.getvalue())
    mirror.serve("fer2013/fer2013new.csv", b"votes")


def test_fer2013_comes_with_its_votes_and_is_parsed_once(mirror, fer2013, monkeypatch):
    [first] = face_datasets("fer2013")
    assert (list(first.ids), list(first.y), list(first.X[:, 0, 0])) == ([3, 4], [1, 0], [3, 4])
    monkeypatch.delattr(fer, "parse_pixels")
    assert face_datasets("fer2013")[0].fingerprint == first.fingerprint
    assert {path.name for path in mirror.data.rglob("*.*")} == {"fer2013.tar.gz", "fer2013new.csv"}


def test_fer2013_loads_with_a_damaged_cache_or_one_that_cannot_be_written(mirror, fer2013, monkeypatch):
    [first] = face_datasets("fer2013")
    [cached] = cache_folder().glob("*.npz")
    cached.write_bytes(cached.read_bytes()[:1000])
    assert face_datasets("fer2013")[0].fingerprint == first.fingerprint
    monkeypatch.setenv("EVOSENT_CACHE", str(cached / "under a file"))
    assert face_datasets("fer2013")[0].fingerprint == first.fingerprint


def test_a_data_folder_that_cannot_be_written_is_named_as_the_cause(mirror):
    mirror.serve("elsahar/PROD.csv", TABLE)
    mirror.data.touch()
    with pytest.raises(InputError, match="Could not save 'products' in .*Point EVOSENT_DATA"):
        download("products")


def test_a_busy_server_is_tried_again_when_it_asks_to_be(mirror):
    mirror.serve("elsahar/PROD.csv", TABLE)
    mirror.server.troubles = [(503, {}), (429, {"Retry-After": "7"}), (429, {"Retry-After": "86400"})]
    assert download("products")[0].read_bytes() == TABLE
    assert mirror.waits == [1, 7, 60]


def test_a_page_in_place_of_an_archive_is_refused(mirror):
    mirror.serve("labr-5class/labr5.zip", b"<html>Log in</html>", "members:0")
    with pytest.raises(InputError, match="wrong checksum"):
        download("labr-5class")


@pytest.mark.parametrize(
    ("cause", "troubles"),
    [
        ("wrong checksum", []),
        ("HTTP 403 Forbidden", [(403, {})]),
        ("HTTP 502 Bad Gateway", [(502, {})] * 4),
        ("IncompleteRead", [(200, {"Content-Length": "99"})]),
        ("refused", []),
    ],
)
def test_a_failure_leaves_nothing_and_says_its_cause_and_what_to_do(mirror, cause, troubles):
    mirror.serve("elsahar/PROD.csv", TABLE[:-5], sha256(TABLE))
    mirror.server.troubles = list(troubles)
    if cause == "refused":
        mirror.stop()
    with pytest.raises(InputError, match=cause) as refusal:
        download("products")
    assert f"{mirror.url}/elsahar/PROD.csv" in str(refusal.value) and str(mirror.data / "elsahar") in str(refusal.value)
    assert not list(mirror.data.glob("*/*"))


def test_every_source_is_checked_before_any_download(mirror):
    mirror.serve("elsahar/PROD.csv", TABLE)
    with pytest.raises(InputError, match="Did you mean 'amazon-books'"):
        text_datasets(["products", "amazon-boks"])
    assert not mirror.data.exists()
