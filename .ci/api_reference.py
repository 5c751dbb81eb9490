"""A MkDocs hook that lists a package's public names, which lazy exports hide from mkdocstrings."""

import importlib
import inspect
import re


def entries(match: re.Match[str]) -> str:
    package = importlib.import_module(match[1])
    members = (getattr(package, name) for name in sorted(package.__all__, key=str.lower))
    paths = (f"{m.__module__}.{m.__name__}" for m in members if not inspect.ismodule(m))
    return "\n\n".join(f"::: {path}" for path in paths)


def on_page_markdown(markdown: str, **_: object) -> str:
    return re.sub(r"^<!-- names of ([\w.]+) -->$", entries, markdown, flags=re.MULTILINE)
