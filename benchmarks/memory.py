"""What a large log costs in memory: to a design that does not use it, and to one that does."""

import json
import resource
import tempfile
from pathlib import Path

import llmgames as lg
from llmgames import home
from llmgames.play import keys

from .measuring import in_own_process, llmgames, mock_provider, peak, requests

TRIALS = 300  # in each of the 15 cells of notebook 02
REASONING = 30_000  # characters a reply


def two_calls(url: str, log: Path, collect: bool = False) -> float:
    lg.run(requests(2), [lg.Model("openai/0", api_base=url)], log, collect)
    return peak()


def add_other_replies(example: Path, folder: Path, size: float) -> int:
    """Copies of a real record's shape, as replies to another design."""
    record = json.loads(example.read_text().splitlines()[0])
    with (folder / "other.jsonl").open("w") as file:
        written = trial = 0
        while written < size:
            trial += 1
            record["address"] |= {"design": "other", "trial": trial}
            written += file.write(json.dumps(record | {"key": keys.digest(str(trial))}) + "\n")
    return trial


def beside_other_replies(url: str, log: Path) -> None:
    in_own_process(two_calls, url, log, True)
    alone = in_own_process(two_calls, url, log)
    count = add_other_replies(next(log.glob("*.jsonl")), log, 1e9)
    more = in_own_process(two_calls, url, log) - alone
    print(f"Two calls beside 1 GB of {count:,} replies: {more:.0f} MB more (target: under 60)")


def paper(folder: Path, model: str) -> float:
    llmgames("paper", "02", "--only", model, "-p", f"trials={TRIALS}", folder=folder)
    return peak(resource.RUSAGE_CHILDREN)


def with_long_reasoning(url: str, folder: Path) -> None:
    home.create(folder)
    names = {"short": "0", "long": f"0-{REASONING}"}
    entries = (f'[{name}]\nid = "openai/{id}"\napi_base = "{url}"\n' for name, id in names.items())
    (folder / home.ROSTER).write_text("".join(entries))
    peaks, sizes = [], []
    for name in names:
        llmgames("collect", "02", "--only", name, "-p", f"trials={TRIALS}", folder=folder)
        sizes.append(max(folder.glob("data/replies/local/*.jsonl")).stat().st_size / 1e6)
        peaks.append(in_own_process(paper, folder, name))
    more, used = peaks[1] - peaks[0], sizes[1] - sizes[0]
    print(
        f"Paper with {used:.0f} MB of reasoning: {more:.0f} MB more, {more / used:.2f} × (target: at most 1.5)"
    )


def main() -> None:
    with mock_provider() as url, tempfile.TemporaryDirectory() as folder:
        beside_other_replies(url, Path(folder, "log"))
        with_long_reasoning(url, Path(folder, "study"))


if __name__ == "__main__":
    main()
