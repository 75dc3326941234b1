"""The field's data sets, on small files of the same layout."""

import json
import pickle

import numpy as np
import pytest
from scipy.signal import resample_poly

import gr_fssei
from gr_fssei.core.errors import RecordingError
from gr_fssei.learning.reception import receive
from gr_fssei.signals.simulation import complex_normal
from gr_fssei.signals.wifi.synthesise import WifiFleet

ORACLE = ("--profile", "oracle", "--labels", "filename:X310_([^_]+)", "--sessions", "folder")


def write_oracle(folder, rng):
    fleet = WifiFleet(
        sample_rate=5e6,
        frames=((300, 6),),
        delay_spread_s=(2e-7, 2e-7),
        carrier_ppm=2,
        drift_ppm=0.1,
    )
    for serial, radio in zip(("3123D52", "3123D54", "3123D58"), fleet.draw(3, rng), strict=True):
        for feet in ("2ft", "14ft"):
            samples = receive(
                [burst[24:-24] for burst in radio.transmit(40, rng)], rng, gap=0
            ).samples
            stem = folder / feet / f"WiFi_air_X310_{serial}_{feet}_run1"
            stem.parent.mkdir(exist_ok=True, parents=True)
            samples.astype(np.complex128).tofile(f"{stem}.sigmf-data")
            metadata = {
                "global": {"core:datatype": "cf32", "core:sample_rate": 5e6},
                "captures": [
                    {
                        "core:sample_start": 0,
                        "core:time": "2019-10-01T23:26:27Z",
                        "frequency": 2450000000,
                    }
                ],
                "annotations": [{"core:sample_start": 0, "core:sample_count": samples.size}],
            }
            stem.with_suffix(".sigmf-meta").write_text(json.dumps({"_metadata": metadata}))


def test_the_real_oracle_slice(data, fssei):
    outcome = fssei("detect", data / "oracle", "--profile", "oracle", "--json")
    np.testing.assert_allclose(
        [r["start_offset"] for r in outcome.records], 430 + 9600 * np.arange(14), atol=2
    )
    assert outcome.records[0]["center_frequency"] == 2.45e9 and "warning" not in outcome.err


def test_the_oracle_profile_enrols_with_the_wifi_model(fssei, tmp_path, rng):
    write_oracle(tmp_path, rng)
    assert not fssei("enroll", tmp_path / "g", tmp_path / "2ft", *ORACLE[:4]).err
    records = fssei("identify", tmp_path / "g", tmp_path / "14ft", "--json").records
    assert (
        len(records) == 120 and np.mean([f"_{r['device']}_" in r["source"] for r in records]) > 0.95
    )


def test_the_papers_experiment_runs_on_oracles_layout(fssei, tmp_path, rng):
    write_oracle(tmp_path / "data", rng)
    out = fssei(
        "train",
        tmp_path / "data",
        *ORACLE,
        "--recipe",
        "paper",
        "--steps",
        12,
        "--out",
        tmp_path / "m",
    )
    assert (
        "5-way 10-shot" in out.out
        and "cfo_hz [-30.0, 50.0]" in out.out
        and "3 ways, not 5" in out.err
    )
    options = ("--model", tmp_path / "m", "--shots", 10, "--episodes", 48, "--json")
    (figures,) = fssei("evaluate", tmp_path / "data", *ORACLE[2:], *options).records
    assert any("perturbed" in note for note in figures["notes"])
    (row,) = (
        r
        for r in figures["episodes"]
        if (r["protocol"], r["method"]) == ("same session", "encoder alone")
    )
    assert row["devices"] == "trained on" and row["accuracy"] > 0.5


@pytest.fixture
def wisig(tmp_path, rng):
    def signals(radio):
        pieces = np.array(
            [resample_poly(burst[24:300], 5, 4)[:256] for burst in radio.transmit(20, rng)]
        )
        pieces += 0.05 * complex_normal(pieces.size, rng).reshape(pieces.shape)
        return np.stack([pieces.real, pieces.imag], axis=2).astype(float)

    radios = WifiFleet(carrier_ppm=40).draw(3, rng)
    data = [
        [[[signals(radio), np.zeros((20, 256, 2))] for _ in range(2)] for _ in range(2)]
        for radio in radios
    ]
    data[0][1][1][0] = np.zeros((0, 256, 2))
    lists = {
        "tx_list": ["1-1", "1-10", "20-7"],
        "rx_list": ["1-1", "7-7"],
        "capture_date_list": ["2021_03_01", "2021_03_08"],
    }
    (tmp_path / "Small.pkl").write_bytes(
        pickle.dumps(lists | {"equalized_list": [0, 1], "data": data})
    )
    return tmp_path / "Small.pkl", radios


def test_wisig_pieces_give_their_carrier(wisig):
    path, radios = wisig
    records = list(gr_fssei.detect(path, "wifi"))
    assert len(records) == 11 * 20 and records[1].start_offset == 256
    assert records[0].source == f"{path}/1-1/2021_03_01@1-1"
    assert np.mean([r.cfo_hz for r in records[:60]]) / 2450 == pytest.approx(
        radios[0].carrier_ppm, abs=1.5
    )


def test_wisig_trains_on_one_day_and_evaluates_on_both(wisig, tmp_path):
    how = {"labels": "folder", "sessions": "filename:^[^@]+"}
    trained = gr_fssei.train(
        wisig[0], tmp_path / "m", profile="wifi", train_sessions=["2021_03_01"], steps=20, **how
    )
    assert sum(trained.bursts.values()) == 6 * 20
    evaluation = gr_fssei.evaluate(wisig[0], model=tmp_path / "m", shots=[5], episodes=50, **how)
    cells = {
        (r["enrolled"], r["queried"]): r["accuracy"]
        for r in evaluation.tables["session_matrix"]
        if r["method"] == "model"
    }
    assert cells["2021_03_01", "2021_03_08"] > 0.8


def test_a_pickle_runs_no_code(tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    for content in (pickle.dumps(Touch()), pickle.dumps([1, 2]), b"junk"):
        (tmp_path / "x.pkl").write_bytes(content)
        with pytest.raises(RecordingError, match="not a WiSig data set"):
            list(gr_fssei.detect(tmp_path / "x.pkl", "wifi"))
    assert not (tmp_path / "touched").exists()
