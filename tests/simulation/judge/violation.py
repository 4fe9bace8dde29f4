from typing import NamedTuple


class Violation(NamedTuple):
    subject: str
    detail: str

    def __str__(self):
        return f"{self.subject}: {self.detail}"
