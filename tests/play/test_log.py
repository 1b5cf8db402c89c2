import errno
import gzip
import json
import os
import random
import shutil
import tempfile
import warnings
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


@pytest.fixture
def merged(server, log, tmp_path):
    """My two matches of Hare, and a file that answers those and two more with Stag, begun earlier."""
    for folder, trials, move in (tmp_path / "theirs", 4, "Stag"), (log, 2, "Hare"):
        server.answer = lambda seen, move=move: json.dumps({"choice": move})
        lg.run(hunt_design(trials), [server.model()], folder, collect=True)
    server.seen.clear()
    return Path(shutil.copy(next(tmp_path.glob("theirs/*.jsonl")), log / "theirs.jsonl"))


def moves_by_trial(table):
    return table.groupby("trial")["choice"].agg(lambda own: "".join(set(own))).tolist()


def test_other_replies_to_the_same_draws_are_refused_until_one_file_is_spare(
    merged, collect, server
):
    with pytest.raises(lg.LogError, match="theirs.jsonl and .* different replies.*named spare"):
        collect(hunt_design(5))
    (spare := merged.parent / "spare").mkdir()
    merged.rename(spare / merged.name)
    assert moves_by_trial(collect(hunt_design(4))) == ["Hare", "Hare", "Stag", "Stag"]
    assert not server.seen


def test_logs_that_earlier_releases_merged_open_as_they_did_and_say_so(merged, log, server):
    for file in log.glob("*.jsonl"):
        lines = map(json.loads, file.read_text().splitlines())
        old = [{name: value for name, value in r.items() if name != "wire"} for r in lines]
        file.write_text("".join(json.dumps(record) + "\n" for record in old))
    with pytest.warns(UserWarning, match="different replies.*the first of the two counts"):
        table = lg.run(hunt_design(4), [server.model()], log)
    assert moves_by_trial(table) == ["Stag"] * 4
    assert table["replies_conflict"].equals(table["trial"] <= 2)


@pytest.mark.filterwarnings("error:.*different replies")
def test_the_same_replies_in_two_files_are_no_conflict(file, log, server, tmp_path):
    shutil.copy(file, log / "copy.jsonl")
    lg.run(request_design(4), [server.model()], tmp_path / "apart", collect=True)
    shutil.copytree(tmp_path / "apart", log / "apart")
    assert list(lg.run(request_design(4), [server.model()], log)["choice"]) == [17] * 4


SPELT = [
    ({"top_p": 1}, {"top_p": 1.0}),
    ({"top_p": 1.0, "presence_penalty": 0}, {"top_p": 1, "presence_penalty": 0.0}),
    ({"extra_body": {"min_p": 0.0, "a": True}}, {"extra_body": {"min_p": 0, "a": True}}),
]


@pytest.mark.parametrize("before, after", SPELT)
def test_a_whole_number_written_another_way_buys_nothing(server, collect, log, before, after):
    table = collect(request_design(), server.model(params=before))
    assert collect(request_design(), server.model(params=after)).equals(table)
    collect(request_design(4), server.model(params=after))
    assert len(collect(request_design(4), server.model(params=before))) == len(server.seen) == 4
    assert lg.plan(request_design(), [server.model(params={"top_p": 0.9})], log)["calls"][0] == 3


def test_nor_does_it_while_a_batch_is_pending(server, collect):
    server.held = True
    for top_p in 1, 1.0:
        with pytest.raises(lg.MissingRepliesError, match="3 requests are pending"):
            collect(request_design(), server.model(params={"top_p": top_p}), batch=True, wait=False)
    server.held = False
    table = collect(request_design(), server.model(params={"top_p": 1.0}), batch=True)
    assert len(table) == len(server.billed) == 3


@pytest.mark.filterwarnings("ignore:.*(torn|is empty)")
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
        log = Log(folder).load()
        found = [reply.text for n in range(len(texts)) if (reply := log.get(str(n)))]
    assert found == json.loads(json.dumps(texts[: whole[: end + 1].count(b"\n")]))


def test_a_linked_folder_is_read_and_a_broken_link_is_an_error(file, log, server, tmp_path):
    (tmp_path / "disk").mkdir()
    file.rename(tmp_path / "disk" / file.name)
    (log / "local").symlink_to(tmp_path / "disk")
    (tmp_path / "disk/loop").symlink_to(log)
    assert len(lg.run(request_design(), [server.model()], log)) == 3
    (tmp_path / "disk").rename(tmp_path / "unplugged")
    with pytest.raises(lg.LogError, match="local is a link"):
        lg.run(request_design(), [server.model()], log, collect=True)


@pytest.mark.parametrize("name", ["a.jsonl (1).gz", "a.jsonl copy.gz", "a (1).JSONL.GZ"])
def test_a_copy_is_read_under_the_name_that_it_was_given(file, log, server, name):
    (log / name).write_bytes(gzip.compress(file.read_bytes()))
    file.unlink()
    assert len(lg.run(request_design(), [server.model()], log)) == 3


@pytest.mark.parametrize("name, content", [("a.jsonl", b""), ("a.jsonl.zip", b"PK")])
def test_a_file_that_is_not_read_gets_a_warning_before_any_call(
    collect, server, log, name, content
):
    log.mkdir()
    (log / name).write_bytes(content)
    with warnings.catch_warnings(action="error"), pytest.raises(UserWarning, match=name):
        collect(request_design())
    assert not server.seen


def test_a_log_that_stopped_early_does_not_hide_one_that_finished(server, tmp_path):
    chance = random.Random(0)
    server.answer = lambda seen: json.dumps({"choice": chance.choice(["Stag", "Hare"])})
    lg.run(hunt_design(20), [server.model()], tmp_path / "early", collect=True)
    finished = lg.run(hunt_design(20), [server.model()], tmp_path / "late", collect=True)
    firsts = [
        json.dumps(r) + "\n" for r in records(tmp_path / "early") if r["address"]["round"] == 1
    ]
    (tmp_path / "stopped.jsonl").write_text("".join(firsts))
    shutil.rmtree(tmp_path / "early")
    (tmp_path / "late").rename(tmp_path / "spare")
    assert lg.run(hunt_design(20), [server.model()], tmp_path).equals(finished)


def test_one_early_reply_of_another_served_model_does_not_unseat_the_rest(
    file, log, collect, server
):
    stray = records(log)[0] | {"served": "other", "time": "2001-01-01", "text": "11"}
    (log / "stray.jsonl").write_text(json.dumps(stray) + "\n")
    with pytest.warns(UserWarning, match="1 replies of openai/mock came from another"):
        assert list(collect(request_design())["choice"]) == [17] * 3
    assert len(server.seen) == 3
