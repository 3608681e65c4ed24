"""Fonts for labels in any script. Matplotlib and Pillow draw a box for what theirs lacks."""

from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from PIL import ImageFont


def families(text: str) -> list[str]:
    """Names of installed fonts for the characters that Matplotlib's own lacks."""
    missing, names = _characters(text) - _held(_installed()[0], text), []
    while missing and (path := _best("".join(sorted(missing)))):
        missing -= _held(path, text)
        names.append(_registered(path))
    return names


def pillow_font(text: str, size: int) -> Any:
    """The font that has most of the text. ASCII costs no search, nor Matplotlib's import."""
    path = None if text.isascii() else _best(text)
    return ImageFont.truetype(path, size) if path else ImageFont.load_default(size)


def _characters(text: str) -> set[str]:
    return {character for character in text if character.isprintable()}


@lru_cache(256)
def _best(text: str) -> str | None:
    best, most = None, 0
    for path in _installed():
        if (count := len(_held(path, text))) > most:
            best, most = path, count
        if most == len(_characters(text)):
            break
    return best


def _held(path: str, text: str) -> set[str]:
    from matplotlib.ft2font import FT2Font

    with suppress(OSError, RuntimeError):
        font = FT2Font(path)
        if font.scalable:
            return {c for c in _characters(text) if font.get_char_index(ord(c))}
    return set()


@cache
def _installed() -> list[str]:
    """Matplotlib's own, then plain sans faces. Its list of fonts misses those added since."""
    from matplotlib import font_manager, get_data_path

    def plainness(path: str) -> tuple[bool, bool, str]:
        name = Path(path).name.lower()
        styled = any(word in name for word in ("bold", "italic", "oblique", "light", "thin"))
        return styled, "sans" not in name, name

    # A last-resort font has every character, as a box.
    found = [path for path in font_manager.findSystemFonts() if "lastresort" not in path.lower()]
    return [f"{get_data_path()}/fonts/ttf/DejaVuSans.ttf", *sorted(found, key=plainness)]


@cache
def _registered(path: str) -> str:
    from matplotlib import font_manager

    font_manager.fontManager.addfont(path)
    return font_manager.get_font(path).family_name
