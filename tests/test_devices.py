"""GPUs are stood in for, so these test the choosing and not the computing."""

import multiprocessing
from contextlib import nullcontext

import joblib
import pytest
import torch

from evosent import InputError, devices
from evosent.nets.training import keras, tensor, torch_session
from evosent.runs.provenance import provenance
from evosent.runs.workers import Workers
from evosent.tasks import run_tasks


@pytest.fixture(autouse=True)
def trial_is(monkeypatch):
    """Gives the machine a CUDA driver, and replaces the trial step with some code."""

    def replace(code):
        monkeypatch.setattr(devices, "_may_have_cuda", lambda: True)
        monkeypatch.setattr(devices, "_TRIAL", code)

    monkeypatch.setattr(devices, "requested", "auto")
    monkeypatch.delenv("KERAS_TORCH_DEVICE", raising=False)
    devices._trial.cache_clear()
    yield replace
    devices._trial.cache_clear()
    devices._keras_scope.close()


@pytest.mark.parametrize(
    ("code", "problem"),
    [
        ("print(0)", "torch sees none"),
        ("raise RuntimeError('no kernel image')", "no kernel image"),
        ("exit(9)", "crashed"),
    ],
)
def test_a_gpu_that_fails_its_trial_is_passed_over_by_auto_and_refused_by_name(code, problem, trial_is):
    trial_is(code)
    assert (devices.device(), devices.gpu_count()) == ("cpu", 0)
    with pytest.raises(InputError, match=f"'cuda' cannot be used: .*{problem}"):
        devices.use_device("cuda")


def test_the_trial_step_itself_runs(monkeypatch):
    monkeypatch.setattr(devices, "_TRIAL", devices._TRIAL.replace('["mps"]', '["cpu"]'))
    devices.use_device("mps")
    assert devices.device() == "mps"


def test_nets_get_a_worker_for_each_gpu_and_other_models_get_the_cores(trial_is, monkeypatch):
    def n_jobs(workers, nets):
        with workers(nets):
            return joblib.effective_n_jobs(None)

    trial_is("print(3)")
    monkeypatch.setattr(joblib, "cpu_count", lambda: 16)
    assert [n_jobs(Workers(), True), n_jobs(Workers(), False), n_jobs(Workers(jobs=5), True)] == [3, 16, 5]
    devices.use_device("cpu")
    assert n_jobs(Workers(), True) == 16


def test_workers_take_the_gpus_in_turn(trial_is, monkeypatch):
    trial_is("print(2)")
    taken = []
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "set_device", lambda name: None)
    monkeypatch.setattr(keras, "device", lambda name: nullcontext(taken.append(name)))
    for name in ("LokyProcess-3", "LokyProcess-4", "MainProcess"):
        monkeypatch.setattr(multiprocessing.current_process(), "name", name)
        devices.place_nets()
    assert taken == ["cuda:1", "cuda:0", "cuda:0"]


def test_auto_overrules_the_device_that_keras_would_pick(trial_is):
    trial_is("print(0)")
    with keras.device("meta"), torch_session():  # as "mps" is on a Mac
        assert tensor([0]).device.type == "cpu"


def test_the_device_reaches_the_workers_and_the_record_and_is_part_of_the_key(trial_is, tmp_path, monkeypatch):
    trial_is("print(1)")
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "Invented 9000")
    for name in ("cpu", "cuda"):
        devices.use_device(name)
        assert run_tasks(devices.device, [()], label="", memory=str(tmp_path), n_jobs=2) == [name]
        assert provenance()["hardware"]["device"] == name


@pytest.mark.parametrize(
    "message",
    [
        "DefaultCPUAllocator: can't allocate memory: you tried to allocate 8 bytes",
        "DefaultCPUAllocator: not enough memory: you tried to allocate 8 bytes",
        "MPS backend out of memory",
        "CUDA error: out of memory",
        "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling cublasCreate(handle)",
    ],
)
def test_running_out_of_memory_is_recognised_as_each_system_puts_it(message):
    with pytest.raises(MemoryError), torch_session():
        raise RuntimeError(message)
