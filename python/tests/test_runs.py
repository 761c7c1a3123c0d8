import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy
import pytest

import pdes_sim
from pdes_sim import InputError, Platform, simulate

FLAT = {
    "host": {"speed": "1 Gflop/s"},
    "network": {"topology": "flat", "hosts": 8, "injection": {"bandwidth": "1 GB/s", "latency": "5 us"}},
}
HALO = {"workload": "halo3d", "ranks": 8, "platform": Platform(FLAT)}
ENDLESS = {"workload": "halo3d:steps=1000000", "ranks": 512, "platform": "frontier"}


def without_engine(figures):
    return {key: value for key, value in figures.items() if key != "engine"}


def test_keywords_give_what_the_commands_options_give(native, examples):
    run = simulate(workload="halo3d", ranks=numpy.int64(512), platform="frontier")
    assert without_engine(run.figures) == without_engine(
        native("--workload=halo3d", "--ranks=512", "--platform=frontier")
    )

    trace, platform = examples / "comd-16.tit", examples / "dragonfly.toml"
    run = simulate(
        trace=trace,
        platform=platform,
        ranks_per_host=2,
        set={"network.injection.latency": "3 us"},
        no_explain=True,
        hostfile=None,
        engine="optimistic",
        threads=2,
    )
    options = [f"--trace={trace}", f"--platform={platform}", "--ranks-per-host=2", "--no-explain"]
    assert without_engine(run.figures) == without_engine(native(*options, "--set=network.injection.latency=3 us"))
    assert run.digest != native(*options)["digest"]
    assert (run.engine["executor"], run.engine["threads"]) == ("optimistic", 2)


def test_mappings_give_simgrids_settings_and_the_parameters_of_loggops(native):
    ring = {"workload": "ring", "ranks": 4}
    words = ["--workload=ring", "--ranks=4"]
    assert simulate(**ring, loggops={"L": 10, "o": 20}).digest == native(*words, "--loggops=L=10,o=20")["digest"]
    run = simulate(**ring, platform="summit", model="smpi", cfg={"network/model": "CM02"})
    assert run.digest == native(*words, "--platform=summit", "--model=smpi", "--cfg=network/model:CM02")["digest"]


def test_a_platform_is_built_and_changed_in_code(native):
    flat = Platform(FLAT)
    slow = flat.set({"network.injection.bandwidth": "0.5 GB/s", "network.hosts": numpy.int32(16)})
    assert (flat.facts["hosts"], slow.facts["hosts"], flat.to_dict()) == (8, 16, FLAT)
    run = simulate(**HALO | {"platform": slow})
    assert run.simulated_time_s > simulate(**HALO).simulated_time_s
    assert run.digest == native("--workload=halo3d", "--ranks=8", f"--platform={slow.save('slow.toml')}")["digest"]
    with pytest.raises(FileExistsError):
        flat.save("slow.toml")
    assert "frontier" in pdes_sim.presets()
    assert Platform(Platform("frontier").to_dict()).facts == Platform("frontier").facts


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: simulate(**HALO, rnks=4), "unexpected argument '--rnks'"),
        (lambda: simulate(**HALO, network="wire"), "possible values: packet, flow"),
        (lambda: simulate(**HALO, help=True), "unexpected argument '--help'"),
        (lambda: simulate(platform="frontier"), "required"),
        (lambda: simulate(), "required"),
        (lambda: simulate(trace="absent.tit", platform="frontier"), "absent.tit"),
        (lambda: simulate(**HALO, set={"network.hosts": object()}), "TOML cannot hold"),
        (lambda: Platform(FLAT).set({"network.hosts": -1}), "expected a whole number"),
        (lambda: Platform("frontyer"), "the presets are"),
        (lambda: simulate(**HALO).frame("ranks"), "details=True"),
        (lambda: simulate(**HALO, details=True).frame("rank"), "no table `rank`"),
        (lambda: pdes_sim.load(__file__), "not an HDF5 file"),
    ],
)
def test_bad_input_raises_an_error_that_names_the_cause(call, words):
    with pytest.raises(InputError, match=words):
        call()


def test_a_deadlock_is_the_programs_error():
    Path("stuck.tit").write_text("0 recv 1 0 8\n1 recv 0 0 8\n")
    with pytest.raises(pdes_sim.ProgramError, match="deadlock"):
        simulate(trace="stuck.tit", platform=Platform(FLAT))


def test_tables_are_those_of_a_stored_run(native):
    run = simulate(**HALO, details=True)
    ranks = run.frame("ranks")
    assert list(ranks["rank"]) == list(range(8))
    assert (ranks["bytes"].sum(), ranks.attrs["units"]["compute"]) == (run.bytes, "ps")
    assert run.arrays("matrix")["bytes"].shape == (8, 8)
    assert run.frame("links")["from"][0] + " > " in run.explanation["busiest_links"][0]["name"]

    native("--workload=halo3d", "--ranks=8", f"--platform={HALO['platform'].save('flat.toml')}", "--output=theirs.h5")
    run.save("ours.h5", report="run.html")
    for stored in map(pdes_sim.load, ["ours.h5", "theirs.h5"]):
        assert stored.digest == run.digest
        assert stored.frame("ranks").equals(ranks)
        assert all(stored.frame(table).shape == run.frame(table).shape for table in run.tables)
    assert Path("run.html").read_text() == run.page()
    subprocess.run([os.environ["PDES_SIM"], "report", "ours.h5"], check=True)
    with pytest.raises(InputError, match="flat.toml"):
        run.save("flat.toml")


def test_runs_make_a_frame():
    runs = [simulate(**HALO, set={"network.hosts": hosts}) for hosts in (4, 8)]
    frame = pdes_sim.frame(runs)
    assert list(frame["network.hosts"]) == list(frame["hosts"]) == [4, 8]
    assert list(frame["explanation.verdict"]) == [run.explanation["verdict"] for run in runs]


def test_a_users_text_stays_text_in_a_notebook():
    Path("<b>.tit").write_text("0 compute 1\n")
    Path("jobs.toml").write_text("[[job]]\nname = '<b>'\ntrace = '<b>.tit'\n")
    for details in (False, True):
        shown = simulate(**HALO, jobs="jobs.toml", details=details)._repr_html_()
        assert "<b>" not in shown and "lt;b&" in shown


def test_ctrl_c_ends_a_run_during_which_other_threads_go_on():
    # The timer's thread could not send the signal if the run held the interpreter's lock.
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        simulate(**ENDLESS, checkpoint="run.checkpoint")
    assert Path("run.checkpoint").stat().st_size > 0
    assert simulate(**HALO).ranks == 8


def digest_of(trace):
    return simulate(trace=trace, platform="summit")


def test_a_forked_process_simulates_and_hands_its_run_back(examples):
    first = digest_of(examples / "study/comd-64.pack")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(digest_of, [examples / "study/comd-64.pack"]).get(120).digest == first.digest
    with pytest.raises(InputError, match="pickled"):
        pickle.loads(pickle.dumps(first)).page()


def test_the_wheel_brings_the_command(native):
    command, halo = Path(sys.executable).with_name("pdes-sim"), ["--workload=halo3d", "--ranks=8", "--platform=summit"]
    assert native(*halo)["digest"] in subprocess.check_output([command, *halo], text=True)
    assert subprocess.run([command, "--trace=absent", "--platform=summit"]).returncode == 2

    words = [f"--{key}={value}" for key, value in ENDLESS.items()]
    with subprocess.Popen([command, *words], stderr=subprocess.PIPE) as running:
        # Its first line of progress.
        running.stderr.readline()
        running.send_signal(signal.SIGINT)
        assert running.wait(60) == -signal.SIGINT


def test_the_library_needs_only_the_c_runtime():
    dynamic = subprocess.check_output(["readelf", "--dynamic", pdes_sim._native.__file__], text=True)
    needed = {line.split("[")[1].split(".")[0] for line in dynamic.splitlines() if "(NEEDED)" in line}
    assert "libc" in needed
    assert {name for name in needed if not name.startswith("ld-")} <= {
        "libc",
        "libm",
        "libdl",
        "libpthread",
        "libgcc_s",
    }
