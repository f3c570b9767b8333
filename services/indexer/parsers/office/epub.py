"""EPUB books. anydoc reads the chapters, and this module the package's metadata."""

import re
from zipfile import ZipFile

from ....common.model.timestamps import parse_date
from ..base import ArchiveLimits, Content, ParseError
from ..content_builder import ContentBuilder
from ..media_types import EPUB
from ..properties import add_metadata, set_properties
from ..xml_tree import Element, parse_xml
from .converter import add_converted_body
from .package import Package, write_zip

_MEDIA_NAME = re.compile(r"\.(?:jpe?g|png|gif|webp|[ot]tf|woff2?|mp[34]|m4a|ogg)$", re.IGNORECASE)


def parse_epub(archive: ZipFile, limits: ArchiveLimits) -> Content:
    package = Package(archive, limits.max_size)
    # Fonts are often obfuscated by the same mechanism, in books without DRM.
    references = package.parse_optional_part("META-INF/encryption.xml").iter("{*}CipherReference")
    if any(not _MEDIA_NAME.search(reference.get("URI", "")) for reference in references):
        raise ParseError("conversion_failed", "the book is encrypted by DRM")
    builder = ContentBuilder(limits, EPUB)
    names = [name for name in package.list_part_names() if not _MEDIA_NAME.search(name)]
    add_converted_body(
        builder, write_zip({name: package.read_part(name) for name in names}), "epub"
    )
    content = builder.build_content()
    # A relative link refers to a file inside the book.
    content.hrefs = [href for href in content.hrefs if "://" in href]
    container = parse_xml(package.read_part("META-INF/container.xml"))
    package_name = next(container.iter("{*}rootfile")).get("full-path", "")
    _read_properties(content, parse_xml(package.read_part(package_name)))
    return content


def _read_properties(content: Content, root: Element) -> None:
    content.language = root.findtext(".//{*}language")
    set_properties(
        content,
        title=root.findtext(".//{*}title"),
        description=root.findtext(".//{*}description"),
        keywords=",".join(subject.text or "" for subject in root.iter("{*}subject")),
        created_at=parse_date(root.findtext(".//{*}date")),
        modified_at=parse_date(root.findtext(".//{*}meta[@property='dcterms:modified']")),
    )
    add_metadata(content, "author", *(creator.text for creator in root.iter("{*}creator")))
    add_metadata(content, "publisher", root.findtext(".//{*}publisher"))
