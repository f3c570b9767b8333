"""The parsers of Microsoft Office and OpenDocument files, RTF and EPUB."""
