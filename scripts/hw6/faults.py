"""What can go wrong, and how a stranger's text is shown."""

from dataclasses import dataclass

QUOTED_LINES = 12


def printable(text: str) -> str:
    """Keeps a stranger's text from steering the terminal."""
    return "".join(c if c.isprintable() else "?" for c in text)


def quoted(text: str) -> list[str]:
    lines = text.strip().splitlines()[:QUOTED_LINES]
    return [f"    {printable(line.expandtabs()[:200])}" for line in lines]


class CannotTest(Exception):
    """No fault of the solution's."""


@dataclass
class Fault(Exception):
    verdict: str
    cause: str
    evidence: str = ""

    def __str__(self) -> str:
        return "\n".join([f"{self.verdict}: {printable(self.cause)}", *quoted(self.evidence)])
