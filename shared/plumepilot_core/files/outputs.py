"""The one rule for what a command may replace: its own earlier output, and anything else only with --force.

Each folder has a list of what was written into it, by which command, and with what checksum. So a file that has been
edited since is no longer the command's own. See docs/formats.md.
"""

import hashlib
import itertools
import json
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from plumepilot_core.errors import InputError
from plumepilot_core.files.access import Files, as_bytes, write_together, writing

FORMAT = 1
LIST = ".plumepilot-files"
FOLDER = "folder"  # in place of a checksum


def numbered(path: Path) -> Iterator[Path]:
    """lab.png, lab-2.png, lab-3.png and so on."""
    yield path
    for number in itertools.count(2):
        yield path.with_name(f"{path.stem}-{number}{path.suffix}")


def unused_name(path: Path, beside: str = "") -> Path:
    """The first of the numbered names that nothing has, with its own ending or with the ending `beside`."""

    def taken(name: Path) -> bool:
        return os.path.lexists(name) or os.path.lexists(name.with_suffix(beside or name.suffix))

    return next(itertools.filterfalse(taken, numbered(path)))


def refuse_file_as_folder(out: Path) -> None:
    """For a command whose --out names a folder, which need not exist yet."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; --out must be a folder")


@dataclass(frozen=True)
class Outputs:
    """What one command writes. It asks for its names before its work, so that a refusal costs no time."""

    command: str
    force: bool = False

    def claim(self, *paths: Path) -> None:
        """Refuses a name that the user gave, if it is another's file and there is no consent."""
        for path in paths:
            if path.exists() and not path.is_file():
                raise InputError(f"{path} is a folder or a device; give a file's name")
            if not self.force and not self.may_replace(path):
                raise InputError(
                    f"{path} exists, and `{self.command}` did not write it, or it has been edited since; "
                    "choose another name, or replace it with --force"
                )

    def free_name(self, default: Path, files_of: Callable[[Path], Iterable[Path]] = lambda name: [name]) -> Path:
        """A name that the user did not give yields to any other's file, even with --force.

        `files_of` gives all the files that a name stands for.
        """
        names = (name for name in numbered(default) if name.is_dir() or self.may_replace(name))
        return next(name for name in names if all(map(self.may_replace, files_of(name))))

    def choose(self, given: Path | None, default: Path) -> Path:
        """The file that the user named, or else a free name like the default."""
        if given is None:
            return self.free_name(default)
        self.claim(given)
        return given

    def write(self, files: Files, marked: Files | None = None) -> None:
        """Writes all of the files or none. It looks again, since one may have appeared during the work.

        The `marked` ones need no list: the command has read them, and knows them as its own by what they hold.
        """
        self.claim(*files)
        # The list comes first and keeps its old lines, so a crash leaves each file known, old or new.
        for path, content in files.items():
            self._add_to_list(path, hashlib.sha256(as_bytes(content)).hexdigest())
        write_together({**files, **(marked or {})})

    def own_folder(self, default: Path) -> Path:
        """Makes a folder that the command fills and empties as it likes, or finds the one that it made before."""

        def usable(name: Path) -> bool:
            if name.is_dir():
                return self._line(name, FOLDER) in _listed(name) or not any(name.iterdir())
            return not os.path.lexists(name)

        folder = next(filter(usable, numbered(default)))
        self._add_to_list(folder, FOLDER)
        folder.mkdir(exist_ok=True)
        return folder

    def may_replace(self, path: Path) -> bool:
        """Whether nothing has this name, or the file is as this command wrote it."""
        if not os.path.lexists(path):
            return True
        if path.is_symlink() or not path.is_file():
            return False
        lines = _listed(path)
        if json.dumps(path.name).encode() not in lines:  # which saves reading a large file for its checksum
            return False
        with path.open("rb") as file:
            return self._line(path, hashlib.file_digest(file, "sha256").hexdigest()) in lines

    def _line(self, path: Path, checksum: str) -> bytes:
        entry = {"format": FORMAT, "command": self.command, "file": path.name, "sha256": checksum}
        return json.dumps(entry).encode() + b"\n"

    def _add_to_list(self, path: Path, checksum: str) -> None:
        line = self._line(path, checksum)
        if line not in _listed(path):
            with writing(path), path.with_name(LIST).open("ab") as file:  # appending is safe beside other commands
                file.write(line)


def _listed(path: Path) -> bytes:
    """The list of the folder that holds this path."""
    file = path.with_name(LIST)
    return file.read_bytes() if file.is_file() else b""
