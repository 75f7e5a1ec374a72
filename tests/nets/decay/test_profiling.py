import csv
import json
import shutil
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from click.testing import CliRunner

from certify import InputError
from nets.decay import law
from nets.decay.command import profile as profile_command
from nets.decay.profiling import compare_profiles, profile
from nets.decay.windows import cut_windows, read_prose

transformers = pytest.importorskip("transformers")


def rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def edited(folder, target, **changes):
    shutil.copytree(folder, target)
    config = target / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | changes))
    return target


def test_the_command_prints_and_writes_one_result(llama, tmp_path):
    arguments = [str(llama), "--length", "128", "--json", "--out", str(tmp_path), "--plot", str(tmp_path / "a.svg")]
    found = json.loads(CliRunner().invoke(profile_command, arguments, catch_exceptions=False).stdout)
    assert found == json.loads((tmp_path / "profile.json").read_text())
    assert found["gamma_pade"] == law.gamma_pade(500, 128) and found["gap"] == found["gamma"] - found["gamma_pade"]
    assert found["horizon_interval"][0] < found["horizon"] == law.horizon(500, found["gamma"])
    assert found["interval"][0] < found["gamma"] < found["interval"][1] and found["regime"] == "Phase A"
    assert found["spread"][0] <= found["gamma"] <= found["spread"][1]
    heads = [head["gamma"] for layer in found["layers"] for head in layer["heads"]]
    assert [float(row["gamma"]) for row in rows(tmp_path / "heads.csv")] == heads and len(heads) == 8
    assert (tmp_path / "profile.png").read_bytes().startswith(b"\x89PNG") and (tmp_path / "a.svg").exists()

    # The baseline again, from the written curve alone.
    curve = np.array([float(row["attention"]) for row in rows(tmp_path / "curve.csv")])
    edges = np.unique(np.geomspace(8, 65, 21).round().astype(int))
    bins = np.split(np.arange(len(curve)), edges)[1:-1]
    slope = np.polyfit([np.log(d).mean() for d in bins], [np.log(curve[d].mean()) for d in bins], 1)[0]
    assert found["gamma"] == pytest.approx(-slope)


def test_a_comparison_keeps_names_as_text(llama, tiny_model, saved, tmp_path, monkeypatch):
    name = "=1+[red]$\\frac{$"
    monkeypatch.chdir(saved(tiny_model("gpt2", max_position_embeddings=64), name).parent)
    comparison = compare_profiles([llama, name], windows=2)
    assert [(each.length, each.gamma_pade is None) for each in comparison.models] == [(64, False), (64, True)]
    assert name in str(comparison) and name in str(comparison.models[1])
    comparison.save(tmp_path)
    assert rows(tmp_path / "summary.csv")[1]["model"] == rows(tmp_path / "decomposition.csv")[1]["model"] == f"'{name}"
    assert len(list(tmp_path.glob("**/*.png"))) == 3


def test_config_only_needs_no_weights(llama, tmp_path):
    shutil.copy(llama / "config.json", tmp_path)
    found = profile(tmp_path, config_only=True)
    assert (found.gamma, found.length, found.gamma_pade) == (None, 256, law.gamma_pade(500, 256))
    assert "configuration alone" in str(found) and "predicted regime" in str(
        compare_profiles([tmp_path, llama], config_only=True)
    )
    with pytest.raises(InputError, match="tokenizer"):
        profile(tmp_path)


def test_the_chapters_protocol_is_seeded(llama):
    first, again, other = (profile(llama, protocol="chapter", windows=3, seed=seed) for seed in (0, 0, 1))
    assert first.gamma == again.gamma != other.gamma
    assert first.length == 250 and [point.distance for point in first.shape.points] == pytest.approx([30, 50, 100, 200])


def test_a_sliding_window_bounds_the_fit(tiny_model, saved):
    folder = saved(tiny_model("mistral", num_key_value_heads=2, sliding_window=40))
    long, short = (profile(folder, length=length, windows=2) for length in (128, 40))
    assert (long.sliding_window, long.protocol.farthest, short.sliding_window) == (True, 39, False)


def test_a_half_precision_checkpoint_is_measured_in_float32(tiny_model, saved):
    model = tiny_model("llama").bfloat16()
    half, full = saved(model), saved(model.float())
    assert profile(half, length=64).gamma == profile(full, length=64).gamma


def test_a_text_of_one_window_has_no_regime(llama, tmp_path):
    (tmp_path / "text").write_text(read_prose(None, False)[:100])
    found = profile(llama, text=tmp_path / "text", length=64)
    assert (found.sample.windows, found.interval, found.regime) == (1, None, "undecided")
    assert "One window" in str(found)
    with pytest.raises(InputError, match=r"too short: 100 tokens.*at most 100"):
        profile(llama, text=tmp_path / "text", length=128)
    (tmp_path / "text").write_text("")
    with pytest.raises(InputError, match="too short: 0 tokens"):
        profile(llama, text=tmp_path / "text")


def test_line_ends_a_byte_order_mark_and_loose_accents_change_nothing(tmp_path):
    (tmp_path / "text").write_bytes("\ufeffone  two\r\n\r\n\tthe\u0301\r\n".encode())
    assert read_prose(tmp_path / "text", False) == "one two th\xe9"
    assert read_prose(tmp_path / "text", True) == "one  two\n\n\tth\xe9\n"


def test_the_start_token_opens_each_window_and_cannot_be_typed(byte_tokenizer):
    windows = cut_windows("a<s>b" * 40, byte_tokenizer(opens=True), 32, 3)
    assert windows.shape == (3, 32) and (windows[:, 0] == 0).all() and (windows[:, 1:] != 0).all()
    assert (cut_windows("a<s>b" * 40, byte_tokenizer(), 32, 3) != 0).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"length": 257}, "past the model's context of 256"),
        ({"length": 257, "config_only": True}, "past the model's context of 256"),
        ({"length": 0}, "length must be"),
        ({"length": 64.5}, "length must be"),
        ({"length": 100, "protocol": "chapter"}, "from 150"),
        ({"windows": 10**6}, "windows must be"),
        ({"seed": -1}, "seed must be"),
        ({"protocol": "mine"}, "baseline or chapter"),
        ({"protocol": "chapter", "text": "a.txt"}, "takes no text"),
        ({"text": "absent.txt"}, "absent.txt: No such file"),
        ({"device": "tpu"}, "device must be"),
    ],
)
def test_bad_options(llama, options, message):
    with pytest.raises(InputError, match=message):
        profile(llama, **options)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model_type": "t5", "is_encoder_decoder": True}, "t5 is not a causal"),
        ({"model_type": "unheard-of"}, "cannot load the configuration.*unheard-of"),
        ({"num_hidden_layers": 3}, "lacks model.layers.2"),
        ({"quantization_config": {"quant_method": "gptq", "bits": 4}}, "quantised"),
        ({"rope_parameters": {"rope_type": "default", "rope_theta": -1.0}}, "positive number"),
    ],
)
def test_bad_models(llama, tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        profile(edited(llama, tmp_path / "model", **changes))


def test_broken_weights_and_missing_folders(llama, tmp_path):
    (edited(llama, tmp_path / "model") / "model.safetensors").write_bytes(b"cut short")
    for path, message in (("model", "cannot load the weights"), ("absent", "no such folder"), (".", "config.json")):
        with pytest.raises(InputError, match=message):
            profile(tmp_path / path)


def test_a_models_own_code_is_never_run(llama, tmp_path):
    own = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    unknown = edited(llama, tmp_path / "unknown", model_type="own", auto_map=own)
    known = edited(llama, tmp_path / "known", auto_map=own, attn_implementation="someone/kernel")
    for folder in (unknown, known):
        (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(InputError, match="never runs a model's code"):
        profile(unknown)
    assert profile(known, length=32).architecture == "llama" and not (tmp_path / "ran").exists()


@pytest.fixture
def empty_hub(monkeypatch, tmp_path):
    """Points the hub's client at a local server that has no models, and at an empty cache."""
    from huggingface_hub import constants

    class NotFound(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(404)
            self.send_header("X-Error-Code", "RepoNotFound")
            self.end_headers()

        do_GET = do_HEAD

    with HTTPServer(("127.0.0.1", 0), NotFound) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        settings = {"ENDPOINT": address, "HUGGINGFACE_CO_URL_TEMPLATE": template, "HF_HUB_CACHE": str(tmp_path)}
        for name, value in (settings | {"HF_HUB_OFFLINE": False, "HF_HUB_DISABLE_IMPLICIT_TOKEN": True}).items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield constants
        server.shutdown()


def test_an_unknown_model_is_told_from_no_network(empty_hub, monkeypatch):
    with pytest.raises(InputError, match=r"someone/something: .*no such model"):
        profile("someone/something")
    monkeypatch.setattr(empty_hub, "HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match="cannot be reached"):
        profile("someone/something")


def test_a_fault_in_the_client_is_not_taken_for_no_network(empty_hub, monkeypatch):
    monkeypatch.setattr("nets.decay.loading.get_hf_file_metadata", lambda _: 1 / 0)
    with pytest.raises(InputError, match="no such model"):
        profile("someone/something")


def test_a_gate_is_not_run_and_does_not_wait_when_the_hub_does_not_answer(empty_hub, monkeypatch):
    from gates import CannotRun
    from gates.claims.decay import profiled

    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        template = empty_hub.HUGGINGFACE_CO_URL_TEMPLATE.replace(empty_hub.ENDPOINT, address)
        monkeypatch.setattr(empty_hub, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(empty_hub, "ENDPOINT", address)
        with pytest.raises(CannotRun, match="cannot be reached"):
            profiled("someone/something")
    assert not waits


def test_an_earlier_measurement_is_not_left_beside_a_later_prediction(llama, tmp_path):
    for name in ("curve.csv", "profile.png", "notes.txt"):
        (tmp_path / name).touch()
    profile(llama, config_only=True).save(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"profile.json", "summary.csv", "notes.txt"}


def test_without_transformers_the_message_names_the_extra(llama, command, tmp_path):
    (tmp_path / "transformers.py").write_text("raise ModuleNotFoundError")  # the command's folder comes first
    done = command("nets", "profile", llama)
    assert done.status == 2
    assert "[hub]" in done.err
