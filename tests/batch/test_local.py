from pathlib import Path

import pytest
from command import run, wait_until

from activeshape.batch import local


@pytest.mark.parametrize("dies", [False, True])
def test_threads_and_processes_give_the_output_of_one_core(many, fish_model, monkeypatch, dies):
    expected = run("locate", "many", "-m", fish_model, "--cores", 1)
    spread_out, ask, answered = local._Cores._spread_out, local._Process.ask, []

    def spread_out_and_wait(self, example):
        spread_out(self, example)
        wait_until(lambda: answered)

    def asking(self, question):
        if dies and len(answered) == 2:
            self._process.kill()
            self._process.wait()
        answered.append(answer := ask(self, question))
        return answer

    monkeypatch.setattr(local._Cores, "_spread_out", spread_out_and_wait)
    monkeypatch.setattr(local._Process, "ask", asking)
    outcome = run("locate", "many", "-m", fish_model, "--cores", 2, "--crop", "crops", "--crop-size", 16)
    assert (outcome.status, outcome.out) == (expected.status, expected.out)
    assert len(list(Path("crops").iterdir())) == 299
    assert answered[1]
    assert (None in answered) == dies
