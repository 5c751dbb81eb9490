"""Collecting the outcomes of checks."""

from vilab.core.errors import ModelError


class Report:
    """The checks that were made on `subject`, with the first failure of each."""

    def __init__(self, subject: object) -> None:
        self.subject = subject
        self._failures: dict[str, str | None] = {}

    def expect(self, name: str, holds: object, otherwise: str) -> bool:
        if self._failures.get(name) is None:
            self._failures[name] = None if holds else otherwise
        return bool(holds)

    def require(self, name: str, holds: object, otherwise: str) -> None:
        """Like `expect`, for what the later checks rest on."""
        if not self.expect(name, holds, otherwise):
            self.close()

    def close(self) -> list[str]:
        """The names of the checks, if all passed."""
        failed = [f"\n  {name}: {why}" for name, why in self._failures.items() if why]
        if failed:
            raise ModelError(f"{self.subject!r} fails its checks:{''.join(failed)}")
        return list(self._failures)
