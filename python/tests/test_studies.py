import json
import os
import subprocess
from pathlib import Path

import nbclient
import nbformat
import pytest

import pdes_sim

PLAN = {
    "sensitivity": False,
    "application": [{"name": "halo", "workload": "halo3d", "ranks": 16, "weight": 1}],
    "platform": [{"name": "summit", "file": "summit", "vary": {"network.injection.bandwidth": ["5 GB/s", "10 GB/s"]}}],
}


def test_a_study_gives_the_commands_figures_as_frames():
    found = pdes_sim.study(PLAN)
    slow, fast = found.frame()["time.mean_s"]
    assert found.passed and slow > fast and len(found.frame("scores")) == 2
    assert os.listdir() == ["study-results"] and "srcdoc=" in found._repr_html_()

    Path("plan.toml").write_text(pdes_sim._native.toml_of(json.dumps({"title": "study", **PLAN})))
    theirs = subprocess.check_output([os.environ["PDES_SIM"], "study", "plan.toml", "--json", "--output=theirs"])
    assert pdes_sim.study("plan.toml", threads=1).figures == found.figures == json.loads(theirs)


def test_a_criterion_that_is_not_met_raises_nothing_and_bad_input_does():
    assert not pdes_sim.study(PLAN | {"criterion": [{"name": "at once", "time_at_most": "1 ns"}]}).passed
    with pytest.raises(pdes_sim.InputError, match="no platform `sumit`"):
        pdes_sim.study(PLAN | {"baseline": "sumit"})


def test_the_example_notebook_sweeps_and_plots(examples):
    notebook = nbformat.read(examples / "sweep.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, timeout=600, resources={"metadata": {"path": "."}}).execute()
    shown = [kind for cell in notebook.cells for output in cell.get("outputs", []) for kind in output.get("data", {})]
    assert shown.count("image/png") == 2 and shown.count("text/html") >= 2
