"""Worker processes, and real Dask clusters on this machine."""

import itertools
import json
import logging
import os
import re
import signal
import socket
import ssl
import subprocess
import sys
import threading
from functools import partialmethod
from pathlib import Path
from urllib.parse import urlsplit

import dask
import psutil
import pytest
from distributed import LocalCluster

import lib
from lib.study.pools import open_pool
from lib.study.worker import WorkerContext
from tests.paid import PRELUDE

TASK_IN_MAIN = """
from dataclasses import dataclass

@dataclass(frozen=True, kw_only=True)
class Mine(tests.slider.Slide):
    distance_m: float = 0.1

lib.add_task("slider", Mine(name="mine", horizon_steps=50))
lib.run(**keywords)
"""


def workers_asking(server):
    """This test's own descendants that are connected to its server."""
    port = urlsplit(server.base_url).port
    children = psutil.Process().children(recursive=True)
    return [
        c for c in children if any(link.raddr and link.raddr.port == port for link in c.net_connections())
    ]


def test_local_workers_keep_the_cap_though_one_is_killed(lab):
    count, killed = itertools.count(1), []

    def answer(request):
        if next(count) == 7:
            killed.append(workers_asking(server)[0])
            killed[0].kill()
        return lab.reference(request)

    server = lab.serve(answer, output_tokens=16_000, delay_s=0.3)
    study = {"seeds": "0-5", "max_decisions": 3}
    table = lab.run(**study, workers=2, max_usd=12)
    assert killed
    assert 9 < server.usd <= (table["usd"] + table["unanswered_usd"]).sum() <= 12
    assert set(table["end"]) <= {"success", "over_budget"}
    assert not workers_asking(server)
    assert lab.run(**study, max_usd=99)["success"].all()
    assert sum(reply.reaction == "use" for reply in lab.events("reply")) == 18
    assert lib.verify(lab.out)["verified"].all()


@pytest.mark.parametrize(("cores", "chosen", "threads"), [(2, None, "0"), (8, None, "4"), (8, "3", "3")])
def test_each_worker_renders_on_its_share_of_the_cores(monkeypatch, cores, chosen, threads):
    monkeypatch.setattr("dask.system.CPU_COUNT", cores)
    monkeypatch.delenv("LP_NUM_THREADS", raising=False)
    if chosen:
        monkeypatch.setenv("LP_NUM_THREADS", chosen)
    before = set(psutil.Process().children())
    with open_pool(2, None, None):
        workers = set(psutil.Process().children()) - before
        assert [each.environ()["LP_NUM_THREADS"] for each in workers] == [threads] * 2


def test_a_task_defined_in_main_runs_on_workers(lab):
    process = lab.spawn(TASK_IN_MAIN, tasks="mine", seeds="0-3", operator="reference", workers=2)
    assert (process.stderr.read(), process.wait(90)) == ("", 0)
    assert list(lib.load(lab.out)["success"]) == [True] * 4


@pytest.fixture
def cluster(lab):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": logging.CRITICAL}
    options["scheduler_kwargs"] = {"dashboard": False}
    with LocalCluster(n_workers=2, threads_per_worker=2, **options) as cluster:
        yield cluster


def test_a_given_cluster_outlives_a_killed_worker_and_names_a_missing_key(lab, cluster, monkeypatch):
    count = itertools.count(1)

    def answer(request):
        if next(count) == 5:
            workers_asking(server)[0].kill()
        return lab.reference(request)

    server = lab.serve(answer)
    study = {"seeds": "0-3", "scheduler": cluster.scheduler_address, "max_usd": 99}
    monkeypatch.setenv("SET_TOO_LATE", os.environ["LAB_KEY"])
    with pytest.raises(lib.RunError, match="No API key: set SET_TOO_LATE"):
        lab.run(**study, api_key_env="SET_TOO_LATE")
    assert not lab.events("request")
    table = lab.run(**study)
    assert table["success"].all()
    assert len(lab.events("reply")) == 12
    assert table["usd"].sum() <= server.usd <= (table["usd"] + table["unanswered_usd"]).sum()


def test_another_mujoco_or_a_lost_scheduler_stops_the_run(lab, cluster, monkeypatch):
    closed = threading.Event()

    def answer(request):
        if not closed.is_set():
            closed.set()
            for link in list(cluster.scheduler.client_comms.values()):
                cluster.loop.add_callback(link.abort)
        return lab.reference(request)

    lab.serve(answer, delay_s=1)
    with monkeypatch.context() as patch:
        patch.setattr(WorkerContext, "__init__", partialmethod(WorkerContext.__init__, mujoco="9.9"))
        with pytest.raises(lib.RunError, match=r"the run has 9\.9"):
            lab.run(scheduler=cluster.scheduler_address)
    with pytest.raises(lib.RunError, match="Dask scheduler was lost"):
        lab.run(scheduler=cluster.scheduler_address)


@pytest.fixture
def waiting_workers(lab):
    """A run in a process of its own, whose two workers each wait for an answer until `release` is set."""
    asked, release = threading.Barrier(3, timeout=90), threading.Event()

    def answer(request):
        if not release.is_set():
            asked.wait()
            assert release.wait(90)
        return lab.reference(request)

    lab.serve(answer)
    # A paid run would send its first request alone.
    process = lab.spawn(workers=2, seeds="0,1", price={"input": 0, "output": 0})
    asked.wait()
    parent = psutil.Process(process.pid)
    yield process, [parent, *parent.children(recursive=True)], release
    release.set()


def test_local_workers_listen_on_no_port_or_socket(waiting_workers):
    _, family, _ = waiting_workers
    assert len(family) == 3
    links = [link for each in family for link in each.net_connections("all")]
    assert links, "they are connected to the server"
    assert not [
        link for link in links if link.status == psutil.CONN_LISTEN or (link.laddr and not link.raddr)
    ]


def test_sigterm_to_every_process_loses_no_answer(lab, waiting_workers):
    process, family, release = waiting_workers
    for each in family:
        each.send_signal(signal.SIGTERM)
    assert any("Stopping once" in line for line in process.stderr)
    release.set()
    assert process.wait(60) == 143
    assert lab.run(seeds="0,1")["requests"].tolist() == [3, 3]


def test_the_workers_of_a_killed_run_save_their_answers_and_send_nothing_more(lab, waiting_workers):
    process, _, release = waiting_workers
    process.kill()
    process.wait()
    release.set()
    assert process.stderr.read() == ""  # the workers hold it open until they exit
    assert (len(lab.server.log), len(lab.events("reply"))) == (2, 2)
    assert lab.run(seeds="0,1")["requests"].tolist() == [3, 3]


def test_the_manuals_cluster_admits_only_holders_of_its_certificate(lab, tmp_path):
    script = Path(lib.__file__).parents[1].joinpath("docs", "clusters.md").read_text()
    security = re.search(r"# Only holders of this certificate.*?\n\n", script, re.DOTALL)[0]
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        address = f"tls://127.0.0.1:{free.getsockname()[1]}"
    commands = [line.replace("srun ", "") for line in script.splitlines() if re.match("(srun )?dask ", line)]
    study = 'python -c "$STUDY" "$KEYWORDS"\necho finished\nread\nkill $(jobs -p)\nwait'
    lab.serve()
    environment = os.environ | {"address": address, "STUDY": PRELUDE + "lib.run(**keywords)"}
    environment |= {"KEYWORDS": json.dumps(lab.keywords | {"scheduler": address})}
    environment |= {"PYTHONPATH": str(Path(lib.__file__).parents[1])}
    environment["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    command = ["bash", "-c", "\n".join([security, *commands, study])]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=tmp_path, env=environment, text=True, **pipes) as job:
        assert "finished\n" in job.stdout
        assert lib.load(lab.out)["success"].all()
        family = psutil.Process(job.pid).children(recursive=True)
        ports = {link.laddr for each in family for link in each.net_connections() if link.status == "LISTEN"}
        open_to_others = {port.port for port in ports if port.ip != "127.0.0.1"}
        for port in {urlsplit(address).port, *open_to_others}:
            assert demands_a_certificate(port)


def demands_a_certificate(port):
    stranger = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    stranger.check_hostname, stranger.verify_mode = False, ssl.CERT_NONE
    with stranger.wrap_socket(socket.create_connection(("127.0.0.1", port), timeout=30)) as link:
        try:
            return link.recv(1) == b""  # Dask greets a client that it admits
        except (ssl.SSLError, ConnectionError):
            return True


def test_a_scheduler_that_is_not_there_is_named(lab):
    with socket.socket() as closed, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(lib.UsageError, match="No Dask workers could be reached"):
            lab.run(operator="reference", scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}")
