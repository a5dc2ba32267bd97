"""What a gallery keeps for good: the head as the sensor gave it, and nothing around it.

A face can be made again from its capture, by whatever algorithms and models come later.
"""

from dataclasses import dataclass

from scan3d.core.arrays import Array
from scan3d.core.photo import Photo
from scan3d.core.scan import Scan


@dataclass(frozen=True, eq=False)
class ScanCapture:
    source: Scan  # uncleaned, on the input's own axes and in its unit, with that unit's scale
    stand_in: bool = False  # it is an aligned face's grid, as the sensor's own data were not kept


@dataclass(frozen=True, eq=False)
class PhotoCapture:
    source: Photo  # a cutting
    placing: Array  # 2x3, from the cutting's pixels to the whole photo's
    stand_in: bool = False  # it is an aligned face's crop, as the photo's own pixels were not kept


Capture = ScanCapture | PhotoCapture
