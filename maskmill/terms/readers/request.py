"""What the user has said about one list."""

import os
import re
from dataclasses import dataclass
from shlex import quote

from maskmill.terms.options import GivenColumns


@dataclass(frozen=True)
class ListRequest:
    path: str
    type: str | None  # From TYPE=PATH. It overrules the file's own types.
    columns: GivenColumns
    is_in_folder: bool = False

    @property
    def with_type(self) -> str:
        """The list as the user would name it with a type."""
        return quote(f"TYPE={self.path}")

    @property
    def stem(self) -> str:
        """The file's name, without its suffix or that of its compression."""
        name = re.sub(r"\.(gz|bz2|xz|zst)$", "", os.path.basename(self.path))
        return os.path.splitext(name)[0]
