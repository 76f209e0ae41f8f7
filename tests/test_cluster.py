"""A real scheduler and two workers on loopback, started as users start them."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys

import pytest
import toy
from distributed import Client
from support import ours, refusal

from pstrain import cluster, memo
from pstrain.errors import InputError
from pstrain.formats import counts
from pstrain.hmm.baum_welch import Totals

PRIVATE = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    def __init__(self, folder):
        self.folder, self.processes = folder, []
        self.start("scheduler", "--port", "0")
        for _ in range(2):
            self.start("worker", "--nthreads", "1", "--no-nanny")

    def start(self, *words):
        command = [sys.executable, "-m", "dask", *words, *PRIVATE, "--scheduler-file", "address"]
        self.processes.append(subprocess.Popen(command, cwd=self.folder, stderr=subprocess.DEVNULL))

    def wait(self):
        with Client(scheduler_file=str(self.folder / "address"), timeout=90) as client:
            client.wait_for_workers(2, timeout=90)
        self.address = json.loads((self.folder / "address").read_text())["address"]

    def tasks_done(self):
        with Client(self.address) as client:
            return list(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.fixture
def workers(tmp_path_factory):
    started = Cluster(tmp_path_factory.mktemp("elsewhere"))
    try:
        started.wait()
        yield started
    finally:
        for process in started.processes:
            process.kill()
            process.wait()


def test_both_drivers_write_the_local_runs_bytes(workers, small_project, tmp_path):
    models = []
    for name, extra in ("local", []), ("spread", ["--scheduler", workers.address]):
        folder = shutil.copytree(small_project, tmp_path / name)
        corpus = "--audio wav --transcription etc/demo_train.transcription --dictionary etc/demo.dic"
        for command in "sphinxtrain run --until 50", f"pstrain train new {corpus} --test-fraction 0":
            before = workers.tasks_done()
            subprocess.run([*command.split(), *extra], cwd=folder, check=True)
            done = [now - then for now, then in zip(workers.tasks_done(), before, strict=True)]
            assert min(done) > 20 if extra else not any(done)
        paths = [*folder.glob("model_parameters/*/*"), *folder.glob("trees/*/*")]
        paths += [folder / "new/model" / name for name in ("means", "variances", "mdef")]
        models.append({path.relative_to(folder): path.read_bytes() for path in paths})
    assert len(models[0]) > 50
    assert models[0] == models[1]


def test_workers_keep_features_and_survive_a_death_in_mid_pass(workers, tmp_path, monkeypatch):
    flags = toy.project(tmp_path, ["<s> AB C BA </s>"] * 200, [400] * 200) | {"accumdir": tmp_path}

    def one_pass():
        ours("bw", **flags)
        return [(tmp_path / name).read_bytes() for name in (counts.GAUDEN_FILE, counts.TMAT_FILE)]

    local, add, n_added = one_pass(), Totals.add, iter(range(100))

    def add_and_kill(*args):
        if next(n_added) == 3:
            os.kill(workers.processes[1].pid, signal.SIGKILL)
        add(*args)

    with memo.remembering(), cluster.connected(workers.address):
        assert one_pass() == local
        with Client(workers.address) as client:
            kept = client.run(lambda: sum(sys.modules["pstrain.memo"]._reserved.values()))
        assert min(kept.values()) > 0
        with monkeypatch.context() as patch:
            patch.setattr(Totals, "add", add_and_kill)
            assert one_pass() == local
        assert workers.processes[1].poll() == -signal.SIGKILL
        memo.forget()
        (tmp_path / "u7.mfc").write_bytes(bytes((tmp_path / "u7.mfc").stat().st_size))
        assert "u7.mfc: is cut short" in refusal("bw", **flags)


def test_an_unreachable_scheduler_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 1)
    with socket.socket() as ours_but_deaf:
        ours_but_deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours_but_deaf.getsockname()[1]}"
        with pytest.raises(InputError, match=f"cannot reach a Dask scheduler at {address}"):
            cluster.connected(address).__enter__()


@pytest.mark.parametrize(
    ("kind", "request_line"), [("pbs", "#PBS -q long"), ("slurm", "#SBATCH -p long"), ("sge", "#$ -q long")]
)
def test_job_scripts_name_the_queue_and_stay_on_loopback(kind, request_line):
    with cluster.batch_cluster(kind, "long", None) as jobs:
        script = jobs.job_script()
        listening = jobs.scheduler.listen_address, jobs.scheduler.http_server.address
    assert request_line in script.splitlines()
    assert f"{sys.executable} -m distributed.cli.dask_worker tcp://127.0.0.1:" in script
    assert "--host 127.0.0.1" in script
    assert all("127.0.0.1" in address for address in listening)


def test_a_named_interface_goes_to_the_workers():
    with cluster.batch_cluster("slurm", None, "lo") as jobs:
        assert "--interface lo" in jobs.job_script()
    with pytest.raises(InputError, match="nosuch0"):
        cluster.batch_cluster("slurm", None, "nosuch0")


def test_a_pbs_project_submits_jobs_or_else_works_here(small_project, tmp_path):
    """The stand-in for qsub runs each job script on this machine."""
    folder = shutil.copytree(small_project, tmp_path / "project")
    config = folder / "etc/sphinx_train.cfg"
    config.write_text(config.read_text().replace('= "Queue"', '= "Queue::PBS"'))
    command = [shutil.which("sphinxtrain"), "run", "--until", "20", "--workers", "1"]
    (tools := tmp_path / "tools").mkdir()
    here = subprocess.run(command, cwd=folder, capture_output=True, text=True, env={"PATH": str(tools)})
    assert (here.returncode, "working here" in here.stderr) == (0, True)
    means = (folder / "model_parameters/demo.ci_cont/means").read_bytes()

    shutil.rmtree(folder / "model_parameters")
    job = tmp_path / "job"
    for name, body in ("qsub", f"cp $1 {job}; setsid sh {job} >/dev/null 2>&1 & echo $!"), ("qdel", "kill -- -$1"):
        (tools / name).write_text(f"#!/bin/bash\n{body}\n")
        (tools / name).chmod(0o755)
    path = {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(command, cwd=folder, check=True, env=os.environ | path, timeout=120)
    assert "#PBS -q workq" in job.read_text()
    assert (folder / "model_parameters/demo.ci_cont/means").read_bytes() == means
