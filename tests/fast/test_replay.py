import numpy as np
import pytest
import torch

from evosent.data import face_datasets
from evosent.models import CNNClassifier


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_replayed_steps_train_the_net_that_plain_steps_do(monkeypatch):
    faces = face_datasets("demo-faces")[0]
    model = CNNClassifier((3, 9), (6, 10), regularised=False, epochs=3, random_state=0)
    monkeypatch.setattr("evosent.nets.training.has_bfloat16", lambda device: False)
    replayed = model.fit(faces.X, faces.y).history_
    monkeypatch.setattr("evosent.nets.training.Replayed", lambda step: step)
    plain = model.fit(faces.X, faces.y).history_
    for column in ("loss", "validation_loss"):
        np.testing.assert_allclose(replayed[column], plain[column], atol=0.01)
    assert replayed["loss"].iloc[-1] < replayed["loss"].iloc[0]
