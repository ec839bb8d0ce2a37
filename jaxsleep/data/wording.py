"""Users' text and counts, as they appear in messages and summaries."""

from collections.abc import Sequence

LONGEST_QUOTE = 60


def quoted(text: str) -> str:
    """`text` in quotes, cut short, with control characters escaped."""
    return repr(text if len(text) <= LONGEST_QUOTE else text[:LONGEST_QUOTE] + "…")


def listed(texts: Sequence[str], most: int = 8) -> str:
    """The first few of `texts`, quoted."""
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(map(quoted, texts[:most])) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
