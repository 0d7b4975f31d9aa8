"""A real llama-server on loopback, with a small chat model that is converted from Hugging Face's format."""

import json
import subprocess
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download

from tests import toy
from trainer.models.tensor_files import read_tensors

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# The key in a GGUF file of each size in config.json.
_SIZES = {
    "llama.block_count": "num_hidden_layers",
    "llama.context_length": "max_position_embeddings",
    "llama.embedding_length": "hidden_size",
    "llama.feed_forward_length": "intermediate_size",
    "llama.attention.head_count": "num_attention_heads",
    "llama.attention.head_count_kv": "num_key_value_heads",
    "tokenizer.ggml.bos_token_id": "bos_token_id",
    "tokenizer.ggml.eos_token_id": "eos_token_id",
}


def _download(name):
    return Path(hf_hub_download(MODEL, name)).read_bytes()


def _add_tokenizer(file):
    definition = json.loads(_download("tokenizer.json"))
    pieces = {number: piece for piece, number in definition["model"]["vocab"].items()}
    kinds = dict.fromkeys(range(len(pieces)), gguf.TokenType.NORMAL)
    kinds |= {added["id"]: gguf.TokenType.CONTROL for added in definition["added_tokens"]}
    merges = definition["model"]["merges"]
    file.add_string("tokenizer.ggml.model", "gpt2")
    file.add_string("tokenizer.ggml.pre", "smollm")
    file.add_array("tokenizer.ggml.tokens", [pieces[number] for number in kinds])
    file.add_array("tokenizer.ggml.token_type", list(map(int, kinds.values())))
    file.add_array(
        "tokenizer.ggml.merges", merges if isinstance(merges[0], str) else list(map(" ".join, merges))
    )
    file.add_string(
        "tokenizer.chat_template", json.loads(_download("tokenizer_config.json"))["chat_template"]
    )


def write_gguf(path):
    config = json.loads(_download("config.json"))
    file = gguf.GGUFWriter(path, "llama")
    for key, name in _SIZES.items():
        file.add_uint32(key, config[name])
    file.add_float32("llama.attention.layer_norm_rms_epsilon", config["rms_norm_eps"])
    file.add_float32("llama.rope.freq_base", config["rope_theta"])
    _add_tokenizer(file)

    # llama.cpp's rotary positions pair a head's rows 2i and 2i + 1, so its halves are interleaved.
    head_size = config["hidden_size"] // config["num_attention_heads"]
    interleaved = np.arange(head_size).reshape(2, -1).T.ravel()
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in read_tensors(_download, MODEL).items():
        if ".q_proj." in name or ".k_proj." in name:
            tensor = np.concatenate(
                [head[interleaved] for head in np.split(tensor, len(tensor) // head_size)]
            )
        stored = tensor.astype(np.float16) if tensor.ndim > 1 else tensor
        file.add_tensor(f"{names[name.removesuffix('.weight')]}.weight", stored)
    file.write_header_to_file()
    file.write_kv_data_to_file()
    file.write_tensors_to_file()
    file.close()


def _is_ready(url):
    with (
        suppress(OSError),
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}/health"),
    ):
        return True
    return False


@contextmanager
def running(executable, folder, *flags):
    """Yields the endpoint of a server that is started with these further flags."""
    write_gguf(folder / "model.gguf")
    port = toy.free_port()
    command = [
        executable,
        "--model",
        folder / "model.gguf",
        "--host",
        "127.0.0.1",
        "--port",
        port,
        "--offline",
    ]
    with (
        (folder / "server.log").open("w") as log,
        subprocess.Popen([*map(str, command), *map(str, flags)], stdout=log, stderr=log) as server,
    ):
        try:
            toy.wait_for(lambda: _is_ready(f"http://127.0.0.1:{port}"), server)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()
