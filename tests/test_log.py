import errno
import gzip
import json
import os
import shutil
import tempfile
from hashlib import sha256
from pathlib import Path

import llmgames as lg
import pytest
from examples import hunt_design, records, request_design
from hypothesis import given
from hypothesis import strategies as st
from llmgames.play.log import Log
from llmgames.play.match import matches_of

FORMAT_1 = Path(__file__).with_name("format_1")


def test_a_key_is_the_hash_of_the_address_the_model_and_all_that_is_sent():
    design = request_design(prompt=lg.Prompt("Hi {b}{a}"), factors={"b": [2.0], "a": [None]})
    ((_, request),) = matches_of(design, lg.Model("openai/mock"))[0].advance(Log("nowhere"))
    address = (
        b'{"design":"requests","factors":{"b":2},"opponent":"self","round":1,"seat":1,"trial":1}'
    )
    digest = sha256(address).hexdigest()
    keyed = (
        f'["{digest}","openai/mock",null,{{"messages":[{{"content":"Hi 2.0","role":"user"}}],'
        '"prefill":null,"schema":null,'
        f'"settings":{{"max_tokens":4096,"seed":{int(digest[:8], 16) // 2},"temperature":1.0}}}}]'
    )
    assert request.key == sha256(keyed.encode()).hexdigest()


@pytest.mark.parametrize("answer", ["tags", "json", "probabilities"])
def test_a_log_of_format_1_still_replays(answer):
    """The folder holds a mock's replies. It pins keys, instructions, schemas, seeds and draws."""
    decisions = lg.run(hunt_design(answer=answer), [lg.Model("openai/mock")], FORMAT_1)
    expected = json.loads((FORMAT_1 / "choices.json").read_text())
    assert list(decisions["choice"]) == expected[answer]


def test_a_record_holds_what_was_sent_and_what_came_back(server, collect, log):
    collect(request_design(1), server.model(price=(1, 2)), budget=1)
    (record,) = records(log)
    assert record["sent"]["messages"] == server.seen[0].body["messages"]
    assert (record["format"], record["model"], record["served"]) == (1, "openai/mock", "mock")
    assert (record["text"], record["finish"], record["cost"]) == (
        "<response>17</response>",
        "stop",
        30e-6,
    )
    assert server.url not in json.dumps(record)


@pytest.fixture
def file(collect, log):
    collect(request_design())
    return next(log.glob("*.jsonl"))


def test_a_gzipped_log_reads_the_same(file, log, server):
    Path(f"{file}.gz").write_bytes(gzip.compress(file.read_bytes()))
    file.unlink()
    assert len(lg.run(request_design(), [server.model()], log)) == 3


def test_a_torn_last_line_is_passed_over_and_only_it_is_bought_again(file, collect, server):
    file.write_bytes(file.read_bytes()[:-40])
    with pytest.warns(UserWarning, match="line 3, torn"):
        collect(request_design())
    assert len(server.seen) == 4


@pytest.mark.parametrize(
    "damage, sentence",
    [
        (lambda line: line[:50], "line 2 is damaged"),
        (lambda line: "[]", "line 2 is damaged"),
        (lambda line: line.replace('"text"', '"txt"'), "line 2 is damaged"),
        (lambda line: line.replace('"format":1', '"format":2'), "line 2 has format 2.*Upgrade"),
    ],
)
def test_damage_elsewhere_names_the_file_and_line(file, collect, server, damage, sentence):
    lines = file.read_text().splitlines()
    file.write_text("\n".join([lines[0], damage(lines[1]), lines[2], ""]))
    with pytest.raises(lg.LogError, match=f"{file.name}, {sentence}"):
        collect(request_design())
    assert len(server.seen) == 3


def test_a_second_collector_is_refused(collect, log, server):
    with Log(log).collecting(), pytest.raises(lg.LogError, match="Another collector"):
        collect(request_design())
    assert len(collect(request_design())) == len(server.seen) == 3


@pytest.mark.filterwarnings("ignore:.*torn")
def test_a_full_disk_loses_nothing_that_was_logged(server, collect, log, monkeypatch):
    write, written = os.write, []

    def filling(file, data):
        if data.startswith(b'{"format"') or len(written) > 5:
            written.append(data)
            if len(written) > 6:
                raise OSError(errno.ENOSPC, "No space left on device")
        return write(file, data[:30] if len(written) == 6 else data)

    with (
        monkeypatch.context() as patch,
        pytest.raises(lg.LogError, match="No space left.*Logged 5"),
    ):
        patch.setattr(os, "write", filling)
        collect(request_design(40), server.model(concurrency=4))
    assert len(collect(request_design(40))) == 40
    assert len(server.seen) <= 40 + 4


def test_logs_collected_apart_merge_and_the_file_begun_first_wins(server, tmp_path):
    model = server.model("hosted_vllm/org/mock", price=(0, 0))
    for folder, trials, move in ("early", 2, "Stag"), ("late", 4, "Hare"):
        server.answer = lambda seen, move=move: json.dumps({"choice": move})
        lg.run(hunt_design(trials), [model], tmp_path / folder, collect=True)
    shutil.copy(next((tmp_path / "early").glob("*.jsonl")), tmp_path / "late" / "zzz.jsonl")
    merged = lg.run(hunt_design(4), [model], tmp_path / "late")
    assert merged.groupby("trial")["choice"].agg(set).tolist() == [{"Stag"}] * 2 + [{"Hare"}] * 2


@pytest.mark.filterwarnings("ignore:.*torn")
@given(st.lists(st.text(st.characters(codec=None)), min_size=1, max_size=4), st.floats(0, 1))
def test_a_log_cut_anywhere_gives_back_every_whole_record(texts, share):
    sample = records(FORMAT_1)[0]
    with tempfile.TemporaryDirectory() as folder:
        with Log(folder).collecting() as log:
            for n, text in enumerate(texts):
                log.append(sample | {"key": str(n), "text": text})
        file = next(Path(folder).glob("*.jsonl"))
        whole = file.read_bytes()
        end = round(share * len(whole))
        file.write_bytes(whole[:end])
        found = [reply.text for reply in Log(folder).load().replies.values()]
    assert found == json.loads(json.dumps(texts[: whole[: end + 1].count(b"\n")]))
