"""The zip of XML parts that an xlsx file is."""

import io
import posixpath
import zipfile
from collections.abc import Iterator
from typing import TypeAlias

from lxml import etree

Element: TypeAlias = etree._Element


class Package:
    """Parts that nobody asked for are written back byte for byte."""

    def __init__(self, content: bytes) -> None:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            self._parts = {name: archive.read(name) for name in archive.namelist()}
        self._parsed: dict[str, Element] = {}

    def __getitem__(self, name: str) -> Element:
        if name not in self._parsed:
            # Excel's own drawings of notes are not always well formed.
            parser = etree.XMLParser(resolve_entities=False, recover=name.endswith(".vml"))
            self._parsed[name] = etree.fromstring(self._parts[name], parser)
        return self._parsed[name]

    def in_folders(self, *folders: str) -> list[str]:
        return [name for name in self._parts if posixpath.dirname(name) in folders and name.endswith(".xml")]

    def links(self, name: str) -> Iterator[tuple[Element, str, str]]:
        """Each of a part's relationships, with its kind and the part that it leads to."""
        folder, file = posixpath.split(name)
        if (listing := f"{folder}/_rels/{file}.rels") in self._parts:
            for link in list(self[listing].iter("{*}Relationship")):
                target = posixpath.normpath(posixpath.join("/", folder, link.get("Target"))).lstrip("/")
                if target in self._parts:
                    yield link, link.get("Type").rpartition("/")[2], target

    def discard(self, link: Element, name: str) -> None:
        del self._parts[name]
        for element in (link, *self["[Content_Types].xml"].xpath("*[@PartName = $name]", name=f"/{name}")):
            detach(element)

    def to_bytes(self) -> bytes:
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            for name, content in self._parts.items():
                if name in self._parsed:
                    content = etree.tostring(self._parsed[name], encoding="UTF-8", standalone=True)
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        return buffer.getvalue()


def detach(element: Element) -> None:
    element.getparent().remove(element)


def new_child(parent: Element, name: str, **attributes: str) -> Element:
    return etree.SubElement(parent, etree.QName(etree.QName(parent).namespace, name), attributes)
