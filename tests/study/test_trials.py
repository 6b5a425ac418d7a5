"""Designs, their table, and going on after a crash."""

import csv
import itertools
import random
import threading
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from relay_process import relay_process
from requirements import need_module

import xrapp
from xrapp.study.trials.design import make_design
from xrapp.study.trials.results import Results

FACTORS = {"delay": [0.0, 0.3], "side": ["left", "=right"]}


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Crash(Exception):
    pass


def plan(given=FACTORS, participant="1", repeats=1, blocks=None, order="shuffled", seed=0):
    return make_design(given, repeats, blocks, order, seed).plan(participant)


def rows(path="p.csv"):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def study(crash_at=None, inputs=(), record=None, **options):
    """Return the trials that it began. Each has two ticks before its result and two after."""
    options, began, ticks = (
        {"repeats": 2, "participant": 7, "output": "p.csv"} | options,
        [],
        itertools.count(),
    )
    with xrapp.run(*inputs, headless=True, record=record) as run:
        for trial in run.trials(FACTORS, **options):
            began.append(trial.number)
            for step in range(4):
                if next(ticks) == crash_at:
                    raise Crash
                run.wait(0.01)
                if step == 1:
                    trial.result(twice=2 * trial["Delay"], note=None)
    return began


def test_a_shuffle_is_balanced_in_each_block_and_depends_on_participant_and_seed():
    trials = plan(repeats=3, blocks=2)
    assert [each["block"] for each in trials] == [1] * 12 + [2] * 12
    assert set(Counter(tuple(each.values()) for each in trials).values()) == {3}
    assert trials == plan(repeats=3, blocks=2) != plan(repeats=3, blocks=2, seed=1)
    assert trials != plan(participant="2", repeats=3, blocks=2)


@pytest.mark.parametrize("count", [2, 3, 4, 5, 6])
@pytest.mark.parametrize("options", [{"order": "counterbalanced"}, {"blocks": "a"}])
def test_counterbalancing_evens_out_places_and_predecessors(count, options):
    people = range(1, count * (1 + count % 2) + 1)
    orders = [[each["a"] for each in plan({"a": range(count)}, f"P{n:02}", **options)] for n in people]
    places = Counter(pair for order in orders for pair in enumerate(order))
    follows = Counter(pair for order in orders for pair in itertools.pairwise(order))
    assert (len(places), len(follows)) == (count**2, count**2 - count)
    assert len(set(places.values())) == len(set(follows.values())) == 1


@pytest.mark.parametrize(
    "text",
    [
        "delay,code,on\n0.5,007,true\n1,Šárka,false\n",
        "sep=;\r\ndelay;code;on\r\n0,5;007;TRUE\r\n;;\r\n1;Šárka;FALSE",
        "Study 1, pilot\n\n\tdelay\tcode\ton\t\n\t0.5\t007\ttrue\t\n\t1\t Šárka\tfalse\n",
        'My conditions,,\ndelay,code,on\n"0,5",007,true\n1,Šárka,false\n',
    ],
)
def test_a_file_of_conditions_reads_the_same_however_it_was_saved(text):
    Path("c.csv").write_text(text, encoding="utf-8-sig", newline="")
    wanted = [{"delay": 0.5, "code": "007", "on": True}, {"delay": 1, "code": "Šárka", "on": False}]
    assert plan("c.csv", order="fixed") == wanted


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ('a,b\n"1,200",0.5\n"-1,200.5",x\n', [1200, -1200.5]),
        ("a;b\n1.200;0,5\n1.200,5;x\n", [1200, 1200.5]),
        ("a;b\n1,200;x\n2;y\n", [1.2, 2]),
        ("a,b\n1.200,x\n2,y\n", [1.2, 2]),
        ("a,b\n1 200,x\n1\u202f200.5,y\n1'200,z\n", [1200, 1200.5, 1200]),
        ("a,b\n\uff11\uff0e\uff15,x\n\u22122,y\n10²,z\n", [1.5, -2, "10²"]),
        ('a,b\n"1,2",x\n"1,2,3",y\n', ["1,2", "1,2,3"]),
        ("```csv\na,b\n1,x\n```\n", [1]),
        ("a,b\nnone,0\npartial,40\ntotal,100\n", ["none", "partial", "total"]),
        ("a,b\n####,x\n#FF0000,y\ne5,z\n", ["####", "#FF0000", "e5"]),
    ],
)
def test_the_cells_of_a_file_of_conditions_mean_what_was_typed(text, wanted):
    Path("c.csv").write_text(text, encoding="utf-8")
    assert [each["a"] for each in plan("c.csv", order="fixed")] == wanted


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('a,b\n"1,200",x\n', "may be 1.2 or 1200"),
        ('delay,pair\n1.250,"1,2"\n', "may be 1.25 or 1250"),
        ("a;b\n1.200;x\n", "may be 1.2 or 1200"),
        ("a,b\n#DIV/0!,x\n", "formula's error"),
        ("delay,side\nms,\n100,left\n200,right\n", "units such as 'ms'"),
        ("side,delay\nleft,100\nright,200\nTotal,300\n", "called 'Total'"),
        ("Timing,,Hand\ndelay,gap,side\n1,2,left\n", "in a single row"),
    ],
)
def test_a_doubtful_file_of_conditions_is_refused(text, words):
    Path("c.csv").write_text(text)
    with pytest.raises(xrapp.XrappError, match=words):
        plan("c.csv")


def test_an_answer_with_a_comma_stays_as_it_was_when_the_table_is_rewritten():
    Results(Path("p.csv"), "7", []).put(1, {"chosen": "1,5"})
    Results(Path("p.csv"), "7", []).put(2, {"other": 2})
    assert rows()[0]["chosen"] == "1,5"


def test_one_column_may_have_decimal_commas():
    Path("c.csv").write_text("delay\n0,5\n1\n")
    assert plan("c.csv", order="fixed") == [{"delay": 0.5}, {"delay": 1}]


@pytest.mark.parametrize(
    ("given", "options", "words"),
    [
        ({"side": "left"}, {}, "needs a list"),
        ({"side": []}, {}, "needs a list"),
        ({"Trial": [1]}, {}, "is taken"),
        (FACTORS, {"blocks": "sid"}, "Did you mean 'side'"),
        (FACTORS, {"repeats": 0}, "whole number"),
        (FACTORS, {"order": "counterbalanced", "participant": "ann"}, "holds none"),
        ({name: range(100) for name in "abcdef"}, {}, "limit"),
        ([{"a": 1}, {"b": 1}], {}, "Every condition"),
        ("absent.csv", {}, "absent.csv"),
    ],
)
def test_a_wrong_design_is_refused(given, options, words):
    with pytest.raises(xrapp.XrappError, match=words):
        plan(given, **options)


def test_a_study_stopped_at_20_moments_has_every_trial_once():
    for crash_at in random.Random(1).choices(range(9), k=20):
        with pytest.raises(Crash):
            study(crash_at, repeats=12)
    study(repeats=12)
    table = rows()
    assert list(table[0]) == ["participant", "trial", "delay", "side", "twice", "note"]
    assert [int(row["trial"]) for row in table] == list(range(1, 49))
    cells = Counter((row["delay"], row["side"], row["twice"]) for row in table)
    assert set(cells.values()) == {12} and ("0.3", "'=right", "0.6") in cells


def test_no_participant_is_overwritten_and_another_design_is_refused():
    study()
    before = Path("p.csv").read_bytes()
    with pytest.warns(xrapp.XrappWarning, match="has finished all 8"):
        assert study() == []
    with pytest.raises(xrapp.XrappError, match="holds other trials of participant 7"):
        study(seed=1)
    assert len(study(participant=8)) == 8 and Path("p.csv").read_bytes().startswith(before)


def test_a_table_that_a_spreadsheet_saved_is_gone_on_with():
    with pytest.raises(Crash):
        study(12)
    text = Path("p.csv").read_text().replace(",", ";").replace("0.0", "0").replace(".", ",")
    Path("p.csv").write_text(text.upper().rstrip(), encoding="utf-16")
    assert study() == [4, 5, 6, 7, 8]
    assert [float(row["TWICE"]) for row in rows()] == [2 * each["delay"] for each in plan(FACTORS, "7", 2)]


@pytest.mark.parametrize(
    "content", [b"name,age\nx,3\n", b"\x00\x01\x02\xff" * 50, b"participant,trial\n7,one\n"]
)
def test_a_file_that_is_no_table_of_results_is_left_alone(content):
    Path("p.csv").write_bytes(content)
    with pytest.raises(xrapp.XrappError, match=r"p\.csv"):
        study()
    assert Path("p.csv").read_bytes() == content


def test_results_survive_a_locked_table(monkeypatch):
    Results(Path("p.csv"), "7", []).put(1, {"a": 1})
    replace = Path.replace

    def locked(path, target):
        if target.name == "p.csv":
            raise PermissionError
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.warns(xrapp.XrappWarning, match="Close it"):
        patch.setattr(Path, "replace", locked)
        Results(Path("p.csv"), "7", []).put(2, {"a": 2})
    Results(Path("p.csv"), "7", []).put(3, {"b": 3})
    assert [(row["a"], row["b"]) for row in rows()] == [("1", ""), ("2", ""), ("", "3")]
    assert not Path("p.unsaved.csv").exists()


def test_tables_are_cut_by_trial_and_a_replay_runs_the_recorded_trials(xrapp_cli):
    pandas = need_module("pandas")
    with pytest.raises(Crash):
        study(20)
    assert study(record="a.mcap") == [6, 7, 8]
    data = xrapp.load("a.mcap")
    assert data["trials/number"].tolist() == [6, 7, 8] and data["trials/finished"].all()
    np.testing.assert_allclose(data["trials/end"] - data["trials/start"], 4 / 90, atol=0.012)
    xrapp_cli("convert", "a.mcap", "a.csv")
    assert pandas.read_csv("a.body.csv").groupby("trial").time_s.nunique()[[7, 8]].tolist() == [4, 4]
    assert len(pandas.read_csv("a.trials.csv")) == 3
    assert study(inputs=["a.mcap"]) == study(inputs=["a.mcap"], output="again.csv") == [6, 7, 8]
    assert len(rows()) == 8 and rows("again.csv") == rows()[5:]


def test_the_recording_of_a_crashed_run_is_kept_and_a_whole_one_is_refused():
    study(record="a.mcap")
    with pytest.raises(xrapp.XrappError, match="exists"):
        study(record="a.mcap", participant=8)
    Path("a.mcap").write_bytes(cut := Path("a.mcap").read_bytes()[:-100])
    with pytest.warns(xrapp.XrappWarning, match=r"a-2\.mcap"):
        study(record="a.mcap", participant=8)
    assert Path("a.mcap").read_bytes() == cut and len(xrapp.load("a-2.mcap")["trials/number"]) == 8


def test_a_room_runs_each_trial_together_in_one_order():
    log = []

    def member(name, participant, seconds):
        with xrapp.run(headless=True, join=relay.text, name=name) as run:
            run.wait_until(lambda state: state.others, timeout=60)
            for trial in run.trials(FACTORS, participant=participant, output=f"{name}.csv"):
                log.append((trial.number, dict(trial)))
                run.wait(seconds)

    with relay_process() as relay:
        threads = [threading.Thread(target=member, args=each) for each in (("Ann", 2, 0.01), ("Bob", 1, 0.3))]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join(120)
    assert log == [each for each in enumerate(plan(), 1) for _ in range(2)]
    assert [row["participant"] for row in rows("Ann.csv") + rows("Bob.csv")] == ["2"] * 4 + ["1"] * 4
