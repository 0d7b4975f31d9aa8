"""The fused kernels, and the real TPU compiler. libtpu is only ever loaded with the network taken away."""

import json
import os
import sys

import pytest

from tests import toy
from tests.trainer import small_models

pytestmark = pytest.mark.slow

KERNELS = """
from functools import partial
from trainer.backends.jax.kernels import as_kernel, choose_kernel, cudnn, disagreement, splash
from trainer.models.families.bert import BertConfig

for fused in (partial(splash, interpret=True), partial(cudnn, implementation="xla")):
    for window, is_packed in ((None, False), (9, True)):
        print(disagreement(as_kernel(fused), 64, "float32", window, is_packed))
print(choose_kernel("gpu", "bfloat16", BertConfig())[1].splitlines()[0])
"""


def test_the_kernels_match_plain_attention_and_a_missing_one_is_explained():
    *errors, without_a_gpu = toy.run("-c", KERNELS, env={"KERAS_BACKEND": "jax"}).out.splitlines()
    assert len(errors) == 4 and max(map(float, errors)) < 1e-4
    assert without_a_gpu.startswith("plain, as cuDNN refuses")


LOWERED = """
import sys, jax, trainer
from trainer.backends.jax import topology

class Lowering(topology.AbsentTpu):
    def memory_of(self, program, batch, numbers):
        return {"program": program.trace(batch, numbers).lower(lowering_platforms=("tpu",)).as_text()}

def describe(name, options):
    devices = Lowering(options, jax.devices())
    devices._platform = "tpu"
    return devices

topology.describe_tpu = describe
flags = {"compile_for": "v5e:2x2", "precision": "bfloat16", "recompute": True}
print(trainer.pretrain(*sys.argv[1:], None, **flags)["program"])
"""


@pytest.mark.parametrize("size", ["tiny", "modern-tiny"])
def test_the_step_is_lowered_for_four_tpus_with_the_kernel(size, build, corpus):
    """As far as JAX gets without libtpu."""
    environment = {"KERAS_BACKEND": "jax", "JAX_NUM_CPU_DEVICES": "4", "JAX_PLATFORMS": "cpu"}
    program = toy.run("-c", LOWERED, build(corpus, sequence_length=200), size, env=environment).out
    assert "tpu_custom_call" in program and "all_reduce" in program and "num_partitions = 4" in program


@pytest.fixture
def compile_for_v5e(libtpu):
    def run(data, model, *flags):
        command = "-m", "trainer", "pretrain", "--data", data, "--model", model, "--compile-for", "v5e:2x2"
        offline = ["-n"] if os.geteuid() == 0 else ["-rn"]
        environment = {"PYTHONPATH": str(libtpu)}
        return json.loads(
            toy.run(
                *offline, sys.executable, *command, "--json", *flags, python="unshare", env=environment
            ).out
        )

    return run


@pytest.mark.libtpu
def test_base_fits_at_length_512_and_batch_128(compile_for_v5e, build, corpus):
    report = compile_for_v5e(
        build(corpus, tokenizer=toy.TINY, sequence_length=512), "base", "--batch-size", 128
    )
    assert report["fits"] and report["fused_attention"] and 2e9 < report["bytes_per_device"] < 16 * 2**30
    assert report["flops_per_step"] == pytest.approx(128 * 512 * 6 * (85e6 + 9.4e6 + 3.6e6), rel=0.01)
    assert "without attention dropout" in report["attention"]


@pytest.mark.libtpu
def test_modernbert_compiles_and_an_absurd_batch_does_not_fit(
    compile_for_v5e, build, corpus, vocab, tmp_path
):
    shape = {"hidden_size": 128, "intermediate_size": 4096, "max_position_embeddings": 512}
    model, data = (
        small_models.write(tmp_path / "model", "modernbert", vocab, **shape),
        build(corpus, sequence_length=200),
    )
    assert compile_for_v5e(data, model, "--recompute")["fits"]
    report = compile_for_v5e(data, model, "--batch-size", 16384)
    assert not report["fits"] and report["bytes_per_device"] > 16 * 2**30
