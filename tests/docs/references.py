#!/usr/bin/env python3
"""Checks that what the manual refers to exists.

Usage: references.py names|links
"""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SOURCES = (
    "base cmake compat docker fabricd libuma net node protocol ptx scripts switchd tests tools "
    "topology"
)
# A name may stand for a family, as uma_fetch_{add,or}_T, uma_wait_* and UMA_FABRIC_… do.
NAME = re.compile(r"(?<![\w/])(?:uma|UMA)_(?:\w|\{[\w,]+\}|[*…])+")
# Compose makes this name, of a project and a volume.
VOLUME = "uma_node1"


def names_in_tree():
    # The preprocessor spells out the calls that macros declare for each type.
    include = ROOT / "libuma/include"
    headers = sorted(include.glob("uma/*.h"))
    texts = [subprocess.check_output(["cc", "-E", "-P", "-I", include, "-x", "c", *headers])]
    for folder in SOURCES.split():
        for path in (ROOT / folder).rglob("*"):
            if path.is_file() and path.parent != ROOT / "tests/docs":
                texts.append(path.read_bytes())
    return {name.decode() for text in texts for name in re.findall(rb"(?:uma|UMA)_\w+", text)}


def metrics():
    source = (ROOT / "tools/watch/metrics.cc").read_text(encoding="utf-8")
    return {
        f"uma_{name}" + ("_total" if kind in ("counter", "both_ways") else "")
        for kind, name in re.findall(r'\bout\.(\w+)\(\s*"(\w+)"', source)
    }


def spell_out(name):
    choice = re.search(r"\{([\w,]+)\}", name)
    if not choice:
        return [name]
    start, end = name[: choice.start()], name[choice.end() :]
    return [each for word in choice[1].split(",") for each in spell_out(start + word + end)]


def names():
    known = names_in_tree() | metrics() | {VOLUME}
    for page in PAGES:
        for family in sorted(set(NAME.findall(page.read_text(encoding="utf-8")))):
            for name in spell_out(family):
                pattern = re.compile(re.sub(r"[*…]|(?<=_)T?$", r"\\w+", name))
                yield page, name, any(map(pattern.fullmatch, known))


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links():
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            yield page, link, target.exists() and (not anchor or anchor in anchors(target))
    for page in PAGES[1:]:
        yield PAGES[0], f"a link to {page.name}", f"(docs/{page.name})" in prose(PAGES[0])


def main():
    references = list({"names": names, "links": links}[sys.argv[1]]())
    missing = [(page, what) for page, what, exists in references if not exists]
    for page, what in missing:
        print(f"{page.relative_to(ROOT)}: {what} does not exist")
    print(f"{len(references)} checked, {len(missing)} missing")
    sys.exit(1 if missing or not references else 0)


if __name__ == "__main__":
    main()
