"""The demo faces: cartoons drawn from a seed, with enough variety that a model has something to learn."""

import numpy as np

PER_EMOTION = 200
# In FER's order: the mouth's smile, opening and width, the brows' slant and height, and the eyes' opening.
EXPRESSIONS = {
    "angry": (-0.3, 0.1, 0.8, -1.0, -0.6, 0.8),
    "disgust": (-0.7, 0.5, 0.8, -0.5, -0.6, 0.5),
    "fear": (-0.4, 0.8, 1.1, 0.8, 0.6, 1.4),
    "happy": (1.0, 0.4, 1.1, 0.1, 0.1, 0.9),
    "sad": (-0.9, 0.2, 1.0, 0.6, 0.0, 0.9),
    "surprise": (0.0, 1.6, 0.6, 0.1, 1.0, 1.5),
    "neutral": (0.0, 0.0, 0.9, 0.0, 0.0, 1.0),
}
SPREAD = (0.6, 0.25, 0.12, 0.4, 0.35, 0.18)  # wide enough that some smiles come out flat or turned down


def draw_faces() -> tuple[np.ndarray, np.ndarray]:
    """The images, and the emotion that each was drawn for."""
    rng = np.random.default_rng(0)
    images = [_draw(rng.normal(mean, SPREAD, (PER_EMOTION, 6)), rng) for mean in EXPRESSIONS.values()]
    return np.concatenate(images), np.repeat(list(EXPRESSIONS), PER_EMOTION)


def _draw(expressions: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    smile, opening, width, slant, height, eyes = expressions.T[..., None, None].astype(np.float32)

    def vary(low: float, high: float) -> np.ndarray:
        return rng.uniform(low, high, (len(expressions), 1, 1)).astype(np.float32)

    def ellipse(x: np.ndarray, y: np.ndarray, rx: np.ndarray | float, ry: np.ndarray | float) -> np.ndarray:
        return np.clip((1 - np.sqrt((x / rx) ** 2 + (y / ry) ** 2)) * np.minimum(rx, ry) * 24 + 0.5, 0, 1)

    # x and y are the face's own coordinates, after its shift, tilt and zoom; y grows downwards.
    row, column = np.mgrid[-1:1:48j, -1:1:48j].astype(np.float32)
    u, v, tilt, zoom = column - vary(-0.14, 0.14), row - vary(-0.14, 0.14), vary(-0.25, 0.25), vary(0.85, 1.1)
    x, y = (u * np.cos(tilt) + v * np.sin(tilt)) / zoom, (v * np.cos(tilt) - u * np.sin(tilt)) / zoom
    head = ellipse(x, y, vary(0.72, 0.85), 0.98)
    hair = np.clip((vary(-0.85, -0.65) + 0.3 * x**2 - y) * 24, 0, 1)
    x = x - vary(-0.08, 0.08)  # a turn of the head moves the features within it
    side = np.abs(x) - vary(0.27, 0.35)

    lips = y - vary(0.44, 0.54) + smile * (1.3 * x**2 - 0.05)
    mouth = ellipse(x, lips, 0.38 * width, 0.05 + 0.08 * opening.clip(0))
    brows = ellipse(side, y + 0.42 + 0.06 * height - 0.4 * slant * side, 0.19, 0.04)
    ink = mouth + brows + ellipse(side, y + 0.18, 0.12, 0.07 * eyes.clip(0.3)) + 0.4 * ellipse(x, y - 0.14, 0.08, 0.07)

    face = vary(0.6, 0.95) * (1 - vary(0.75, 0.95) * (ink + hair).clip(0, 1))
    light = 1 + vary(-0.3, 0.3) * column + vary(-0.2, 0.2) * row
    noise = vary(0.01, 0.05) * rng.standard_normal(head.shape, dtype=np.float32)
    return (255 * ((head * face + (1 - head) * vary(0.05, 0.6)) * light + noise).clip(0, 1)).astype(np.uint8)
