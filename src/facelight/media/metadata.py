"""Metadata without what would be false of an upright, relit picture."""

import re
import struct
from xml.dom import minidom
from xml.parsers.expat import ExpatError

_ORIENTATION = re.compile(rb"(tiff:Orientation(?:=[\"']|>))\d")
# Gain maps, depth maps, motion clips and thumbnails, which lie in the file or in the XMP itself.
_OTHER_PICTURES = re.compile(
    r"ns\.adobe\.com/(hdr-gain-map|xap/1\.0/g/img)|ns\.apple\.com/(HDRGainMap|pixeldatainfo)"
    r"|ns\.google\.com/photos/(1\.0/(container|camera|image|depthmap)|dd)"
)
_PHOTOSHOP_THUMBNAILS = (1033, 1036)
_RESOURCE = re.compile(rb"8BIM(..)(.)", re.DOTALL)


def current(name: str, value: bytes | str) -> bytes | str:
    """name: libvips' name for the field."""
    if isinstance(value, str):
        return value
    if name == "xmp-data":
        return _without_pictures(_ORIENTATION.sub(rb"\g<1>1", value))
    return _without_thumbnails(value) if name in ("iptc-data", "photoshop-data") else value


def _without_pictures(xmp: bytes) -> bytes:
    if not _OTHER_PICTURES.search(xmp.decode("latin-1")):
        return xmp
    try:
        document = minidom.parseString(xmp.rstrip(b"\0"))
    except ExpatError:
        return xmp  # no reader will follow its references either
    for element in document.getElementsByTagName("*"):
        if _OTHER_PICTURES.search(element.namespaceURI or "") or element.localName == "Thumbnails":
            if element.parentNode:
                element.parentNode.removeChild(element)
            continue
        for attribute in list(element.attributes.values()):
            is_declaration = attribute.name.startswith("xmlns")
            space = attribute.value if is_declaration else attribute.namespaceURI
            if _OTHER_PICTURES.search(space or ""):
                element.removeAttribute(attribute.name)
    return "".join(node.toxml() for node in document.childNodes).encode()


def _without_thumbnails(block: bytes) -> bytes:
    """Photoshop's resources: 8BIM, a number, a name and data, the last two padded to even sizes."""
    at = block.find(b"8BIM")
    if not 0 <= at <= len(b"Photoshop 3.0\0"):
        return block
    kept = [block[:at]]
    while found := _RESOURCE.match(block, at):
        length_at = at + 6 + (found[2][0] + 2) // 2 * 2
        if length_at + 4 > len(block):
            break
        end = length_at + 4 + (struct.unpack_from(">I", block, length_at)[0] + 1) // 2 * 2
        if int.from_bytes(found[1]) not in _PHOTOSHOP_THUMBNAILS:
            kept.append(block[at:end])
        at = end
    return b"".join([*kept, block[at:]])
