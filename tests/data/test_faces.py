import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from evosent.data import EMOTIONS, face_datasets, kind_of, load_faces
from evosent.data.images import open_grey, to_face
from evosent.errors import InputError

IMAGES = np.random.default_rng(0).integers(0, 256, (18, 48, 48), dtype=np.uint8)
FER = pd.DataFrame({"emotion": [3, 4, 0] * 6, "pixels": [" ".join(map(str, i.ravel())) for i in IMAGES], "Usage": "x"})
RAMP = np.tile(np.linspace(0, 255, 48).round().astype(np.uint8), (48, 1))


def folders(root, classes, parts=("",)):
    for n, image in enumerate(IMAGES):
        folder = root / parts[n // 9 % len(parts)] / classes[n % len(classes)]
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / f"{n:02}.PNG")
    return root


def test_demo_faces_are_seeded_and_keep_their_ids():
    [pair], [every] = (
        face_datasets("demo-faces", emotions=["happy", "sad"]),
        face_datasets("demo-faces", emotions=EMOTIONS),
    )
    assert (pair.classes, pair.origin, pair.X.shape, pair.X.dtype) == (("sad", "happy"), "demo", (400, 48, 48), "uint8")
    assert np.array_equal(pair.X, every.X[pair.ids])
    assert len(pair) + sum(pair.left_out.values()) == len(every)


@pytest.mark.parametrize(
    "content",
    [
        FER.to_csv(index=False),
        FER[["emotion", "pixels"]].to_csv(index=False),
        FER[["emotion", "Usage", "pixels"]].to_csv(index=False, header=["emotion", " Usage", " pixels"]),
    ],
    ids=["fer2013", "train", "icml_face_data"],
)
def test_fer_layouts(tmp_path, content):
    (tmp_path / "faces.csv").write_text(content)
    images, labels = load_faces(tmp_path / "faces.csv")
    assert np.array_equal(images, IMAGES[FER.emotion > 0]) and list(labels) == ["happy", "sad"] * 6
    assert kind_of(tmp_path / "faces.csv") == "faces"


@pytest.mark.parametrize("pixels", ["1 2 3", "300 " * 2304, "x " * 2304], ids=["short", "too bright", "letters"])
def test_bad_pixels_are_named(pixels):
    with pytest.raises(InputError, match="image 3 "):
        face_datasets(FER.assign(pixels=FER.pixels.mask(FER.index == 2, pixels)))


@pytest.mark.parametrize("parts", [("",), ("train", "test")])
def test_class_folders_and_their_zip(tmp_path, parts):
    root = folders(tmp_path / "faces", ["Happy", "Sad", "Angry"], parts)
    (root / "notes.txt").write_text("not an image")
    folder, archive = face_datasets(
        [root, shutil.make_archive(root, "zip", tmp_path, "faces")], emotions=["sad", "happy"]
    )
    assert folder.classes == ("Sad", "Happy") and folder.fingerprint == archive.fingerprint
    assert {image.tobytes() for image in folder.X[folder.y == 1]} == {image.tobytes() for image in IMAGES[::3]}
    assert folder.left_out == {"labelled Angry": 6, "not an image in a known format": 1}
    assert kind_of(root) == "faces"


def test_other_class_names_are_all_used(tmp_path):
    assert face_datasets(folders(tmp_path / "a", ["bored", "happy", "tired"]))[0].classes == ("bored", "tired", "happy")
    with pytest.raises(InputError, match="positive_label"):
        face_datasets(folders(tmp_path / "b", ["smile", "frown"]))
    assert face_datasets(tmp_path / "b", positive_label="frown")[0].classes == ("smile", "frown")


def test_refusals(tmp_path):
    root = folders(tmp_path, ["happy", "angry"])
    with pytest.raises(InputError, match="no 'sad' faces. Set `emotions`"):
        face_datasets(root, emotions=["sad", "happy"])
    with pytest.raises(InputError, match="Did you mean 'happy'"):
        face_datasets(root, emotions=["angry", "hapy"])
    with pytest.raises(InputError, match="no class folders"):
        face_datasets(root / "happy")
    (root / "happy/00.PNG").write_bytes((root / "happy/00.PNG").read_bytes()[:500])
    with pytest.raises(InputError, match="happy/00.PNG"):
        face_datasets(root, emotions=["angry", "happy"])


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("colour.jpg", Image.fromarray(RAMP).convert("RGB").resize((200, 200))),
        ("print.jpg", Image.fromarray(RAMP).convert("CMYK")),
        ("palette.gif", Image.fromarray(RAMP).convert("P")),
        ("alpha.png", Image.fromarray(np.dstack([RAMP * 0, 255 - RAMP]))),
        ("deep.png", Image.fromarray(RAMP.astype(np.uint16) * 257)),
        ("float.tif", Image.fromarray(RAMP.astype(np.float32) / 255)),
        ("wide.png", Image.fromarray(np.pad(RAMP, [(0, 0), (20, 20)], mode="edge"))),
    ],
)
def test_any_mode_and_size_gives_the_same_face(tmp_path, name, image):
    image.save(tmp_path / name)
    assert np.abs(to_face(open_grey(tmp_path / name)).astype(int) - RAMP).max() <= 4


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(np.rot90(RAMP)).save(tmp_path / "phone.jpg", exif=exif, quality=95)
    assert np.abs(to_face(open_grey(tmp_path / "phone.jpg")).astype(int) - RAMP).max() <= 4
