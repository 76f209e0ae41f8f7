"""Every download here is from a stand-in for Hugging Face that the test starts on 127.0.0.1."""

import hashlib
import http.server
import json
import shutil
import threading
import time

import huggingface_hub
import numpy as np
import pytest
import torch
import transformers

from pstrain.errors import InputError
from pstrain.neural import checkpoint, notice, runtime
from pstrain.neural.checkpoint import EncoderCheckpoint
from pstrain.neural.encoder import Encoder

NAME = "ann/encoder"
SAMPLES = np.random.default_rng(0).normal(0, 0.1, 8000).astype(np.float32)


class Hub(http.server.BaseHTTPRequestHandler):
    """Serves the files of `server.folder` as the repository NAME."""

    def do_HEAD(self):
        self.server.requests.append(self.path)
        repository, _, rest = self.path.partition("/resolve/")
        path = self.server.folder / rest.rpartition("/")[2]
        if (self.command, path.name) == self.server.hangs_up_on and self.command == "HEAD":
            return b""
        is_found = repository == f"/{NAME}" and path.is_file()
        content = path.read_bytes() if is_found else b""
        status = 200 if is_found else 404
        if is_found and self.server.serves_ranges and "Range" in self.headers:
            first, last = self.headers["Range"].removeprefix("bytes=").split("-")
            status, content = 206, content[int(first) : int(last or len(content)) + 1]
        self.send_response(status)
        if not is_found:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content[:10] if (self.command, path.name) == self.server.hangs_up_on else content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(whisper, tmp_path, monkeypatch):
    server = http.server.HTTPServer(("127.0.0.1", 0), Hub)
    server.folder = shutil.copytree(whisper, tmp_path / "repository")
    server.requests = []
    server.hangs_up_on = None
    server.serves_ranges = False
    address = f"http://127.0.0.1:{server.server_port}"
    constants = huggingface_hub.constants
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(huggingface_hub.hf_api.api, "endpoint", address)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(time, "sleep", lambda seconds: None)  # between the library's retries
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    yield server
    server.shutdown()
    server.server_close()


def change(path, settings):
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))


def assert_same_states(name, original):
    expected = Encoder(str(original)).states(SAMPLES)
    torch.testing.assert_close(Encoder(str(name)).states(SAMPLES), expected, atol=0, rtol=0)


@pytest.mark.parametrize("method", ["HEAD", "GET"])
@pytest.mark.parametrize("file", ["config.json", "model.safetensors"])
def test_a_dropped_connection_is_one_line_and_the_next_try_works(
    hub, whisper, caplog, method, file
):
    hub.hangs_up_on = (method, file)
    with runtime.using(1), pytest.raises(InputError, match="could not be downloaded") as caught:
        Encoder(NAME)
    assert "\n" not in str(caught.value)
    assert not [record for record in caplog.records if record.levelname == "WARNING"]
    hub.hangs_up_on = None
    assert_same_states(NAME, whisper)


def test_only_the_needed_layers_are_downloaded_and_then_deleted(hub, whisper):
    hub.serves_ranges = True
    whole = EncoderCheckpoint(str(whisper))
    with checkpoint.lower_layers(NAME, 1) as part:
        assert part.fingerprint(1) == whole.fingerprint(1) == Encoder(str(whisper), 1).fingerprint
        name = "encoder.conv2.weight"
        np.testing.assert_array_equal(part.tensor(name), whole.tensor(name))
        for name in "encoder.layers.1.fc1.weight", "decoder.layers.0.fc1.weight":
            assert whole.has(name) and not part.has(name)
    assert not part.folder.exists()


@pytest.mark.parametrize("serves_ranges", [False, True])
def test_a_part_that_does_not_arrive_is_one_line(hub, serves_ranges):
    hub.serves_ranges = serves_ranges
    hub.hangs_up_on = ("GET", "model.safetensors")
    with pytest.raises(InputError, match="could not be downloaded"):
        checkpoint.lower_layers(NAME, 1).__enter__()


def test_the_extractor_may_be_part_of_a_processor(hub, whisper):
    old_file = hub.folder / "preprocessor_config.json"
    nested = {"feature_extractor": json.loads(old_file.read_text())}
    (hub.folder / "processor_config.json").write_text(json.dumps(nested))
    old_file.unlink()
    assert_same_states(NAME, whisper)
    hub.requests.clear()
    Encoder(NAME)
    assert not hub.requests


@pytest.mark.parametrize("file", ["config.json", "preprocessor_config.json", "model.safetensors"])
def test_the_file_that_is_missing_is_named(hub, file):
    (hub.folder / file).unlink()
    with pytest.raises(InputError, match=f"{NAME} has no {file}"):
        Encoder(NAME)


@pytest.mark.parametrize(
    "settings",
    [
        {"attn_implementation": "kernels-community/flash-attn2"},
        {"_attn_implementation": "kernels-community/flash-attn2"},
        {"_attn_implementation_internal": "flash_attention_2"},
        {"auto_map": {"AutoModel": "own.Model", "AutoConfig": "ann/code--own.Config"}},
        {"transformers_weights": "adapter_model.bin"},
        {"output_attentions": True, "return_dict": False},
    ],
    ids=lambda settings: next(iter(settings)),
)
def test_a_config_gives_only_the_networks_shape(hub, whisper, settings):
    change(hub.folder / "config.json", settings)
    change(hub.folder / "preprocessor_config.json", {"auto_map": {"AutoFeatureExtractor": "own.F"}})
    (hub.folder / "own.py").write_text("raise SystemExit('the code was run')")
    assert_same_states(NAME, whisper)
    fetched = {path.rpartition("/")[2] for path in hub.requests if "/resolve/" in path}
    assert fetched == {"config.json", "preprocessor_config.json", "model.safetensors"}
    assert not [path for path in hub.requests if "kernels" in path]
    assert_same_states(hub.folder, whisper)


def test_the_library_swaps_in_no_layers_from_the_hub(whisper, wav2vec2):
    for folder in whisper, wav2vec2:
        assert not any(getattr(x, "use_kernels", 0) for x in Encoder(str(folder)).network.modules())


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"quantization_config": {"quant_method": "mxfp4"}}, "is quantised"),
        ({"activation_function": "unheard of"}, "cannot be loaded as an encoder: .*unheard of"),
        ({"d_model": "wide"}, "cannot be loaded as an encoder: .*d_model"),
    ],
)
def test_settings_that_cannot_be_followed_are_refused(hub, settings, cause):
    change(hub.folder / "config.json", settings)
    with pytest.raises(InputError, match=cause):
        Encoder(NAME)


def test_weights_may_be_in_parts_but_never_pickled(whisper, tmp_path):
    whole = transformers.WhisperModel.from_pretrained(whisper)
    whole.save_pretrained(tmp_path, max_shard_size="500KB")
    shutil.copy(whisper / "preprocessor_config.json", tmp_path)
    assert_same_states(tmp_path, whisper)
    torch.save(whole.state_dict(), tmp_path / "weights.bin")
    pickled = dict.fromkeys(whole.state_dict(), "weights.bin")
    change(tmp_path / "model.safetensors.index.json", {"weight_map": pickled})
    with pytest.raises(InputError, match="cannot be loaded as an encoder"):
        Encoder(str(tmp_path))


def test_an_export_fetches_the_encoders_terms_once(hub):
    (hub.folder / "README.md").write_text("---\nlicense: cc-by-nc-4.0\n---\n")
    (hub.folder / "LICENSE.md").write_text("Not for sale.")
    text = notice.text(EncoderCheckpoint(NAME))
    assert f"https://huggingface.co/{NAME}" in text
    assert "cc-by-nc-4.0" in text and "Not for sale." in text
    hub.requests.clear()
    assert notice.text(EncoderCheckpoint(NAME)) == text
    assert not hub.requests
