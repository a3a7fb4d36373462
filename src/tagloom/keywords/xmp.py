"""The keyword lists of an XMP packet. Everything else in it is left as it is."""

from collections.abc import Iterable

from lxml import etree

from tagloom.errors import TagloomError

RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
NAMESPACES = {
    "dc": "http://purl.org/dc/elements/1.1/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "tagloom": "urn:tagloom:xmp:1/",
}
FLAT, LIGHTROOM, DIGIKAM, OURS = "dc:subject", "lr:hierarchicalSubject", "digiKam:TagsList", "tagloom:Added"
EMPTY = (
    '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/">'
    f'<rdf:RDF xmlns:rdf="{RDF[1:-1]}"/></x:xmpmeta><?xpacket end="w"?>'
).encode()


class Packet:
    """A parsed packet. A property is named as in `dc:subject`."""

    def __init__(self, content: bytes | None) -> None:
        try:
            parser = etree.XMLParser(resolve_entities=False, no_network=True)
            self._root = etree.fromstring((content or b"").rstrip(b"\0").strip() or EMPTY, parser)
        except etree.XMLSyntaxError as error:
            raise TagloomError(f"its XMP is damaged ({error.msg})") from None
        if (rdf := next(self._root.iter(f"{RDF}RDF"), None)) is None:
            raise TagloomError("its XMP has no rdf:RDF element")
        self._rdf = rdf

    def __bytes__(self) -> bytes:
        return etree.tostring(self._root.getroottree(), encoding="utf-8", xml_declaration=False)

    def values(self, name: str) -> list[str]:
        """Return a list's items, whether it is a Bag, a Seq or a bare value."""
        texts = [description.get(_tag(name)) for description in self._rdf.iterfind("*")]
        texts += [item.text for own in self._properties(name) for item in (*own.iter(f"{RDF}li"), own)]
        return [text.strip() for text in texts if text and text.strip()]

    def add(self, name: str, values: Iterable[str]) -> list[str]:
        """Append the values that are not there yet, and return those."""
        present = {value.casefold() for value in self.values(name)}
        new = [value for value in dict.fromkeys(values) if value.casefold() not in present]
        if new:
            items = self._list(name)
            for value in new:
                etree.SubElement(items, f"{RDF}li").text = value
        return new

    def remove(self, name: str, values: Iterable[str]) -> None:
        """Take values out of a list, and the list itself if that empties it."""
        unwanted = set(values)
        for own in self._properties(name):
            found = [item for item in own.iter(f"{RDF}li") if (item.text or "").strip() in unwanted]
            for item in found:
                item.getparent().remove(item)
            if found and next(own.iter(f"{RDF}li"), None) is None:
                own.getparent().remove(own)

    def _properties(self, name: str) -> list[etree._Element]:
        return self._rdf.findall(f"*/{_tag(name)}")

    def _list(self, name: str) -> etree._Element:
        """Find or make a property's list. A bare value becomes its first item."""
        if (items := self._rdf.find(f"*/{_tag(name)}/*")) is not None:
            return items
        bare, prefix = self.values(name), name.partition(":")[0]
        for own in self._properties(name):
            own.getparent().remove(own)
        for description in self._rdf.iterfind("*"):
            description.attrib.pop(_tag(name), None)
        if (description := self._rdf.find(f"{RDF}Description")) is None:
            description = etree.SubElement(self._rdf, f"{RDF}Description", {f"{RDF}about": ""})
        own = etree.SubElement(description, _tag(name), nsmap={prefix: NAMESPACES[prefix]})
        items = etree.SubElement(own, f"{RDF}Bag")
        for value in bare:
            etree.SubElement(items, f"{RDF}li").text = value
        return items


def _tag(name: str) -> str:
    prefix, _, local = name.partition(":")
    return f"{{{NAMESPACES[prefix]}}}{local}"
