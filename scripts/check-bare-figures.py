#!/usr/bin/env python3
"""Measures the finder of bare figures on the prose of the 10-Ks in a folder, and lists what it missed or added.

cargo build --release --workspace --examples
scripts/check-bare-figures.py FOLDER target/release/examples/bare

Prose is the text outside tables, cut into sentences. Its figures are labelled in two ways that need no reader:
  tagged  The filer's own inline XBRL says that a number is money, or a percentage.
  marked  A currency sign stands before digits, or %, "percent" or "basis points" after a number.
A sentence with neither counts as having no figure, so the share of those that are refused is an upper bound.
"""

import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from html.parser import HTMLParser
from pathlib import Path

TAG = "\ue000"
NUMBER = r"(?:\d|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|\w+teen|\w+ty|hundred))"
MARKED = re.compile(rf"(?:\$|€|£|¥)\s?\(?(?=\d)|{NUMBER}(?=\)?[\s-]?(?:%|percent\b|percentage.point|basis.point))".encode())
MONEY = re.compile(r"usd|eur|gbp|jpy|cny|chf|cad|aud|inr|brl|mxn", re.IGNORECASE)


class Prose(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.text: list[str] = []
        self.hidden = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.hidden += tag in ("table", "ix:header", "style", "title")
        fields = dict(attrs)
        is_figure = MONEY.search(fields.get("unitref") or "") or fields.get("scale") == "-2"
        # "No" and "none" are tagged as amounts too.
        is_word = "zero" in (fields.get("format") or "")
        if tag in ("p", "div", "br"):
            self.text.append("\n")
        elif tag == "ix:nonfraction" and is_figure and not is_word and not self.hidden:
            self.text.append(TAG)

    def handle_endtag(self, tag: str) -> None:
        self.hidden -= tag in ("table", "ix:header", "style", "title") and self.hidden > 0

    def handle_data(self, data: str) -> None:
        if not self.hidden:
            self.text.append(re.sub(r"\s+", " ", data))


def sentences(html: str) -> Iterator[str]:
    prose = Prose()
    prose.feed(html)
    for paragraph in re.sub(f"{TAG}+", TAG, "".join(prose.text)).splitlines():
        yield from (it for it in re.split(r"(?<=[a-z)”]\.) +(?=[A-Z])", paragraph.strip()) if it.count(" ") >= 4)


def main() -> None:
    folder, program = sys.argv[1:]
    pages = (path.read_text(errors="replace") for path in sorted(Path(folder).rglob("*.htm*")))
    reports = [html for html in pages if re.search(r"ANNUAL\s+REPORT\s+PURSUANT", html, re.IGNORECASE)]
    lines = [sentence for html in reports for sentence in sentences(html)]
    given = "".join(line.replace(TAG, "") + "\n" for line in lines)
    answers = subprocess.run([program], input=given, capture_output=True, check=True, text=True).stdout.splitlines()
    totals = Counter(reports=len(reports), sentences=len(lines))
    for line, answer in zip(lines, answers, strict=True):
        text, parts = line.replace(TAG, "").encode(), line.split(TAG)
        found = [range(*map(int, place.split("-"))) for place in answer.split()]
        tagged = [len("".join(parts[:count]).encode()) for count in range(1, len(parts))]
        marked = [match.end() - 1 for match in MARKED.finditer(text)]
        for kind, places in (("tagged", tagged), ("marked", marked)):
            for at in places:
                totals[kind] += 1
                if not any(at in place for place in found):
                    totals[f"{kind} and missed"] += 1
                    print(f"missed, {kind}: {text[max(0, at - 50) : at + 50].decode(errors='ignore')}")
        totals["with no figure"] += not tagged and not marked
        if found and not tagged and not marked:
            totals["with no figure, and refused"] += 1
            print(f"refused: {text[max(0, found[0].start - 50) : found[0].stop + 30].decode(errors='ignore')}")
    print(dict(totals))


if __name__ == "__main__":
    main()
