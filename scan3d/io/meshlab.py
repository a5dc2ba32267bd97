"""MeshLab's picked points: landmarks as XML, in a `.pp` file."""

from collections.abc import Container, Iterator
from xml.etree import ElementTree


def read_picked_points(data: bytes) -> Iterator[tuple[str, list[str]]]:
    if b"<!ENTITY" in data:  # which can expand without bound
        raise ValueError("it defines XML entities")
    for point in ElementTree.fromstring(data).iter("point"):
        if point.get("active") != "0" and point.get("estimated") != "1":
            yield point.attrib["name"], [point.attrib[axis] for axis in "xyz"]


def picked_points_text(points: dict[str, list[float]], estimated: Container[str]) -> str:
    root = ElementTree.Element("PickedPoints")
    for name, point in points.items():
        position = dict(zip("xyz", map(str, point)))
        element = ElementTree.SubElement(root, "point", position, active="1", name=name)
        if name in estimated:
            element.set("estimated", "1")
    return "<!DOCTYPE PickedPoints>\n" + ElementTree.tostring(root, "unicode")
