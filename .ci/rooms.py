"""Fails if a room of `src` imports from a higher one. `src/lib.rs` lists the rooms, lowest first."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).parent.parent / "src"


def code_of(path: Path) -> str:
    """Without comments, whose links may point anywhere."""
    return re.sub(r"//.*", "", path.read_text())


def imported(code: str) -> Iterator[str]:
    """The first name of each path that starts at the crate's root."""
    for single, group in re.findall(r"\bcrate::(?:(\w+)|\{([^;]*)\})", code):
        yield from [single] if single else re.findall(r"(?:^|,)\s*(\w+)", re.sub(r"\{[^{}]*\}", "", group))


def main() -> int:
    root = code_of(SOURCE / "lib.rs")
    rooms = [name for name in re.findall(r"^mod (\w+);", root, re.MULTILINE) if (SOURCE / name).is_dir()]
    files = [(room, path) for room in rooms for path in sorted((SOURCE / room).rglob("*.rs"))]

    # The root re-exports names, and `macro_export` puts macros there. Any other name is the top room's.
    homes = {name: rooms[0] for line in re.findall(r"^pub use (?!crate)(.*)", root, re.MULTILINE) for name in re.findall(r"\w+", line)}
    for room, names in re.findall(r"^pub use crate::(\w+)::([^;]*)", root, re.MULTILINE):
        homes |= dict.fromkeys(re.findall(r"\w+", names), room)
    for room, path in files:
        homes |= dict.fromkeys(re.findall(r"#\[macro_export\][^!]*macro_rules! (\w+)", code_of(path)), room)
    homes |= {room: room for room in rooms}

    upward = [
        f"{path.relative_to(SOURCE.parent)} imports {name} from {home}"
        for room, path in files
        for name in imported(code_of(path))
        if rooms.index(home := homes.get(name, rooms[-1])) > rooms.index(room)
    ]
    print(*upward, sep="\n", end="\n" * bool(upward))
    return 1 if upward else 0


if __name__ == "__main__":
    sys.exit(main())
