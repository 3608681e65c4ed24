import multiprocessing
import os
import signal
import threading
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor

import planted
import plantings
import pytest
import surveyed
from distributed import Client, KilledWorker, LocalCluster

import aebano_widgets as aw
from aebano_widgets.study.survey import workers
from aebano_widgets.study.survey.store import Store

OPTIONS = {"methods": ["sounds", 0, 1, 2, 3, "grad_cam"], "max_features": 4, "progress": False}


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    """`same(out, executor)` runs the survey again, and compares it with the serial one."""
    folder = tmp_path_factory.mktemp("serial")
    audio, classifier = surveyed.bursts(folder / "audio", 4), surveyed.network()
    expected = aw.survey(audio, classifier, out=folder / "out", **OPTIONS)
    assert len(expected) == 8

    def same(out, executor):
        survey = aw.survey(audio, classifier, out=out, executor=executor, **OPTIONS)
        assert survey.to_frame().equals(expected.to_frame())
        assert survey.clips.equals(expected.clips)
        assert survey.sounds.equals(expected.sounds)

    return same


def test_dask_equals_the_serial_run_also_when_a_worker_is_killed(serial, tmp_path, monkeypatch):
    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path / "dask"}
    # Without a dashboard the scheduler still serves its status, by default on a fixed port.
    local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        Client(cluster) as client,
    ):
        serial(tmp_path / "whole", client.get_executor())
        assert [*client.run(lambda: len(workers._loaded)).values()] == [1, 1]

        # A function cannot be saved, so it travels in memory. So do the cues of a shortcut.
        alone, shared = (
            plantings.survey(tmp_path / str(nth), "tone", per_class=3, executor=executor)
            for nth, executor in enumerate([None, client.get_executor()])
        )
        assert shared.to_frame().equals(alone.to_frame())
        assert shared.shortcuts().equals(alone.shortcuts())
        assert len(alone.shortcuts())
        assert not (shared.out / "classifier").exists()

        pids, add, killed = client.run(os.getpid), Store.add, []

        def add_and_kill(store, rows):
            add(store, rows)
            busy = [worker for worker, tasks in client.processing().items() if tasks]
            if busy and not killed:
                killed.append(pids[busy[0]])
                os.kill(killed[0], signal.SIGKILL)

        monkeypatch.setattr(Store, "add", add_and_kill)
        serial(tmp_path / "killed", client.get_executor())
        assert killed


def test_threads_share_one_model(serial, out, monkeypatch):
    loads, load = [], workers._load
    monkeypatch.setattr(workers, "_load", lambda *given: loads.append(None) or load(*given))
    with ThreadPoolExecutor(3) as pool:
        serial(out, pool)
    assert len(loads) == 1


def test_a_pool_that_forks_does_not_hang_tensorflow(serial, out):
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        serial(out, pool)


def test_few_tasks_carry_the_model(tmp_path, out):
    carried = []

    class Counting(ThreadPoolExecutor):
        def submit(self, *task):
            carried.append(bool(task[-1]))
            return super().submit(*task)

    with Counting(2) as pool:
        survey = surveyed.run(surveyed.bursts(tmp_path / "a", 15), out, executor=pool, methods=1)
    assert len(survey) == 30
    assert 0 < sum(carried) <= 8


class Failing(ThreadPoolExecutor):
    """Its third task ends in `error`."""

    def __init__(self, error):
        super().__init__(1)
        self.error, self.count = error, 0

    def submit(self, *task):
        self.count += 1
        if self.count != 3:
            return super().submit(*task)
        future = Future()
        future.set_exception(self.error)
        return future


def test_a_broken_executor_stops_the_run_and_loses_nothing(serial, out, monkeypatch):
    monkeypatch.setattr(workers, "_IN_FLIGHT", 1)
    with Failing(RuntimeError("gone")) as pool, pytest.raises(aw.AebanoError, match="are kept"):
        serial(out, pool)
    assert len(aw.Survey.load(out)) == 2
    serial(out, None)


def test_a_clip_that_kills_workers_is_a_bad_clip(audio, out):
    class Worker:
        address = "one"

    with Failing(KilledWorker("task", Worker(), 3)) as pool, pytest.warns(match="KilledWorker"):
        survey = aw.survey(audio, surveyed.network(), out=out, executor=pool, methods=1)
    assert (len(survey), list(survey.errors["clip"])) == (5, ["burst/2.wav"])


def test_a_worker_that_cannot_see_the_folder_says_so(out):
    with pytest.raises(aw.AebanoError, match="cannot see"):
        workers._work(None, None, str(out), "run", b"")


def test_a_classifier_that_can_be_neither_saved_nor_pickled_runs_serially(audio, out):
    lock = threading.Lock()
    classifier = planted.listener(lambda x: lock and planted.patch_model(x))
    with Failing(RuntimeError()) as pool, pytest.warns(UserWarning, match="serially"):
        assert len(aw.survey(audio, classifier, out=out, executor=pool, methods=1)) == 6
    assert pool.count == 0
