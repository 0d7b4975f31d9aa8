"""Fused attention, which never holds the (B, heads, L, L) scores. Neither kernel has dropout here.

Keras would choose by the first device and fall back in silence, so the choice is made in this file.
"""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from trainer.models.attention import Kernel, Layout, plain_attention
from trainer.models.config import EncoderConfig
from trainer.types import Tensor

_TILE = 128  # Both kernels take lengths that are multiples of this.
Fused = Callable[[Tensor, Tensor, Tensor, Layout, int | None], Tensor]


def splash(
    query: Tensor, key: Tensor, value: Tensor, layout: Layout, radius: int | None, interpret: bool = False
) -> Tensor:
    from jax.experimental.pallas.ops.tpu import splash_attention as tpu

    _, length, heads, size = query.shape
    shape = (length, length)
    block = next(block for block in (512, 256, _TILE) if length % block == 0)
    mask = tpu.FullMask(shape) if radius is None else tpu.LocalMask(shape, (radius, radius), 0)
    sizes = ("block_q", "block_kv", "block_kv_compute", "block_q_dkv", "block_kv_dkv", "block_kv_dkv_compute")
    with jax.ensure_compile_time_eval():  # The kernel caches tables made from the mask.
        kernel = tpu.make_splash_mha_single_device(
            tpu.MultiHeadMask([mask] * heads),
            block_sizes=tpu.BlockSizes(**dict.fromkeys(sizes, block), use_fused_bwd_kernel=True),
            interpret=interpret,
        )
    by_head = (part.swapaxes(1, 2) for part in (query * size**-0.5, key, value))
    return jax.vmap(kernel)(*by_head, tpu.SegmentIds(layout.sequence_ids, layout.sequence_ids)).swapaxes(1, 2)


def cudnn(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    layout: Layout,
    radius: int | None,
    implementation: str = "cudnn",
) -> Tensor:
    attend = partial(jax.nn.dot_product_attention, query, key, value, implementation=implementation)
    if radius is None and not layout.is_packed:
        lengths = (layout.sequence_ids > 0).sum(1)
        return attend(query_seq_lengths=lengths, key_value_seq_lengths=lengths)
    # cuDNN's own window looks only backwards, so it gets a mask, one for all the heads.
    rows, length = layout.sequence_ids.shape
    return attend(mask=jnp.broadcast_to(layout.visible(radius), (rows, 1, length, length)))


def as_kernel(fused: Fused) -> Kernel:
    def kernel(
        query: Tensor, key: Tensor, value: Tensor, layout: Layout, radius: int | None, *_: object
    ) -> Tensor:
        length = query.shape[1]

        def padded(rows: Tensor) -> Tensor:
            return jnp.pad(rows, [(0, 0), (0, -length % _TILE), *[(0, 0)] * (rows.ndim - 2)])

        layout = Layout(padded(layout.sequence_ids), layout.is_packed, kernel)
        return fused(padded(query), padded(key), padded(value), layout, radius)[:, :length]

    return kernel


def disagreement(kernel: Kernel, head_size: int, dtype: str, radius: int | None, is_packed: bool) -> float:
    """How far a kernel's output and gradients are from the plain ones on a small batch, in relative norm."""
    inputs = jnp.asarray(np.random.default_rng(0).normal(size=(4, 2, 200, 2, head_size)), dtype)
    documents = np.array([[1] * 90 + [1 + is_packed] * 110, [1] * 70 + [0] * 130], np.int32)
    is_token = (documents > 0)[:, :, None, None]

    def results(attend: Kernel) -> np.ndarray:
        def output(*parts: Tensor) -> Tensor:
            layout = Layout(jnp.asarray(documents), is_packed, attend)
            return jnp.where(is_token, attend(parts[0], parts[1], parts[2], layout, radius, 0.0, None), 0)

        def with_gradients(inputs: Tensor) -> Tensor:
            values, backward = jax.vjp(output, *inputs[:3])
            return jnp.stack([values, *backward(inputs[3])])

        return np.asarray(jax.jit(with_gradients)(inputs), np.float32)

    plain = results(plain_attention)
    return float(np.linalg.norm(results(kernel) - plain) / np.linalg.norm(plain))


def choose_kernel(platform: str, precision: str, config: EncoderConfig) -> tuple[Kernel, str]:
    """The kernel, and its name. The plain one's says why."""
    if not config.fuses_attention:
        return plain_attention, "plain, as no fused kernel computes this family's attention"
    if platform == "tpu":
        return as_kernel(splash), "splash"
    if platform == "cpu":
        return plain_attention, "plain, as a CPU has no fused kernel"
    if precision == "float32":
        return plain_attention, "plain, as cuDNN's kernel needs a 16-bit --precision"
    kernel = as_kernel(cudnn)
    size = config.hidden_size // config.num_attention_heads
    try:  # What cuDNN takes depends on its version and on the card, so it is tried.
        worst = np.max([disagreement(kernel, size, precision, *case) for case in ((None, False), (16, True))])
    except Exception as error:
        return plain_attention, f"plain, as cuDNN refuses ({str(error).strip()[:200]})"
    if worst < 0.05:
        return kernel, "cuDNN"
    return plain_attention, f"plain, as cuDNN's result is off by {worst:.0%}"
