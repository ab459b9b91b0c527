import base64
import io

import numpy as np
import pandas as pd
import pytest
import skimage.data
from PIL import Image

from evosent.data.images import open_photo
from evosent.data.photos import faces_in_photos
from evosent.errors import InputError

ASTRONAUT = Image.fromarray(skimage.data.astronaut())
NOSE = np.array([224, 120])
HEAD = ASTRONAUT.crop((125, 20, 325, 240))
# A 64×64 square, black on the left and white on the right. pi-heif only reads, so the test cannot write one.
HEIC = base64.b64decode(
    "AAAAHGZ0eXBoZWl4AAAAAG1pZjFoZWl4bWlhZgAAAU5tZXRhAAAAAAAAACFoZGxyAAAAAAAAAABwaWN0AAAAAAAAAAAAAAAAAAAAACJpbG9jAAAA"
    "AERAAAEAAQAAAAABcgABAAAAAAAAAB0AAAAjaWluZgAAAAAAAQAAABVpbmZlAgAAAAABAABodmMxAAAAAA5waXRtAAAAAAABAAAAzmlwcnAAAACv"
    "aXBjbwAAAHJodmNDAQQIAAAAn/gAAAAAHvAA/Pz4+AAADwNgAAEAF0ABDAH//wQIAAADAJ/4AAADAAAeugJAYQABACZCAQEECAAAAwCf+AAAAwAA"
    "HsCCBBZbqSSmubAgAAADAyAAAAMAIWIAAQAHRAHBcrAiQAAAABNjb2xybmNseAABAA0ABoAAAAAUaXNwZQAAAAAAAABAAAAAQAAAAA5waXhpAAAA"
    "AAEIAAAAF2lwbWEAAAAAAAAAAQABBIECAwQAAAAlbWRhdAAAABkoAa4TwDuI6///7onq5PP9VU1S8f/8fP/g"
)


def read(path, **options):
    rows, faces = zip(*faces_in_photos(path, **options), strict=True)
    return pd.concat(rows), np.concatenate(faces)


def centres(rows):
    return (rows[["left", "top"]].to_numpy(float) + rows[["right", "bottom"]].to_numpy(float)) / 2


@pytest.mark.real_data
@pytest.mark.parametrize(
    "photo",
    [
        ASTRONAUT.rotate(10),
        ASTRONAUT.rotate(-30).convert("L"),
        ASTRONAUT.crop((170, 65, 280, 175)).resize((224, 224)),
        HEAD.resize((2000, 2200)),
    ],
    ids=["tilted", "tilted and grey", "tightly cropped", "close-up"],
)
def test_one_face_is_found_once_as_a_square_inside_the_photo(tmp_path, capfd, photo):
    photo.save(tmp_path / "photo.jpg")
    rows, faces = read(tmp_path / "photo.jpg")
    [face] = rows.itertuples()
    assert faces.shape == (1, 48, 48) and face.right - face.left == face.bottom - face.top
    assert min(face.left, face.top, photo.width - face.right, photo.height - face.bottom) >= 0
    assert capfd.readouterr().err == ""


@pytest.mark.real_data
def test_a_group_is_listed_from_left_to_right_in_the_pixels_of_a_large_file(tmp_path):
    group, corners = Image.new("RGB", (6000, 4000), "grey"), [(700 * n, 1000 + 900 * (n % 2)) for n in range(8)]
    for corner in corners:
        group.paste(ASTRONAUT, corner)
    group.save(tmp_path / "group.jpg")
    assert open_photo(tmp_path / "group.jpg")[0].size == (3000, 2000)
    np.testing.assert_allclose(centres(read(tmp_path / "group.jpg")[0]), corners + NOSE, atol=20)


@pytest.mark.real_data
@pytest.mark.parametrize("photo", [Image.fromarray(skimage.data.chelsea()), Image.new("RGB", (3000, 1))])
def test_a_photo_without_a_face_says_so(tmp_path, photo):
    photo.save(tmp_path / "photo.png")
    rows, faces = read(tmp_path / "photo.png")
    assert (list(rows["note"]), len(faces)) == (["no face found"], 0)


def test_every_file_gets_a_row_and_cropped_photos_need_no_detector(tmp_path, monkeypatch):
    monkeypatch.delattr("evosent.data.photos.face_boxes")
    HEAD.save(jpeg := io.BytesIO(), "JPEG")
    files = {"a.HEIC": HEIC, "b.heic": HEIC[:-20], "c.jpg": jpeg.getvalue()[:2000], "d.png": b"", "e.mov": b"film"}
    for name, content in (files | {"f.jpg": jpeg.getvalue()}).items():
        (tmp_path / name).write_bytes(content)
    rows, (halves, _) = read(tmp_path, cropped=True)
    notes = dict(zip(rows["file"], rows["note"], strict=True))
    assert list(notes) == [*files, "f.jpg"]
    assert notes["a.HEIC"] == notes["f.jpg"] == "" and notes["e.mov"] == "not a photo in a known format"
    assert all("damaged" in notes[name] for name in ("b.heic", "c.jpg", "d.png"))
    assert halves[:, :20].max() < 10 and halves[:, 28:].min() > 245
    assert rows.iloc[-1][["right", "bottom"]].tolist() == list(HEAD.size)


def test_a_folder_without_photos_is_refused(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InputError, match="holds no photos"):
        read(tmp_path)


@pytest.mark.real_data
@pytest.mark.parametrize("suffix", [".jpg", ".bmp"])
def test_a_50_megapixel_photo_shrinks_early_and_gives_its_one_face_in_its_own_pixels(tmp_path, suffix):
    ASTRONAUT.resize((8660, 5774)).save(path := tmp_path / f"large{suffix}")
    assert open_photo(path)[0].size == (2165, 1444)
    np.testing.assert_allclose(centres(read(path)[0]), [[3800, 1260]], atol=100)
