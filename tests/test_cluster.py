"""A real scheduler and two workers on loopback, started as users start them."""

import json
import operator
import os
import signal
import socket
import subprocess
import sys

import dask
import psutil
import pytest
import toy
from classic_projects import COMMAND, SCRIPTS_ONLY
from distributed import Client
from support import ours, refusal

from pstrain import cluster, memo, parallel
from pstrain.commands import main, sphinxtrain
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
    train = (
        "pstrain train new --config etc/small.yaml --test-fraction 0 --audio wav "
        "--transcription etc/demo_train.transcription --dictionary etc/demo.dic"
    )
    small_project.write_lines(
        "etc/small.yaml", ["training: {senones: 120, densities: 2, speeds: 1}"]
    )
    models = []
    for name, extra in ("local", []), ("spread", ["--scheduler", workers.address]):
        folder = small_project.copy(tmp_path / name).folder
        for command in "sphinxtrain run --until 50", train:
            before = workers.tasks_done()
            subprocess.run([*command.split(), *extra], cwd=folder, env=SCRIPTS_ONLY, check=True)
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


def test_the_loss_of_every_worker_is_an_error(workers, monkeypatch):
    monkeypatch.setattr(cluster, "_WORKER_SECONDS", 1)
    monkeypatch.setattr(cluster, "_CHECK_SECONDS", 0.2)
    with cluster.connected(workers.address):
        for process in workers.processes[1:]:
            process.kill()
        with pytest.raises(InputError, match="no worker joined"):
            list(parallel.spread(operator.add, 10, [1, 2], 1))


def test_the_loss_of_the_scheduler_is_an_error(workers, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 1)
    with cluster.connected(workers.address):
        results = parallel.spread(operator.add, 10, range(100), 1)
        assert next(results) == 10
        workers.processes[0].kill()
        with pytest.raises(InputError, match="lost our work"):
            list(results)


@pytest.mark.parametrize("command", ["run", "features", "build", "train ."])
def test_an_unreachable_scheduler_is_a_clear_error(command, small_project, monkeypatch, capsys):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    monkeypatch.chdir(small_project.folder)
    driver = sphinxtrain if command == "run" else main
    with socket.socket() as ours_but_deaf:
        ours_but_deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours_but_deaf.getsockname()[1]}"
        assert driver.main([*command.split(), "--scheduler", address]) == 1
    assert f"cannot reach a Dask scheduler at {address}" in capsys.readouterr().err


def test_the_memory_cap_changes_no_bytes(small_project, tmp_path, monkeypatch):
    reserve, kept, models = memo.reserve, [], []
    monkeypatch.setattr(memo, "reserve", lambda *args: kept.append(reserve(*args)) or kept[-1])
    for megabytes in 0, 100:
        kept.clear()
        project = small_project.copy(tmp_path / str(megabytes))
        project.run("--until", "20", "--memory", str(megabytes))
        assert set(kept) == {megabytes > 0}
        models.append(project.models())
    assert models[0] == models[1]


@pytest.mark.parametrize("words", ["--memory -1", "--workers 0", "--workers 2", "--interface lo"])
def test_options_that_cannot_apply_are_refused(small_project, words):
    assert words.split()[0] in small_project.refusal("run", *words.split())


@pytest.mark.parametrize(
    ("kind", "request_line"),
    [("pbs", "#PBS -q long"), ("slurm", "#SBATCH -p long"), ("sge", "#$ -q long")],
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


@pytest.fixture
def pbs(tmp_path, monkeypatch):
    """`pbs(body)` installs a stand-in for qsub. Until then, no batch system is on PATH."""
    (tools := tmp_path / "tools").mkdir()
    path = os.environ["PATH"]
    monkeypatch.setenv("PATH", str(tools))

    def install(qsub, qdel="kill -- -$1"):
        for name, body in ("qsub", qsub), ("qdel", qdel):
            (tools / name).write_text(f"#!/bin/bash\n{body}\n")
            (tools / name).chmod(0o755)
        monkeypatch.setenv("PATH", f"{tools}{os.pathsep}{path}")

    return install


def run_here(folder):
    """A qsub that keeps each job's script in `folder`, and gives its process group as its id."""
    script = f"{folder}/job.$$"
    return f"cp $1 {script}; setsid sh {script} &> /dev/null & echo $! | tee {folder}/last"


@pytest.mark.parametrize("interface", [None, "lo"])
def test_all_that_we_start_listens_only_on_loopback(pbs, tmp_path, interface):
    def listeners(processes):
        connections = (each for process in processes for each in process.net_connections())
        return {each.laddr for each in connections if each.status == psutil.CONN_LISTEN}

    pbs(run_here(tmp_path))
    before = listeners([psutil.Process()])
    with cluster.queued(cluster.Queue("pbs", n_job=1), interface):
        job = psutil.Process(int((tmp_path / "last").read_text()))
        found = listeners([psutil.Process(), job, *job.children(recursive=True)]) - before
    assert len(found) >= 3 and {address.ip for address in found} == {"127.0.0.1"}


def test_dasks_own_settings_shape_the_job(pbs, tmp_path):
    pbs(run_here(tmp_path))
    settings = {"cores": 2, "memory": "3GiB", "queue": "long", "interface": "lo"}
    with (
        dask.config.set({f"jobqueue.pbs.{name}": value for name, value in settings.items()}),
        cluster.queued(cluster.Queue("pbs", n_job=1), None),
    ):
        (script,) = (job.read_text() for job in tmp_path.glob("job.*"))
    assert all(x in script for x in ("-q long", "--nthreads 2", "3.00GiB", "--interface lo"))


def test_a_job_that_ends_is_submitted_again(pbs, tmp_path, monkeypatch):
    pbs(run_here(tmp_path))
    monkeypatch.setattr(cluster, "_CHECK_SECONDS", 0.2)
    with (
        dask.config.set({"distributed.deploy.lost-worker-timeout": "0s"}),
        cluster.queued(cluster.Queue("pbs", n_job=1), None),
    ):
        assert list(parallel.spread(operator.add, 10, [1, 2], 1)) == [11, 12]
        os.killpg(int((tmp_path / "last").read_text()), signal.SIGKILL)
        assert list(parallel.spread(operator.add, 20, [1, 2], 1)) == [21, 22]
    assert len(list(tmp_path.glob("job.*"))) == 2


def test_a_pbs_project_submits_jobs_or_else_works_here(small_project, pbs, tmp_path):
    small_project.set(CFG_QUEUE_TYPE="Queue::PBS", CFG_QUEUE_NAME="long", CFG_NPART=2)
    here = small_project.copy(tmp_path / "here")
    assert "qsub is not on PATH; working here" in here.run("--until", "20").err
    assert "qsub is not on PATH" in here.refusal("run", "--scheduler", "pbs")

    pbs(run_here(tmp_path))
    here.run("--until", "20", "--scheduler", "local")
    small_project.run("--dry-run")
    assert not list(tmp_path.glob("job.*"))
    subprocess.run([*COMMAND, "run", "--until", "20"], cwd=small_project.folder, check=True)
    assert ["#PBS -q long" in job.read_text() for job in tmp_path.glob("job.*")] == [True, True]
    assert small_project.models() == here.models()


def test_a_pbs_project_works_here_without_dask(small_project, pbs, monkeypatch):
    pbs("exit 1")
    monkeypatch.setitem(sys.modules, "dask_jobqueue", None)
    outcome = small_project.set(CFG_QUEUE_TYPE="Queue::PBS").run("-s", "verify,comp_feat")
    assert "Dask is not installed" in outcome.err and "working here" in outcome.err


def test_a_job_that_is_refused_is_a_short_error(small_project, pbs):
    pbs("echo 'qsub: Unknown queue' >&2; exit 1")
    command = [*COMMAND, "run", "--scheduler", "pbs", "--workers", "2"]
    done = subprocess.run(command, cwd=small_project.folder, capture_output=True, text=True)
    assert done.returncode == 1
    assert "Unknown queue" in done.stderr and "Traceback" not in done.stderr


def test_a_job_that_cannot_reach_loopback_is_withdrawn(small_project, pbs, tmp_path, monkeypatch):
    pbs("echo 17", f"echo $1 >> {tmp_path}/deleted")
    monkeypatch.setattr(cluster, "_WORKER_SECONDS", 1)
    message = small_project.set(CFG_QUEUE_TYPE="Queue::PBS").refusal()
    assert "no worker joined" in message and "--interface" in message.splitlines()[-1]
    assert set((tmp_path / "deleted").read_text().split()) == {"17"}
