"""A vLLM 0.10.2 worker that runs the CUDA package on a CPU.

Only the compiled kernels are replaced, by plain PyTorch. The HTTP server,
scheduler, prefix cache, sampler and parsers are vLLM's own, unchanged.
"""

import os
import tempfile

import torch
from torch.nn.functional import scaled_dot_product_attention
from vllm.v1.attention.backends.cpu_attn import TorchSDPABackendImpl
from vllm.v1.worker.cpu_worker import CPUWorker


def paged_attention(self, layer, query, key, value, kv_cache, meta, *_, **__):
    """Causal attention of each request's new tokens over its cached blocks."""
    if meta is None:  # warm-up run
        return query
    shape = (self.num_kv_heads, self.head_size)
    query = query.view(-1, self.num_heads, self.head_size)
    cache = kv_cache.view(2, kv_cache.shape[1], -1, *shape)  # K/V, block, offset
    slots = cache.flatten(1, 2)
    slots[0, meta.slot_mapping] = key.view(-1, *shape)
    slots[1, meta.slot_mapping] = value.view(-1, *shape)

    out = torch.empty_like(query)
    starts = meta.query_start_loc.tolist()
    tables = [*meta.prefill_block_tables, *meta.block_tables]
    for start, end, length, table in zip(starts, starts[1:], meta.seq_lens, tables):
        blocks = table[: -(-length // cache.shape[2])].long()
        k, v = cache[:, blocks].flatten(1, 2)[:, None, :length].transpose(2, 3)
        q = query[None, start:end].transpose(1, 2)
        mask = torch.ones(end - start, length, dtype=torch.bool).tril(length - (end - start))
        result = scaled_dot_product_attention(q, k, v, mask, scale=self.scale, enable_gqa=True)
        out[start:end] = result[0].transpose(0, 1)
    return out.flatten(1)


class Worker(CPUWorker):
    def init_device(self):
        TorchSDPABackendImpl.forward = paged_attention
        torch.ops._C.silu_and_mul = None  # looked up, but never called
        # A file store, because the default TCP store listens on every interface.
        store = os.path.join(tempfile.mkdtemp(prefix="vllm-store-"), "store")
        self.distributed_init_method = "file://" + store
        super().init_device()
