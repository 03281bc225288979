#!/usr/bin/env python3
"""Compares every item of each 10-K and 10-Q in a folder with edgartools' reading of it, and times both.

python3 -m venv /tmp/edgar && /tmp/edgar/bin/pip install edgartools
cargo build --release --workspace --examples
/tmp/edgar/bin/python scripts/compare-sections.py FOLDER target/release/examples/filings [DOCUMENTS]

Two texts agree if each has 97 % of the other's words, or differs from it by at most 12 words. Case, punctuation, order,
the item's own heading and page numbers do not count. With DOCUMENTS, it also times a cached figure, and searches
of that many filings, made by repeating these.
"""

import json
import re
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

from edgar.documents import HTMLParser, ParserConfig

AGREEING = 0.97
FEW_WORDS = 12


def run(program: str, *arguments: str) -> Any:
    return json.loads(subprocess.run([program, *arguments], capture_output=True, check=True).stdout)


def their_items(html: str, form: str) -> dict[str, str]:
    items: dict[str, str] = {}
    for section in HTMLParser(ParserConfig(form=form)).parse(html).sections.values():
        if section.item:
            name = f"{section.part}.{section.item}" if form == "10-Q" else section.item
            items.setdefault(name.upper(), section.text())
    return items


def words(text: str) -> Counter[str]:
    text = re.sub(r"<https?://\S+>|(?i:table of contents)|^.*Form 10-[KQ] \| \d+$", " ", text, flags=re.MULTILINE)
    return Counter(re.findall(r"[a-z]{2,}|\d[\d,.]{2,}\d", text.lower()))


def agree(ours: str, theirs: str) -> bool:
    pairs = [(words(ours), words(theirs)), (words(theirs), words(ours))]
    return all((one - other).total() <= max(FEW_WORDS, (1 - AGREEING) * one.total()) for one, other in pairs)


def describe(text: str | None) -> str:
    if text is None:
        return "not found"
    line = " ".join(text.split())
    return f"{len(line)} characters: {line if len(line) < 160 else line[:80] + ' … ' + line[-80:]}"


def main() -> None:
    folder, program, *documents = sys.argv[1:]
    totals: Counter[str] = Counter()
    reports = []
    for path in sorted(Path(folder).rglob("*.htm*")):
        read = run(program, "sections", str(path))
        ours = {it["id"]: f"{it['title']}\n{it['text']}" for it in read["sections"] if it["id"][0] in "I0123456789"}
        form = "10-Q" if "I.1" in ours else "10-K" if "7" in ours else None
        if form is None:
            continue
        reports.append(str(path))
        html, started = path.read_text(errors="replace"), time.process_time()
        theirs = their_items(html, form)
        seconds, own = time.process_time() - started, read["seconds"]["with_facts"]
        print(f"{path.name}: sections and facts {own:.3f} s, edgartools' sections {seconds:.2f} s, {seconds / own:.0f}x")
        for item in ours | theirs:
            if item not in ours or item not in theirs:
                verdict = "only ours" if item in ours else "only theirs"
            else:
                verdict = "agree" if agree(ours[item], theirs[item]) else "differ"
            totals[verdict] += 1
            if verdict != "agree":
                print(f"  {item} {verdict}\n    ours   {describe(ours.get(item))}\n    theirs {describe(theirs.get(item))}")
    print(dict(totals))
    if documents:
        print(json.dumps(run(program, "desk", documents[0], *reports), indent=2))


if __name__ == "__main__":
    main()
