"""A synthetic frontal chest radiograph, drawn as the sum of what each structure absorbs.

Coordinates run from -1 to 1, rightwards and downwards. The patient's left is on the picture's right.
"""

from collections.abc import Mapping

import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter
from scipy.special import expit

SIZE = 320
_SIGN = {"left": 1, "right": -1}


def draw_phantom(findings: Mapping[str, str], seed: int) -> Image.Image:
    """`findings` gives each finding's side, or an empty string."""
    chest = _Chest(findings, np.random.default_rng(seed))
    absorbed = chest.soft_tissue() + chest.bones() + chest.pacemaker()
    exposed = np.clip(absorbed * chest.chance.uniform(0.92, 1.08), 0, None)
    film = np.tanh(1.25 * exposed**1.15) + chest.chance.normal(0, 0.008, absorbed.shape)
    picture = Image.fromarray(np.uint8(np.clip(film, 0, 1) * 255))
    pen = ImageDraw.Draw(picture)
    pen.text((6, 4), "SYNTHETIC", fill=235)
    pen.text((SIZE - 14, 4), "L", fill=235)
    return picture


class _Chest:
    def __init__(self, findings: Mapping[str, str], chance: np.random.Generator) -> None:
        self.findings, self.chance = findings, chance
        y, x = np.mgrid[-1 : 1 : SIZE * 1j, -1 : 1 : SIZE * 1j].astype(np.float32)
        tilt, dx, dy = chance.normal(0, 0.017, 3).tolist()
        self.x, self.y = (x + tilt * y + dx) / chance.uniform(0.93, 1.04), y - tilt * x + dy
        bend = (
            chance.choice([-1, 1]) * chance.uniform(0.07, 0.13) if "scoliosis" in findings else chance.normal(0, 0.006)
        )
        self.midline = float(bend) * np.sin(3.2 * (self.y + 0.75))
        self.body = self._soft(0.9 + 0.5 * expit(-(self.y + 0.3) * 9) - 0.04 * self.y - abs(self.x), 0.025)
        self.body *= np.maximum(
            self._soft(self.y + 0.95 - 0.2 * abs(self.x), 0.03), self._soft(0.24 - abs(self.x), 0.03)
        )

    def soft_tissue(self) -> np.ndarray:
        heart_width = (
            self.chance.uniform(0.43, 0.52) if "cardiomegaly" in self.findings else self.chance.uniform(0.28, 0.37)
        )
        drop = 0.16 if "hyperinflation" in self.findings else 0.0
        heart = self._blob(
            0.3 * heart_width + 0.25 * (self.y - 0.25 - drop),
            0.27 + drop,
            heart_width,
            0.22 + 0.3 * heart_width + drop / 2,
            0.035,
        )
        mediastinum = np.maximum(
            self._soft(0.125 - abs(self.x - self.midline), 0.018), self._blob(0.11, -0.31, 0.1, 0.1, 0.09)
        )
        air = sum(self._lung(side) for side in _SIGN) * (1 - mediastinum) * (1 - 0.8 * heart)
        trachea = self._soft(0.033 - abs(self.x - self.midline), 0.008) * self._soft(-0.25 - self.y, 0.05)
        stomach = self._blob(0.36, 0.8, 0.13, 0.06, 0.2)
        thickness = 0.3 + 0.42 * np.sqrt(np.clip(1 - (self.x / 0.95) ** 2, 0, 1)) + 0.12 * expit((self.y - 0.3) * 5)
        return self.body * thickness * (1 - 0.77 * air - 0.22 * trachea - 0.25 * stomach + 0.02 * self._texture(9))

    def bones(self) -> np.ndarray:
        x, y, across = self.x, self.y, abs(self.x - self.midline)
        discs = 1 - 0.45 * np.cos(np.pi * y / 0.125) ** 12
        total = 0.15 * self._soft(0.075 - across, 0.008) * discs
        spacing = self.chance.uniform(0.135, 0.15) * (1.08 if "hyperinflation" in self.findings else 1)
        for number in range(10):
            top, reach = -0.78 + number * spacing, min(0.8, 0.36 + 0.2 * number**0.5)
            out = np.clip(across / reach, 0, 1)
            inside = self._soft(reach - across, 0.008) * self._soft(across - 0.08, 0.02)
            behind = top - 0.06 * np.sin(np.pi * out) + 0.2 * (1 - np.sqrt(1 - 0.97 * out**2))
            in_front = top + 0.17 + 0.24 * np.sqrt(1 - out)
            total += inside * (0.065 + 0.05 * out**6) * self._soft(0.021 + 0.035 * out**10 - abs(y - behind), 0.005)
            total += inside * 0.035 * out**2 * self._soft(0.025 + 0.03 * out**10 - abs(y - in_front), 0.008)
        for side, sign in _SIGN.items():
            outward = sign * x
            line = -0.6 - 0.22 * (outward - 0.1) + 0.02 * np.sin(8 * outward)
            if self.findings.get("fracture") == side:
                line = line + 0.085 * (outward > self.chance.uniform(0.35, 0.5))
            total += 0.15 * self._soft(0.025 - abs(y - line), 0.005) * self._soft(0.37 - abs(outward - 0.46), 0.012)
            total += 0.16 * self._blob(sign * 0.98, -0.55, 0.13, 0.14, 0.07)
        return total * self.body * (1 + 0.08 * self._texture(1.2))

    def pacemaker(self) -> np.ndarray | float:
        if "pacemaker" not in self.findings:
            return 0.0
        x, y = self.chance.uniform(0.5, 0.62), self.chance.uniform(-0.36, -0.22)
        route = -0.09 + (x + 0.09) * np.exp(-np.clip(self.y + 0.56, 0, None) * 14) + 0.36 * expit((self.y - 0.38) * 22)
        lead = self._soft(0.006 * np.hypot(1, np.gradient(route, axis=0) * SIZE / 2) - abs(self.x - route), 0.002)
        lead *= self._soft(0.5 - abs(self.y + 0.05), 0.004)
        to_can = (
            self._soft(0.006 - abs(self.x - x), 0.002)
            * self._soft(self.y + 0.56, 0.004)
            * self._soft(y - self.y, 0.004)
        )
        return 0.9 * self._blob(x, y, 0.11, 0.09, 0.03) + 0.4 * np.maximum(lead, to_can)

    def _lung(self, side: str) -> np.ndarray:
        """How much air each ray crosses, from 0 to a little over 1."""
        sign, inflated = _SIGN[side], "hyperinflation" in self.findings
        outward, y = sign * self.x, self.y
        wall = 0.77 * np.clip(1 - np.clip((0.2 - y) / 0.98, 0, 1) ** 2.6, 0, 1) ** 0.42 + 0.015 * y
        dome = (0.72 if inflated else 0.48) + 0.03 * sign + self.chance.normal(0, 0.02)
        floor = dome + (0.3 if inflated else 1.15) * (outward - 0.33) ** 2
        air = self._soft(wall - outward, 0.02) * self._soft(outward - 0.05, 0.02) * self._soft(floor - y, 0.009)
        air *= self._soft(y + 0.76 - 0.9 * (outward - 0.28) ** 2, 0.025)

        from_hilum = np.hypot(outward - 0.17, (y + 0.04) * 0.75)
        opacity = (
            0.36 * np.exp(-((from_hilum / 0.13) ** 2)) + self._vessels(outward, from_hilum) + 0.025 * self._texture(1.5)
        )
        opacity -= 0.07 * inflated
        if "pulmonary edema" in self.findings:
            opacity += (
                np.exp(-((from_hilum / 0.36) ** 2)) * self.chance.uniform(0.35, 0.55) * (1 + 0.3 * self._texture(2.5))
            )
        if self.findings.get("consolidation") == side:
            patch = self._blob(sign * self.chance.uniform(0.45, 0.56), self.chance.uniform(-0.3, 0.25), 0.2, 0.17, 0.25)
            opacity += patch * self.chance.uniform(0.5, 0.8) * (1 + 0.2 * self._texture(3))
        if self.findings.get("nodule") == side:
            radius = self.chance.uniform(0.035, 0.07)
            opacity += 0.6 * self._blob(
                sign * self.chance.uniform(0.36, 0.58), self.chance.uniform(-0.42, 0.1), radius, radius, 0.12
            )
        if self.findings.get("pneumothorax") == side:
            collapsed = self._blob(
                sign * 0.15, 0.2, self.chance.uniform(0.36, 0.48), self.chance.uniform(0.5, 0.65), 0.008
            )
            opacity = collapsed * (opacity + 0.12) - 0.17 * (1 - collapsed) + 0.5 * collapsed * (1 - collapsed)
        if self.findings.get("pleural effusion") == side:
            meniscus = dome - self.chance.uniform(0.03, 0.28) - 0.9 * np.clip(outward - 0.35, 0, 1) ** 2
            air *= self._soft(meniscus - y, 0.035)
        return air * np.clip(1 - opacity, 0, None)

    def _vessels(self, outward: np.ndarray, from_hilum: np.ndarray) -> np.ndarray:
        """Wavering streaks that fan out from the hilum and thin towards the chest wall."""
        angle = np.arctan2(self.y + 0.04, outward - 0.08) + 0.07 * self._texture(7)
        streaks = sum(np.cos(count * angle + self.chance.uniform(0, 6.3)).clip(0) ** 4 for count in (13, 23, 37))
        return 0.17 * streaks * np.exp(-from_hilum / 0.3) * (1 + 0.5 * self._texture(4)) + 0.03

    def _blob(self, x: float | np.ndarray, y: float, width: float, height: float, blur: float) -> np.ndarray:
        return self._soft(1 - np.hypot((self.x - x) / width, (self.y - y) / height), blur)

    def _texture(self, grain: float) -> np.ndarray:
        noise = gaussian_filter(self.chance.standard_normal((SIZE, SIZE), dtype=np.float32), grain, truncate=2.5)
        return noise / noise.std()

    @staticmethod
    def _soft(inside: np.ndarray, blur: float) -> np.ndarray:
        """1 where `inside` is positive and 0 where it is negative, with an edge of this width."""
        return 0.5 + 0.5 * np.tanh(inside / (2 * blur))
