"""pytorch_model.bin, as PyTorch writes it and as an attacker might."""

import io
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

from maskmill import InputError
from tests import toy
from trainer.models.tensor_files import read_tensors

SAVE = """
import sys, torch, safetensors.torch
layer = torch.nn.Linear(3, 2)
values = torch.randn(4, 6)
state = layer.state_dict()
state.update(
    parameter=layer.weight, half=values.half(), double=values.double(), brain=values.bfloat16().T,
    part=values[1:, ::2], tied=values, scalar=torch.tensor(2.5), ids=torch.arange(3).expand(2, 3), step=7,
)
torch.save(state, f"{sys.argv[1]}/archive")
torch.save(state, f"{sys.argv[1]}/bare", _use_new_zipfile_serialization=False)
floats = {name: t.detach().clone().contiguous() for name, t in state.items() if name not in ("ids", "step")}
safetensors.torch.save_file(floats, f"{sys.argv[1]}/safe")
safetensors.torch.save_file({name: t.float() for name, t in floats.items()}, f"{sys.argv[1]}/expected")
"""


def read(content, name="pytorch_model.bin"):
    return read_tensors({name: content}.get, "it")


@pytest.mark.slow
def test_what_torch_saves_is_read_without_it(peer_python, tmp_path):
    toy.run("-c", SAVE, tmp_path, python=peer_python)
    expected = read((tmp_path / "expected").read_bytes(), "model.safetensors")
    assert len(expected) == 9
    np.testing.assert_equal(read((tmp_path / "safe").read_bytes(), "model.safetensors"), expected)
    for form in ("archive", "bare"):
        content = (tmp_path / form).read_bytes()
        np.testing.assert_equal(read(content), expected)
        with pytest.raises(InputError, match="damaged"):
            read(content[: len(content) // 2])


def archive(pickled, storage=b""):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as members:
        members.writestr("model/data.pkl", pickled)
        members.writestr("model/data/0", storage)
    return stream.getvalue()


@pytest.mark.parametrize("container", [bytes, archive])
def test_code_in_a_file_never_runs(tmp_path, container):
    class Code:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    with pytest.raises(InputError, match="never runs code"):
        read(container(pickle.dumps({"weight": Code()})))
    assert not (tmp_path / "ran").exists()


def vector(offset, length, stride):
    """Return a file with one view of four floats, in pickle's text opcodes."""
    storage = "(Vstorage\nctorch\nFloatStorage\nV0\nVcpu\nI4\ntQ"
    tensor = f"ctorch._utils\n_rebuild_tensor_v2\n({storage}I{offset}\n(I{length}\nt(I{stride}\nttR"
    return archive(f"(Vweight\n{tensor}d.".encode(), np.arange(4, dtype="<f4").tobytes())


@pytest.mark.parametrize("view", [(3, 2, 1), (-1, 2, 1), (0, 2, 9), (0, 2, -1), (0, 10**12, 0)])
def test_a_view_cannot_leave_its_storage(view):
    assert read(vector(1, 2, 2))["weight"].tolist() == [1, 3]
    with pytest.raises(InputError, match="damaged"):
        read(vector(*view))
