"""Reads and writes the compressed files under releases/."""

import json
import lzma
import tarfile
from pathlib import Path

RELEASES_DIRECTORY = Path(__file__).parent / "releases"


class ReleaseFiles:
    def __init__(self, release_name, releases_directory=RELEASES_DIRECTORY):
        self.directory = releases_directory / release_name

    def read_json(self, name):
        return json.loads(lzma.decompress((self.directory / f"{name}.json.xz").read_bytes()))

    def write_json(self, name, value):
        content = json.dumps(value, indent=1).encode()
        (self.directory / f"{name}.json.xz").write_bytes(lzma.compress(content))

    def has_archive(self, name):
        return (self.directory / f"{name}.tar.xz").exists()

    def extract_archive(self, name, data_directory):
        with tarfile.open(self.directory / f"{name}.tar.xz") as archive:
            archive.extractall(data_directory, filter="data")

    def write_archive(self, name, data_directory):
        def remove_owner(member):
            return member.replace(uid=0, gid=0, uname="", gname="", deep=False)

        with tarfile.open(self.directory / f"{name}.tar.xz", "w:xz") as archive:
            archive.add(data_directory, ".", filter=remove_owner)
