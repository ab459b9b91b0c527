"""Downloads, from a mirror that each test serves on the loopback address."""

import bz2
import hashlib
import io
import tarfile
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from evosent.data import CATALOGUE, download, downloads, face_datasets, fer, is_present, text_datasets
from evosent.errors import InputError

TABLE = "text,polarity\nرائع,1\nعادي,0\nسيء,-1\n".encode()


class Mirror:
    def __init__(self, folder, monkeypatch):
        self.root, self.data, self.monkeypatch = folder / "mirror", folder / "data", monkeypatch
        self.root.mkdir()
        self.server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=self.root))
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
        archive.writestr("repo-abc/data/other/train/POS/1.txt", "not this one")
    checksum = sha256(b"labr5/train/POS/1.txt\0good").replace("sha256", "members")
    mirror.serve("labr-5class/labr5.zip", stream.getvalue(), checksum)
    assert list(text_datasets("labr-5class")[0].X) == ["good"]


def test_fer2013_is_read_from_its_archive_and_parsed_once(mirror, monkeypatch):
    table = ("emotion,pixels,Usage\n" + "".join(f"{n},{f'{n} ' * 2304},Training\n" for n in range(7))).encode()
    stream, member = io.BytesIO(), tarfile.TarInfo("fer2013/fer2013.csv")
    member.size = len(table)
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(table))
    mirror.serve("fer2013/fer2013.tar.gz", stream.getvalue())
    [first] = face_datasets("fer2013")
    assert (list(first.ids), list(first.y), list(first.X[:, 0, 0])) == ([3, 4], [1, 0], [3, 4])
    monkeypatch.delattr(fer, "parse_pixels")
    assert face_datasets("fer2013")[0].fingerprint == first.fingerprint
    assert [path.name for path in mirror.data.rglob("*.*")] == ["fer2013.tar.gz"]


@pytest.mark.parametrize("cause", ["wrong checksum", "HTTP 404", "no connection"])
def test_a_failure_leaves_nothing_and_says_what_to_do(mirror, cause):
    if cause == "wrong checksum":
        mirror.serve("elsahar/PROD.csv", TABLE[:-5], sha256(TABLE))
    if cause == "no connection":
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
