"""Jobs for worker processes, which must be able to import them."""

import os

from scan3d.core.errors import Scan3dError


def square(number):
    if number == 3:
        os._exit(1)
    if number == 5:
        raise Scan3dError("5: refused")
    return number**2 if number != 7 else 1 // 0


def bulky(_):
    return bytes(30_000_000)
