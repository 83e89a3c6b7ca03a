# RUN: %python %s
"""Every link of the manual leads to a file and a heading, and the README lists every page."""

import re
from pathlib import Path

root = Path(__file__).resolve().parents[2]
readme, pages = root / "README.md", sorted(root.glob("docs/*.md"))


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


faults = [f"README.md lacks {page.name}" for page in pages if page.name not in prose(readme)]
for page in [readme, *pages]:
    for link in re.findall(r"\]\(([^):]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            faults.append(f"{page.name}: {link} leads nowhere")
assert not faults, "\n".join(faults)
