"""What the README says was found is what `figures/` says."""

import re

import pandas as pd
from examples import ROOT

README = " ".join((ROOT / "README.md").read_text("utf-8").replace("\\$", "$").split())


def table(name):
    return pd.read_csv(ROOT / f"figures/{name}.csv")


def part(heading):
    return re.search(f"## {heading}(.*?)## ", README)[1]


def verdicts(claim, whose="outside"):
    return table("verdicts").query("claim == @claim and whose == @whose").set_index("model")


def test_the_findings_are_the_computed_ones_and_hold_no_other_number():
    text = part("What we found")
    for n, row in enumerate(table("headlines").itertuples(), 1):
        said = f"{n}. **{row.finding}** {row.evidence} *Limit:* {row.limit}"
        assert said in text and f"(figures/{row.exhibit}." in text
        text = text.replace(said, "")
    assert re.findall(r"\d+", re.sub(r"\(figures/.*?\)", "", text)) == ["95"]


def test_what_the_findings_say_in_words_is_so():
    for claim in "more generous than people", "less varied than people":
        assert verdicts(claim)["verdict"]["GPT-4 (0314)"] == "holds"
    assert set(verdicts("cooperates more with a copy")["verdict"]) == {"holds"}
    assert verdicts("personas flip the effect")["verdict"].item() == "holds"
    assert set(verdicts("self-limited depth")["verdict"][["GPT-5", "o3"]]) == {"fails"}
    effects = table("stag_tests").query("model == 'GPT-4o-mini (original)'").set_index("condition")
    assert (effects["high"][["woman", "introvert"]] < 0).all()
    rates = table("stag_fig2_persona_effects").query("model == 'GPT-4o-mini (original)'")
    assert rates.query("condition == 'extrovert' and role == 'self'")["estimate"].item() > 0.99
    personas = effects["estimate"].drop(["base", "concealed", "50/50 script", "7/8 script"])
    assert (personas.idxmin(), personas.idxmax()) == ("woman", "competitive")
    gaps = table("agents_others_distances").query("reference == 'equilibrium'")
    assert (gaps["p_mixer"] < 0.001).all() and set(gaps["kind"]) == {"model", "people"}
    assert gaps.query("kind == 'model'")["model"].nunique() == 6
    (other,) = verdicts("failure to mix").query("verdict != 'holds'").index
    assert verdicts("play in the support")["verdict"][other] == "fails"
    assert verdicts("failure to mix")["estimate"].idxmin() == other


def test_the_counts_of_what_replicated_are_the_tables():
    rows = table("replication")
    first, second = (own["result"].value_counts() for _, own in rows.groupby("study"))
    lock_in = verdicts("lock-in").query("source == 'FAIRGAME'")["verdict"]
    text = part("What replicated")
    for phrase in [
        f"studies' {len(rows)} tables and figures",
        f"Of its {first.sum()} tables and figures, {first['replicates in part']} replicate in part",
        f"{first['not tested']} need new replies",
        f"{first['no result to test']} are only descriptive",
        f"Of its {second.sum() - second['no result to test']} figures of results, "
        f"{second['reproduced']} are reproduced",
        f"for {lock_in.index[lock_in == 'holds'].item()}",
        f"There, {(lock_in == 'not testable').sum()} other models",
    ]:
        assert phrase in text
        text = text.replace(phrase, "")
    assert not re.findall(r"\d", re.sub("11–20|GPT-4o|GPT-3.5|first 15 rounds", "", text))
    assert "not inverted" in rows.query("result == 'reproduced in part'")["found"].item()


def test_mimicry_is_as_the_readme_says():
    claim, llamas = "mimicry of its own play", ["Llama 2 70B", "Llama 3 70B"]
    expected = dict.fromkeys(["GPT-4o-mini", *llamas], "holds") | {"GPT-3.5 Turbo": "fails"}
    assert verdicts(claim)["verdict"].to_dict() == expected
    early = table("frontier_lead_readings").query("reading == 'first 15 rounds'")
    assert early.set_index("model")["estimate"][llamas].max() < 0.1
    assert verdicts(claim, "control")["verdict"]["SmolLM2-1.7B"] == "holds"


def test_every_file_that_it_links_is_there():
    links = re.findall(r"\]\(([^)#]+)", README)
    assert links and [link for link in links if not (ROOT / link).exists()] == []
