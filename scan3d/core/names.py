"""The names that users give to people and to matchers."""

import unicodedata

from scan3d.core.errors import Scan3dError

LONGEST_NAME = 200
NOT_TEXT = ("Cc", "Cs")  # Unicode's control characters and lone surrogates


def plain_name(given: object, owner: str) -> str:
    """One spelling for names that look the same. `owner` is for the error: "a subject"."""
    name = unicodedata.normalize("NFC", given).strip() if isinstance(given, str) else ""
    is_text = all(unicodedata.category(character) not in NOT_TEXT for character in name)
    if not (is_text and 0 < len(name) <= LONGEST_NAME):
        raise Scan3dError(
            f"{str(given)[:LONGEST_NAME]!r} cannot be {owner}'s name: "
            f"give 1 to {LONGEST_NAME} characters of plain text"
        )
    return name


def subject_name(given: object) -> str:
    return plain_name(given, "a subject")
