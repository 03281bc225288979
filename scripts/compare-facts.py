#!/usr/bin/env python3
"""Compares every tagged number of each filing in a folder with Arelle's reading of it.

python3 -m venv /tmp/arelle && /tmp/arelle/bin/pip install arelle-release
cargo build --workspace --examples
/tmp/arelle/bin/python scripts/compare-facts.py FOLDER target/debug/examples/tagged

Each number is compared twice: as it was read, and as `fact` gives it for its concept, dates and members, which must be
the most exact of its duplicates. Arelle alone does not read numbers in words, so those are counted apart.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

from arelle.Cntlr import Cntlr
from arelle.ModelInstanceObject import ModelInlineFact

Key = tuple[str, str, tuple[str, ...], str]


def key_of(fact: ModelInlineFact) -> Key:
    context = fact.context
    end = str((context.endDatetime - timedelta(days=1)).date())
    dates = end if context.isInstantPeriod else f"{context.startDatetime.date()}..{end}"
    members = context.iter("{*}explicitMember", "{*}typedMember")
    names = sorted(f"{member.get('dimension')}={''.join(member.itertext()).strip()}" for member in members)
    unit = "/".join("*".join(measure.localName for measure in side) for side in fact.unit.measures if side)
    return str(fact.qname), dates, tuple(names), unit


def with_namespaces(text: str) -> str:
    """A filing that was reformatted can lack prefixes, without which Arelle reads no number."""
    used = set(re.findall(r'(?:name="|format="|dimension="|measure>)([\w-]+):', text))
    known = {"ixt": "http://www.xbrl.org/inlineXBRL/transformation/2020-02-12"}
    missing = [f'xmlns:{name}="{known.get(name, "urn:" + name)}"' for name in used if f"xmlns:{name}=" not in text]
    return text.replace("<html", " ".join(["<html", *missing]), 1)


def compare(arelle: Cntlr, path: Path, program: str) -> Counter[str]:
    ours = defaultdict(list)
    for line in subprocess.run([program, path], check=True, capture_output=True, text=True).stdout.splitlines():
        row = json.loads(line)
        ours[row["concept"], row["dates"], tuple(sorted(row["members"])), row["unit"]].append(row)

    with tempfile.NamedTemporaryFile("w", suffix=".htm") as copy:
        print(with_namespaces(path.read_text()), file=copy, flush=True)
        model = arelle.modelManager.load(copy.name)
    if model.modelDocument is None:
        return Counter({"not loaded by Arelle": sum(map(len, ours.values()))})
    theirs = defaultdict(list)
    for fact in model.modelDocument.xmlRootElement.iter("{*}nonFraction"):
        if not fact.isNil:
            theirs[key_of(fact)].append(fact)

    counts = Counter(wrong=sum(len(ours[key]) for key in ours.keys() - theirs.keys()))
    for key, facts in theirs.items():
        if any("numwordsen" in fact.get("format", "") for fact in facts):
            counts["in words"] += len(facts)
            print(f"  in words: {facts[0].text} = {[row['read'] for row in ours[key]]}", file=sys.stderr)
            continue
        values = [Decimal(fact.value) for fact in facts]
        places = [float(fact.get("decimals", "INF")) for fact in facts]
        exact = {value for value, decimals in zip(values, places, strict=True) if decimals == max(places)}
        read = Counter(Decimal(row["read"]) for row in ours[key])
        answers = {Decimal(row["answer"]) for row in ours[key] if row["answer"] is not None}
        if read - Counter(values) or (answers and answers != exact):
            verdict = "wrong"
        else:
            verdict = "agreed" if answers and read == Counter(values) else "refused"
        counts[verdict] += len(facts)
        if verdict != "agreed":
            print(f"  {verdict}: {key}: Arelle {sorted(set(values))}, ours {ours[key][:1]}", file=sys.stderr)
    model.close()
    return counts


def main(folder: str, program: str) -> int:
    arelle = Cntlr(logFileName="logToBuffer", disable_persistent_config=True)
    arelle.webCache.workOffline = True
    total: Counter[str] = Counter()
    for path in sorted(Path(folder).rglob("*.htm*")):
        if b":nonFraction" in path.read_bytes():
            counts = compare(arelle, path, program)
            print(f"{path.name}: {dict(counts)}")
            total.update(counts)
    print(f"All: {dict(total)}")
    return 1 if total["wrong"] or not total["agreed"] else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
