"""A folder of made-up verdicts, and its report."""

from llmgames.exhibits import verdicts
from llmgames.exhibits.report import write_report


def verdict(model, estimate, low=None, high=None, **others):
    row = {"claim": "shares", "model": model, "source": "recorded here", "whose": "own"}
    row |= {"marks": "", "note": "", "wordings": 1}
    row |= {"verdict": "holds", "estimate": estimate, "low": low, "high": high, "confidence": 0.95}
    return row | {"test": "Most share.", "unit": "share", "above": 0.5, "small": 0.05} | others


def report(folder, *rows):
    verdicts.store(folder, {"mine": list(rows)})
    write_report(folder)
    return (folder / "report.html").read_text("utf-8")
