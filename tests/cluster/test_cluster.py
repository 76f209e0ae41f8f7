"""A real scheduler and two workers on loopback, started as users start them."""

import asyncio
import itertools
import json
import operator
import os
import shlex
import signal
import socket
import ssl
import subprocess
import sys
from pathlib import Path

import dask
import dask_jobqueue  # noqa: F401 (its defaults must be there before a test changes them)
import psutil
import pytest
import toy
from classic_projects import COMMAND, SCRIPTS_ONLY
from distributed import Client, Security, get_worker, rpc
from support import ours, refusal

from pstrain import cluster, parallel
from pstrain.cluster import batch, credentials
from pstrain.cluster.batch import batch_cluster
from pstrain.commands import main, sphinxtrain
from pstrain.errors import InputError
from pstrain.formats.model import count_tables
from pstrain.hmm.baum_welch import Accumulator
from pstrain.storage import memo

PRIVATE = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    """Credentials go in the working folder, whose name the job script must then quote."""
    (folder := tmp_path / "Jo's $(work), 100%").mkdir()
    monkeypatch.chdir(folder)


def jobqueue_yaml(kind, settings):
    return dask.config.set({f"jobqueue.{kind}.{name}": value for name, value in settings.items()})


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


@pytest.mark.slow
def test_both_drivers_write_the_local_runs_bytes(workers, small_project, tmp_path):
    train = (
        "pstrain train new --config etc/small.yaml --test-fraction 0 --audio wav "
        "--transcription etc/demo_train.transcription --dictionary etc/demo.dic"
    )
    small_project.write_lines(
        "etc/small.yaml",
        ["training: {senones: 120, densities: 2, speeds: 1, copies: 0, lda_dimension: 0}"],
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
        return [
            (tmp_path / name).read_bytes()
            for name in (count_tables.GAUDEN_FILE, count_tables.TMAT_FILE)
        ]

    local, add, n_added = one_pass(), Accumulator.add, iter(range(100))

    def add_and_kill(*args):
        if next(n_added) == 3:
            os.kill(workers.processes[1].pid, signal.SIGKILL)
        add(*args)

    with memo.remembering(), cluster.connected(workers.address):
        assert one_pass() == local
        with Client(workers.address) as client:
            kept = client.run(lambda: sum(sys.modules["pstrain.storage.memo"]._reserved.values()))
        assert min(kept.values()) > 0
        with monkeypatch.context() as patch:
            patch.setattr(Accumulator, "add", add_and_kill)
            assert one_pass() == local
        assert workers.processes[1].poll() == -signal.SIGKILL
        memo.forget()
        (tmp_path / "u7.mfc").write_bytes(bytes((tmp_path / "u7.mfc").stat().st_size))
        assert "u7.mfc: is cut short" in refusal("bw", **flags)


def test_workers_must_see_the_project_and_not_the_working_folder(workers, tmp_path):
    gone = Path.cwd()
    with cluster.connected(workers.address, tmp_path):
        gone.rmdir()
        assert list(parallel.spread(operator.add, 10, [1, 2], 1)) == [11, 12]
    os.chdir(tmp_path)
    with cluster.connected(workers.address, gone), pytest.raises(InputError, match="cannot see"):
        list(parallel.spread(operator.add, 10, [1], 1))


def test_the_loss_of_every_worker_is_an_error(workers, monkeypatch):
    monkeypatch.setattr("pstrain.cluster.workers.WORKER_SECONDS", 1)
    monkeypatch.setattr("pstrain.cluster.workers._CHECK_SECONDS", 0.2)
    with cluster.connected(workers.address):
        for process in workers.processes[1:]:
            process.kill()
        with pytest.raises(InputError, match="no worker joined"):
            list(parallel.spread(operator.add, 10, [1, 2], 1))


def test_the_loss_of_the_scheduler_is_an_error(workers, monkeypatch):
    monkeypatch.setattr("pstrain.cluster.workers._CONNECT_SECONDS", 1)
    with cluster.connected(workers.address):
        results = parallel.spread(operator.add, 10, range(100), 1)
        assert next(results) == 10
        workers.processes[0].kill()
        with pytest.raises(InputError, match="lost our work"):
            list(results)


@pytest.mark.parametrize("command", ["run", "features", "build", "train ."])
def test_an_unreachable_scheduler_is_a_clear_error(command, small_project, monkeypatch, capsys):
    monkeypatch.setattr("pstrain.cluster.workers._CONNECT_SECONDS", 0.2)
    monkeypatch.chdir(small_project.folder)
    Path("etc/config.yaml").touch()  # the project is opened before the scheduler is tried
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
    with batch_cluster(kind, "long", None) as jobs:
        script = jobs.job_script()
        listening = jobs.scheduler.listen_address
    assert request_line in script.splitlines()
    assert f"{sys.executable} -m distributed.cli.dask_worker tls://127.0.0.1:" in script
    assert "--host 127.0.0.1" in script
    assert listening.startswith("tls://127.0.0.1:")


@pytest.mark.parametrize("place", [{"host": "tcp://127.0.0.1"}, {"interface": "lo"}])
def test_workers_follow_their_scheduler_onto_loopback(place):
    with (
        jobqueue_yaml("pbs", {"scheduler-options": place}),
        batch_cluster("pbs", None, None) as jobs,
    ):
        assert "--host 127.0.0.1" in jobs.job_script()


def test_a_named_interface_goes_to_the_workers():
    with batch_cluster("slurm", None, "lo") as jobs:
        assert "--interface lo" in jobs.job_script()
    with pytest.raises(InputError, match="nosuch0"), batch_cluster("slurm", None, "nosuch0"):
        pass


@pytest.mark.parametrize(
    ("settings", "requests"),
    [
        ({}, ["-l mem_free=3815M"]),
        ({"cores": 4, "memory": "8GiB"}, ["-pe smp 4", "-l mem_free=2048M"]),
        ({"processes": 2, "memory": "2GiB"}, ["-pe smp 2", "-l mem_free=1024M"]),
        ({"cores": 4, "resource-spec": "gpu=1,h_vmem=2G"}, ["-l gpu=1,h_vmem=2G", "-pe smp 4"]),
        ({"memory": "1GiB", "resource-spec": "gpu=1"}, ["-l gpu=1", "-l mem_free=1024M"]),
        (
            {"cores": 4, "job-extra-directives": ["-pe omp 4", "-l ram_free=1G"]},
            ["-pe omp 4", "-l ram_free=1G"],
        ),
        ({"cores": 4, "job-directives-skip": ["mem_free"]}, ["-pe smp 4"]),
    ],
)
def test_an_sge_job_asks_for_cores_and_memory_unless_the_user_does(settings, requests):
    with jobqueue_yaml("sge", settings), batch_cluster("sge", None, None) as jobs:
        lines = jobs.job_script().splitlines()
    found = [line[3:] for line in lines if line.startswith(("#$ -l", "#$ -pe"))]
    assert [request for request in found if "h_rt" not in request] == requests


def test_scheduler_options_are_honoured(caplog):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    # The workers' interface need not exist on the scheduler's machine.
    options = {"port": port, "interface": "lo", "allowed-failures": 7, "protocol": "tls://"}
    settings = {"scheduler-options": options, "interface": "nosuch0"}
    with jobqueue_yaml("pbs", settings), batch_cluster("pbs", None, None) as jobs:
        assert jobs.scheduler.listen_address == f"tls://127.0.0.1:{port}"
        assert jobs.scheduler.allowed_failures == 7
        assert "--interface nosuch0" in jobs.job_script()
    assert "ignoring" not in caplog.text


def test_a_misspelt_scheduler_option_is_a_short_error(small_project, pbs, monkeypatch):
    pbs("exit 1")
    monkeypatch.setenv("DASK_JOBQUEUE__PBS__SCHEDULER_OPTIONS", "{'prot': 1}")
    command = [*COMMAND, "run", "--scheduler", "pbs"]
    done = subprocess.run(command, cwd=small_project.folder, capture_output=True, text=True)
    assert done.returncode == 1
    assert "jobqueue.yaml" in done.stderr and "'prot'" in done.stderr
    assert "Traceback" not in done.stderr
    assert not list(small_project.folder.glob(".pstrain-tls-*"))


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


def listeners(processes):
    connections = (each for process in processes for each in process.net_connections())
    return {each.laddr for each in connections if each.status == psutil.CONN_LISTEN}


def job_words(folder):
    """Return the worker's command in the one job that was submitted, and the flags' values."""
    (script,) = folder.glob("job.*")
    words = shlex.split(script.read_text().splitlines()[-1])
    return words, dict(itertools.pairwise(words))


def identify(address, security):
    """Return what kind of Dask server is at `address`, if it will talk to us."""

    async def ask():
        arguments = security.get_connection_args("client")
        async with rpc(address, connection_args=arguments, timeout=0.3) as server:
            return (await server.identity())["type"]

    return asyncio.run(ask())


def tls(ca, cert, key):
    return Security(tls_ca_file=ca, tls_client_cert=cert, tls_client_key=key)


CARELESS = {
    "scheduler-options": {
        "host": "tcp://127.0.0.1",
        "protocol": "tcp",
        "security": {"require_encryption": False},
        "dashboard": True,
        "dashboard_address": "127.0.0.1:0",
        "jupyter": True,
    },
    "worker-extra-args": ["--protocol", "tcp", "--dashboard"],
}


@pytest.mark.parametrize(("interface", "settings"), [(None, {}), ("lo", {}), (None, CARELESS)])
def test_a_cluster_that_we_start_lets_nobody_else_in(pbs, tmp_path, caplog, interface, settings):
    pbs(run_here(tmp_path))
    before = listeners([psutil.Process()])
    with jobqueue_yaml("pbs", settings), cluster.queued(cluster.Queue("pbs", n_job=1), interface):
        job = psutil.Process(int((tmp_path / "last").read_text()))
        found = listeners([psutil.Process(), job, *job.children(recursive=True)]) - before
        assert {address.ip for address in found} == {"127.0.0.1"}

        words, flags = job_words(tmp_path)
        owner = tls(flags["--tls-ca-file"], flags["--tls-cert"], flags["--tls-key"])
        # This one trusts the servers, so it is they who must refuse.
        other = Security.temporary()
        stranger = tls(flags["--tls-ca-file"], other.tls_client_cert, other.tls_client_key)
        refused = ("tcp", Security()), ("tls", stranger)

        # Every port is one of these three, so none serves HTTP.
        servers = [identify(f"tls://127.0.0.1:{port}", owner) for _, port in found]
        assert sorted(servers) == ["Nanny", "Scheduler", "Worker"]
        for (_, port), (scheme, security) in itertools.product(found, refused):
            with pytest.raises(OSError):
                identify(f"{scheme}://127.0.0.1:{port}", security)

        def submit(scheme, security, name):
            address = words[3].replace("tls", scheme)
            with Client(address, security=security, timeout=1, set_as_default=False) as client:
                client.submit((tmp_path / name).touch).result()

        for scheme, security in refused:
            with pytest.raises(OSError):
                submit(scheme, security, "stranger")
        submit("tls", owner, "owner")
        assert (tmp_path / "owner").exists() and not (tmp_path / "stranger").exists()
        assert list(parallel.spread(operator.add, 10, [1, 2], 1)) == [11, 12]
    notice = "ignoring protocol, security, dashboard, dashboard_address, jupyter in"
    assert (notice in caplog.text) == bool(settings)


@pytest.mark.parametrize("shared", [None, "$SCRATCH/keys"])
def test_the_key_is_private_and_lasts_as_long_as_the_run(tmp_path, monkeypatch, request, shared):
    monkeypatch.setenv("SCRATCH", str(tmp_path))
    (tmp_path / "keys").mkdir()
    parent = tmp_path / "keys" if shared else Path.cwd()
    usual = os.umask(0)
    request.addfinalizer(lambda: os.umask(usual))
    with (
        jobqueue_yaml("pbs", {"shared-temp-directory": shared}),
        pytest.raises(KeyboardInterrupt),
        batch_cluster("pbs", None, None) as jobs,
    ):
        (folder,) = parent.iterdir()
        assert folder.stat().st_mode & 0o777 == 0o700
        assert {path.stat().st_mode & 0o777 for path in folder.iterdir()} == {0o600}
        key, script = (folder / "key.pem").read_text(), jobs.job_script()
        assert "PRIVATE KEY" in key and str(folder / "key.pem") in shlex.split(script)
        assert not any(line in script for line in key.splitlines()[:-2])
        raise KeyboardInterrupt
    assert not list(parent.iterdir())


def test_the_next_run_clears_a_killed_runs_key_but_not_a_live_ones():
    here = Path.cwd()
    killed = (
        "import os, pathlib\nfrom pstrain.cluster import credentials\n"
        "with credentials.provided(pathlib.Path.cwd()): os.kill(os.getpid(), 9)"
    )
    with credentials.provided(here):
        (live,) = here.glob("*/key.pem")
        assert subprocess.run([sys.executable, "-c", killed]).returncode == -signal.SIGKILL
        (abandoned,) = set(here.glob("*/key.pem")) - {live}
        with credentials.provided(here):
            assert live.exists() and not abandoned.parent.exists()
    assert not list(here.iterdir())


def test_a_folder_that_cannot_keep_the_key_is_refused(monkeypatch):
    with pytest.raises(InputError, match=r"nosuch: .*shared-temp-directory"):
        credentials.provided(Path("nosuch")).__enter__()
    mkdir = os.mkdir  # as on a file system that ignores modes
    monkeypatch.setattr(os, "mkdir", lambda path, mode: mkdir(path) or Path(path).chmod(0o755))
    with pytest.raises(InputError, match="cannot keep a key private"):
        credentials.provided(Path.cwd()).__enter__()
    assert not list(Path.cwd().iterdir())


def own_tls(ca, cert, key, roles=("scheduler", "worker", "client")):
    settings = {"ca-file": ca}
    for role in roles:
        settings |= {f"{role}.cert": cert, f"{role}.key": key}
    return dask.config.set({f"distributed.comm.tls.{name}": x for name, x in settings.items()})


def test_the_users_own_certificates_are_used(pbs, tmp_path):
    pbs(run_here(tmp_path))
    made = Security.temporary()
    Path("ca.pem").write_text(made.tls_ca_file)
    Path("both.pem").write_text(made.tls_client_key + made.tls_client_cert)
    with own_tls("ca.pem", "both.pem", None), cluster.queued(cluster.Queue("pbs", n_job=1), None):
        assert sorted(path.name for path in Path.cwd().iterdir()) == ["both.pem", "ca.pem"]
        with cluster.connected(job_words(tmp_path)[0][3]):
            assert list(parallel.spread(operator.add, 10, [1, 2], 1)) == [11, 12]
    assert Path("both.pem").exists()


def test_both_ends_take_an_abrupt_close_for_an_ordinary_one(pbs, tmp_path):
    """Otherwise, with OpenSSL 3.4 or later, a closed connection breaks a healthy one."""

    def of_worker(*_):
        worker = get_worker()
        listening = worker.listener.server_args["ssl_options"]
        return listening.options & worker.connection_args["ssl_context"].options

    pbs(run_here(tmp_path))
    with cluster.queued(cluster.Queue("pbs", n_job=1), None):
        options = list(parallel.spread(of_worker, None, [1], 1))
    with credentials.provided(tmp_path) as (security, _):
        options.append(security.get_listen_args("scheduler")["ssl_context"].options)
        options.append(security.get_connection_args("client")["ssl_context"].options)
    assert all(each & ssl.OP_IGNORE_UNEXPECTED_EOF for each in options)


def test_a_key_written_out_in_dasks_settings_stays_out_of_the_script():
    made = Security.temporary()
    with (
        own_tls(made.tls_ca_file, made.tls_client_cert, made.tls_client_key),
        batch_cluster("pbs", None, None) as jobs,
    ):
        assert "BEGIN" not in jobs.job_script()
        assert [key.read_text() for key in Path().glob("*/key.pem")] == [made.tls_client_key]


def test_faults_in_the_users_certificates_are_named(caplog):
    with own_tls("gone.pem", "gone.pem", None), pytest.raises(InputError, match="cannot load ca"):
        credentials.provided(Path.cwd()).__enter__()
    with (
        own_tls("gone.pem", "gone.pem", None, ["client"]),
        batch_cluster("pbs", None, None) as jobs,
    ):
        address = jobs.scheduler_address
        assert "lacks scheduler.cert, worker.cert; using temporary" in caplog.text
        with own_tls(None, None, None), pytest.raises(InputError, match="needs certificates"):
            cluster.connected(address).__enter__()


def test_dasks_own_settings_shape_the_job(pbs, tmp_path):
    pbs(run_here(tmp_path))
    settings = {"cores": 2, "memory": "3GiB", "queue": "long", "interface": "lo"}
    with (
        jobqueue_yaml("pbs", settings),
        dask.config.set({"distributed.worker.preload": ["wave"]}),
        cluster.queued(cluster.Queue("pbs", n_job=1), None),
    ):
        (script,) = (job.read_text() for job in tmp_path.glob("job.*"))
    assert all(x in script for x in ("-q long", "--nthreads 2", "3.00GiB", "--interface lo"))
    assert "--preload wave" in script


@pytest.mark.parametrize("processes", [1, 2])
def test_a_job_that_ends_is_submitted_again(pbs, tmp_path, monkeypatch, processes):
    pbs(run_here(tmp_path))
    monkeypatch.setattr("pstrain.cluster.workers._CHECK_SECONDS", 0.2)
    submit, checks = batch._submit_jobs, itertools.count()

    def submit_or_give_up(*args):
        assert next(checks) < 300, "the job was never replaced"
        submit(*args)

    monkeypatch.setattr(batch, "_submit_jobs", submit_or_give_up)
    with (
        dask.config.set({"distributed.deploy.lost-worker-timeout": "0s"}),
        jobqueue_yaml("pbs", {"processes": processes}),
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
    monkeypatch.setattr("pstrain.cluster.workers.WORKER_SECONDS", 1)
    message = small_project.set(CFG_QUEUE_TYPE="Queue::PBS").refusal()
    assert "no worker joined" in message and "--interface" in message.splitlines()[-1]
    assert set((tmp_path / "deleted").read_text().split()) == {"17"}
