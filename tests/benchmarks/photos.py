"""How often FER2013's faces are found again once they are photos, and what passes for a face where there is none."""

from pathlib import Path

import harness
import numpy as np
import skimage
import sklearn
from PIL import Image, ImageOps

from evosent.data.fer import read_fer2013
from evosent.data.images import open_photo, to_face
from evosent.data.photos import face_boxes
from evosent.models import CNNClassifier

SAMPLES = [Path(skimage.__file__).parent / "data", Path(sklearn.__file__).parent / "datasets/images"]
WITH_A_FACE = {"astronaut", "camera"}


def found_again(model, faces, labels, side, border):
    """The largest face of each photo is labelled."""
    found, crops = [], []
    for row, face in enumerate(faces):
        photo = ImageOps.expand(Image.fromarray(face).resize((side, side)), border, 128).convert("RGB")
        if boxes := face_boxes(photo):
            found.append(row)
            crops.append(to_face(photo.crop(max(boxes, key=lambda box: box.right - box.left))))
    right = np.sum(model.predict(np.array(crops)) == labels[found])
    return {"side": side, "border": border, "found": len(found) / len(faces), "accuracy": right / len(faces)}


if __name__ == "__main__":
    images, emotions, usage = read_fer2013()
    train, test = (np.isin(emotions, ["happy", "sad"]) & (usage == part) for part in ("Training", "PrivateTest"))
    model = CNNClassifier((3, 3, 3), (16, 32, 48), recipe="improved", epochs=6, batch_size=64, random_state=0)
    model.fit(images[train], emotions[train])
    rows = [found_again(model, images[test], emotions[test], *size) for size in [(224, 0), (192, 48)]]
    harness.report(f"{test.sum():,} faces", [{"accuracy": model.score(images[test], emotions[test])}, *rows])

    files = [file for folder in SAMPLES for file in sorted(folder.glob("*.[jp][pn]g")) if file.stem not in WITH_A_FACE]
    mistaken = [file.name for file in files if face_boxes(open_photo(file)[0])]
    print(f"\nA face is found in {len(mistaken)} of {len(files)} images without one: {', '.join(mistaken)}")
