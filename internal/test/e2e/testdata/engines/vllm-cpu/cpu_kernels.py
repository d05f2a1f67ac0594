"""Plain PyTorch for the compiled kernels that vLLM's CPU runner calls to serve text, without drafts.

A batch has a row for each request. `requests` gives each row's index in the runner's
per-request tables, and `starts` where each row's tokens begin in the flattened batch.
"""

import torch
from torch.nn.functional import scaled_dot_product_attention

__all__ = [
    "apply_logit_bias_cpu",
    "combine_sampled_and_draft_tokens_cpu",
    "compute_slot_mapping_cpu",
    "cpu_attention_with_kv_cache",
    "cpu_attn_get_scheduler_metadata",
    "cpu_attn_reshape_and_cache",
    "gather_block_table_cpu",
    "gumbel_sample_cpu",
    "post_update_cpu",
    "prepare_pos_seq_lens_cpu",
    "prepare_prefill_inputs_cpu",
]


def rows(requests, starts):
    bounds = starts.tolist()
    return zip(requests.tolist(), bounds, bounds[1:])


def prepare_prefill_inputs_cpu(inputs, upcoming, requests, starts, tokens, prompt_lengths, computed):
    for request, start, end in rows(requests, starts):
        done, length = int(computed[request]), int(prompt_lengths[request])
        if done < length:
            stop = done + end - start
            inputs[start:end] = tokens[request, done:stop]
            upcoming[..., request] = tokens[request, stop] if stop < length else 0


def prepare_pos_seq_lens_cpu(requests, starts, computed, positions, lengths):
    lengths.zero_()
    for row, (request, start, end) in enumerate(rows(requests, starts)):
        done = int(computed[request])
        lengths[row] = done + end - start
        positions[start:end] = torch.arange(done, done + end - start)


def combine_sampled_and_draft_tokens_cpu(inputs, requests, last_sampled, starts, lengths, prompt_lengths, *_):
    for row, (request, _, end) in enumerate(rows(requests, starts)):
        if lengths[row] > prompt_lengths[request]:
            inputs[end - 1] = int(last_sampled[request])
    return starts[1 : len(requests) + 1].long() - 1


def post_update_cpu(requests, computed, last_sampled, counts, sampled, taken, rejected, starts, tokens, lengths):
    for row, request in enumerate(requests.tolist()):
        if request < 0:
            continue
        for token in sampled[row, : taken[row]].tolist():
            tokens[request, lengths[request]] = last_sampled[request] = token
            lengths[request] += 1
            if counts is not None:
                counts[request, token] += 1
        scheduled = 0 if starts is None else starts[row + 1] - starts[row]
        computed[request] += scheduled - rejected[row]


def gather_block_table_cpu(tables, out, requests, block_counts, _):
    for row, request in enumerate(requests.tolist()):
        out[row, : block_counts[request]] = tables[request, : block_counts[request]]


def compute_slot_mapping_cpu(tables, slots, requests, starts, positions, block_size, enabled, no_slot):
    slots.fill_(no_slot)
    for request, start, end in rows(requests, starts) if enabled else ():
        at = positions[start:end]
        slots[start:end] = tables[request, at // block_size] * block_size + at % block_size


def cpu_attn_get_scheduler_metadata(**_):
    return None


def cpu_attn_reshape_and_cache(key, value, key_cache, value_cache, slots, *_, **__):
    size = key_cache.shape[2]  # block, head, offset, dimension
    blocks, offsets = slots // size, slots % size
    key_cache[blocks, :, offsets] = key[: len(slots)]
    value_cache[blocks, :, offsets] = value[: len(slots)]


def cpu_attention_with_kv_cache(
    query, key_cache, value_cache, output, query_start_loc, seq_lens, scale, block_table, **_
):
    """Causal attention of each request's new tokens over its cached blocks."""
    count, heads, size, width = key_cache.shape
    # Each head of a block has a page of keys and then a page of values. Whole pages are the quickest to gather.
    assert key_cache.stride(1) == 2 * size * width and key_cache.stride(0) == heads * key_cache.stride(1)
    assert value_cache.storage_offset() == key_cache.storage_offset() + size * width
    pages = key_cache.as_strided((count * heads * 2, size * width), (size * width, 1))
    for table, (length, start, end) in zip(block_table, rows(seq_lens, query_start_loc)):
        at = 2 * (table[: -(-length // size)] * heads + torch.arange(heads)[:, None]).flatten()
        k, v = (pages.index_select(0, i).view(1, heads, -1, width)[:, :, :length] for i in (at, at + 1))
        if end - start == 1:  # One token sees everything, so the heads that share a key can go as one sequence.
            q = query[start].view(1, heads, -1, width)
            output[start] = scaled_dot_product_attention(q, k, v, scale=scale).flatten(0, 2)
        else:
            q = query[None, start:end].transpose(1, 2)
            mask = torch.ones(end - start, length, dtype=torch.bool).tril(length - (end - start))
            result = scaled_dot_product_attention(q, k, v, mask, scale=scale, enable_gqa=True)
            output[start:end] = result[0].transpose(0, 1)


def gumbel_sample_cpu(logits, requests, temperatures, seeds, positions, apply_temperature, *_):
    chosen = logits.argmax(-1)
    for row, request in enumerate(requests.tolist()):
        temperature = float(temperatures[request])
        if temperature > 0:
            random = torch.Generator().manual_seed(hash((int(seeds[request]), int(positions[row]))))
            scaled = logits[row] / temperature if apply_temperature else logits[row]
            chosen[row] = torch.multinomial(scaled.softmax(-1), 1, generator=random)[0]
    return chosen


def apply_logit_bias_cpu(
    logits, requests, positions, n_allowed, allowed, n_biased, biased, biases, min_lengths, n_stops, _, stops, __
):
    for row, position, request in zip(logits, positions.tolist(), requests.tolist()):
        if n_allowed[request] > 0:
            banned = torch.ones_like(row, dtype=torch.bool)
            banned[allowed[request, : n_allowed[request]]] = False
            row[banned] = -torch.inf
        row[biased[request, : n_biased[request]]] += biases[request, : n_biased[request]]
        if position + 1 < min_lengths[request]:
            row[stops[request, : n_stops[request]]] = -torch.inf
