"""Grey values at their full bit depth, and the window that maps them to a screen."""

from dataclasses import dataclass

import numpy as np

BLANK_RANGE = 4  # grey levels of 255: JPEG noise on an even field stays within this


@dataclass(frozen=True)
class Window:
    """Values from `center - width / 2` to `center + width / 2` run from black to white (PS3.3 C.11.2.1.3)."""

    center: float
    width: float
    sigmoid: bool = False

    @classmethod
    def between(cls, low: float, high: float) -> Window:
        return cls((low + high) / 2, (high - low) or 1.0)

    @classmethod
    def around(cls, values: np.ndarray) -> Window:
        """For a file that states no window.

        A picture that spans a quarter or more of the bits it uses keeps its tones, so that it looks the same saved
        with 8, 12 or 16 bits. Any other is stretched from its lowest value to its highest. Neither clips.
        """
        low, high = float(values.min()), float(values.max())
        if values.dtype.kind in "ui" and low >= 0:
            white = 2 ** max(8, int(high).bit_length()) - 1
            if values.dtype == np.uint8 or not BLANK_RANGE < high - low < white / 4:
                return cls.between(0, white)
        return cls.between(low, high)


@dataclass(frozen=True, eq=False)
class Grey:
    values: np.ndarray  # [rows, columns] in the modality's units, such as Hounsfield's
    window: Window  # the default
    inverted: bool = False  # low values are white; this applies after the window

    def shown(self, window: Window | None = None) -> np.ndarray:
        """[rows, columns] bytes."""
        window, values = window or self.window, self.values
        if values.dtype.kind in "ui" and values.itemsize <= 2 and values.size > 2**16:
            # Each possible value is worked out once, and not each of a radiograph's millions of pixels.
            codes = values.view(f"u{values.itemsize}")
            table = self._levels(np.arange(256**values.itemsize, dtype=codes.dtype).view(values.dtype), window)
            return np.concatenate([table.take(rows) for rows in np.array_split(codes, values.size // 2**16)])
        return self._levels(values, window)

    def _levels(self, values: np.ndarray, window: Window) -> np.ndarray:
        offset = (values.astype(np.float64) - window.center) / window.width
        level = (1 + np.tanh(2 * offset)) / 2 if window.sigmoid else np.clip(offset + 0.5, 0, 1)
        # 256 equal steps give back the very bytes of an 8-bit picture, whether it was shifted or scaled to more bits.
        steps = np.minimum(level * 256, 255).astype(np.uint8)
        return 255 - steps if self.inverted else steps


def finite(values: np.ndarray) -> np.ndarray:
    """Floating-point images mark missing pixels as NaN or infinite. Those get the lowest value."""
    if values.dtype.kind != "f":
        return values
    usable = np.isfinite(values)
    return np.where(usable, values, values[usable].min() if usable.any() else 0)
