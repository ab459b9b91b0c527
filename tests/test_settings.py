from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY
from typing import Literal

import numpy as np
import pytest
from pydantic import PositiveInt
from sklearn.base import clone

from evosent import InputError
from evosent.checks import Share
from evosent.settings import Estimator


class Example(Estimator):
    sizes: Sequence[PositiveInt] = (3, 4)
    _: KW_ONLY
    rate: Share = 0.5
    patience: PositiveInt | None = None
    kernel: Literal["rbf", "poly"] | Callable = "rbf"


def test_settings_are_scikit_learn_parameters():
    example = clone(Example([5], rate=1))
    assert example.get_params() == {"sizes": [5], "rate": 1, "patience": None, "kernel": "rbf"}
    assert repr(example) == "Example(rate=1, sizes=[5])"


def test_numpy_numbers_pass_and_stay_as_they_are():
    example = Example(np.array([3, 4]), rate=np.float32(0.5), patience=np.int64(2), kernel=len)
    example.check_settings()
    assert isinstance(example.patience, np.int64)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sizes": (3, 0)}, "sizes cannot be 0. Input should be greater than 0"),
        ({"rate": "0.5"}, "rate cannot be '0.5'"),
        ({"rate": np.nan}, "rate cannot be nan"),
        ({"patience": 2.0}, "patience cannot be 2.0"),
        ({"kernel": "pol"}, "Did you mean 'poly'"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        Example(**settings).check_settings()
