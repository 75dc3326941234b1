import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from gr_fssei.core.errors import ModelError, UsageError
from gr_fssei.learning.dataset import Plan, simulate
from gr_fssei.learning.episodes import EpisodeSampler, orthogonality_loss, prototype_loss
from gr_fssei.learning.shipped import CURRICULA, make_model
from gr_fssei.model.bundle import load_model, shipped_models
from gr_fssei.model.runtime import build_encoder, load_encoder, one_thread
from gr_fssei.pipeline.fingerprint import Fingerprinter
from gr_fssei.signals.registry import FAMILIES, load_profile
from gr_fssei.signals.simulation import complex_normal
from gr_fssei.signals.wifi.synthesise import WifiFleet

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA card")


def random_slices(model, rng, count=37):
    return complex_normal(count * model.card.architecture.window, rng).reshape(count, -1)


def copy_of(name, folder):
    folder.mkdir()
    for file, data in load_model(name).files.items():
        (folder / file).write_bytes(data)
    return folder


def test_every_family_ships_a_model_made_for_it():
    assert shipped_models() == FAMILIES
    assert all(load_model(name).profile == load_profile(name) for name in FAMILIES)


@pytest.mark.parametrize("name", shipped_models())
def test_shipped_models_are_small(name):
    model = load_model(name)
    assert sum(map(len, model.files.values())) < 1_000_000
    assert sum(weights.numel() for weights in build_encoder(model).parameters()) <= 145_000


@pytest.mark.parametrize("name", shipped_models())
def test_frozen_torchscript_gives_what_the_module_gives(name, rng):
    model = load_model(name)
    frozen, slices = load_encoder(model, "cpu"), random_slices(model, rng)
    assert isinstance(frozen.module, torch.jit.ScriptModule) and not list(
        frozen.module.parameters()
    )
    assert load_encoder(load_model(name), "cpu") is frozen
    with torch.no_grad():
        eager = build_encoder(model)(torch.view_as_real(torch.from_numpy(slices)))
    np.testing.assert_allclose(frozen.embed(slices), np.stack(eager), atol=2e-3, rtol=1e-4)


@needs_cuda
@pytest.mark.parametrize("name", shipped_models())
def test_cuda_embeds_as_the_cpu_does(name, rng):
    model = load_model(name)
    slices = random_slices(model, rng, 1500)
    on_card, on_cpu = (load_encoder(model, compute).embed(slices) for compute in ("cuda", "cpu"))
    np.testing.assert_allclose(on_card, on_cpu, atol=1e-2, rtol=1e-3)


@needs_cuda
def test_cuda_gives_the_cpus_verdicts(scene):
    assert [
        record.device for record in scene.identify(scene.air.samples, compute="cuda")
    ] == scene.senders


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a CUDA card")
def test_cuda_without_a_card_is_a_clear_error():
    with pytest.raises(UsageError, match="no CUDA card"):
        load_encoder(load_model("wifi"), "cuda")


def test_running_a_model_leaves_the_callers_torch_alone(wifi):
    threads, state = torch.get_num_threads(), torch.get_rng_state()
    build_encoder(load_model("wifi"))
    wifi.identify(wifi.air.samples)
    assert torch.get_num_threads() == threads and torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "Upgrade gr-fssei"),
        ({"conditioning": 99}, "conditioning version 99"),
        ({"architecture": {"window": 312, "stem": 8, "embedding": 88}}, "do not fit"),
        ({"calibration": {"spreads": []}}, "invalid"),
    ],
)
def test_a_model_for_something_else_is_refused(tmp_path, change, message):
    card = copy_of("wifi", tmp_path / "model") / "model.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | change))
    with pytest.raises(ModelError, match=message):
        load_encoder(load_model(card.parent), "cpu")


def test_a_pickle_is_not_taken_for_weights(tmp_path):
    folder = copy_of("wifi", tmp_path / "model")
    torch.save({"stem.weight": torch.zeros(1)}, folder / "model.safetensors")
    with pytest.raises(ModelError, match="damaged"):
        load_model(folder)


def test_prototype_loss_is_the_softmax_of_scaled_distances():
    embeddings = torch.tensor(
        [[[[-1.0], [1.0], [0.5]], [[1.0], [3.0], [0.0]]]]
    )  # prototypes 0 and 2
    loss, accuracy = prototype_loss(embeddings, shots=2, temperature=2)
    assert loss.item() == pytest.approx((np.log1p(np.exp(-1)) + np.log1p(np.exp(2))) / 2)
    assert accuracy == 0.5


def test_orthogonality_loss_sees_shared_information():
    one, other = torch.randn(2, 4000, 16, generator=torch.Generator().manual_seed(0))
    assert orthogonality_loss(one, 5 * other + 3).item() == pytest.approx(1, abs=0.1)
    assert orthogonality_loss(one, 5 * one + 3).item() == pytest.approx(18, abs=1)


def test_an_episodes_queries_come_from_other_sessions_than_its_support(rng):
    data = simulate(load_profile("wifi"), [Plan(WifiFleet(), 2, 6, 3, 3)], rng)
    rows = EpisodeSampler(data.makes, data.devices, data.sessions, 0 * data.makes, 5, 2, 4).draw(
        rng
    )
    devices, sessions = data.devices[rows], data.sessions[rows]
    assert (devices == devices[:, :1]).all() and len(set(devices[:, 0])) == 5
    assert (sessions[:, 0] == sessions[:, 1]).all() and (sessions[:, 2:] != sessions[:, :1]).all()


def test_a_short_run_of_the_shipped_recipe_learns(tmp_path, rng):
    full, fleet = CURRICULA["wifi"], WifiFleet()
    short = replace(
        full,
        recipe=full.recipe.model_copy(update={"steps": 500, "ways": 16}),
        training=[Plan(fleet, 1, 800, 2, 4)],
        plain=[Plan(fleet, 1, 100, 2, 3)],
        rough=[Plan(fleet, 1, 100, 3, 3)],
        steady=[[Plan(fleet, 1, 60, 2, 5)]],
    )
    with one_thread():
        make_model("wifi", tmp_path, short)
    unseen = simulate(load_profile("wifi"), [Plan(fleet, 1, 16, 2, 10)], rng)
    embeddings = torch.tensor(
        Fingerprinter(load_model(tmp_path), "cpu").embed(unseen.analysis.slices)
    )
    assert prototype_loss(embeddings.reshape(1, 16, 20, -1), shots=10, temperature=1)[1] > 0.7
