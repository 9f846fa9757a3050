"""The zip of XML parts that a workbook is."""

import io
import posixpath
import zipfile
from collections.abc import Collection, Iterator
from functools import cache
from typing import TypeAlias

from lxml import etree

from rnf_core.io.archive import member_chunks, open_zip

Element: TypeAlias = etree._Element
WORKBOOK = "xl/workbook.xml"


class Package:
    """Parts that nobody asked for are written back byte for byte."""

    def __init__(self, content: bytes) -> None:
        self._archive = open_zip(io.BytesIO(content), "The workbook")
        self.sizes = {member.filename: member.file_size for member in self._archive.infolist()}
        self._replaced: dict[str, bytes] = {}
        self._parsed: dict[str, Element] = {}

    def __getitem__(self, name: str) -> Element:
        if name not in self._parsed:
            # Excel's own drawings of notes are not always well formed.
            parser = etree.XMLParser(resolve_entities=False, recover=name.endswith(".vml"))
            self._parsed[name] = etree.fromstring(self.read(name), parser)
        return self._parsed[name]

    def chunks(self, name: str) -> Iterator[bytes]:
        return member_chunks(self._archive, self._archive.getinfo(name))

    def read(self, name: str) -> bytes:
        return self._replaced.get(name) or b"".join(self.chunks(name))

    def replace(self, name: str, content: bytes) -> None:
        self._replaced[name] = content

    def in_folders(self, *folders: str) -> list[str]:
        return [name for name in self.sizes if posixpath.dirname(name) in folders and name.endswith(".xml")]

    def links(self, name: str) -> Iterator[tuple[Element, str, str]]:
        """Each of a part's relationships, with its kind and the part that it leads to."""
        folder, file = posixpath.split(name)
        if (listing := posixpath.join(folder, f"_rels/{file}.rels")) in self.sizes:
            for link in list(self[listing].iter("{*}Relationship")):
                target = posixpath.normpath(posixpath.join("/", folder, link.get("Target"))).lstrip("/")
                if target in self.sizes:
                    yield link, link.get("Type").rpartition("/")[2], target

    def unlink(self, name: str, links: Collection[str]) -> None:
        """Takes out the part's relationships that have these ids."""
        folder, file = posixpath.split(name)
        for link in list(self[f"{folder}/_rels/{file}.rels"]) if links else ():
            if link.get("Id") in links:
                detach(link)

    def sheets(self) -> dict[str, str]:
        """The part of each worksheet, by name and in order."""
        parts = {link.get("Id"): part for link, kind, part in self.links(WORKBOOK) if kind == "worksheet"}
        return {
            sheet.get("name"): parts[link]
            for sheet in self[WORKBOOK].iterfind("{*}sheets/{*}sheet")
            for link in sheet.xpath("@*[local-name() = 'id']")
            if link in parts
        }

    def discard(self, link: Element, name: str) -> None:
        del self.sizes[name]
        for element in (link, *self["[Content_Types].xml"].xpath("*[@PartName = $name]", name=f"/{name}")):
            detach(element)

    def to_bytes(self, packing: int = zipfile.ZIP_DEFLATED) -> bytes:
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            for name in self.sizes:
                content = self.read(name)
                if name in self._parsed:
                    edited = etree.tostring(self._parsed.pop(name), encoding="UTF-8", standalone=True)
                    same = edited == etree.tostring(self[name], encoding="UTF-8", standalone=True)
                    content = content if same else edited
                    del self._parsed[name]
                archive.writestr(zipfile.ZipInfo(name), content, packing)
        return buffer.getvalue()


def detach(element: Element) -> None:
    element.getparent().remove(element)


def new_child(parent: Element, tag: str, /, **attributes: str) -> Element:
    return etree.SubElement(parent, etree.QName(etree.QName(parent).namespace, tag), attributes)


@cache
def column_number(letters: str) -> int:
    """A is 1."""
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters)))


@cache
def column_letters(number: int) -> str:
    return "" if number <= 0 else column_letters((number - 1) // 26) + chr(65 + (number - 1) % 26)
