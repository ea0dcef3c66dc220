"""Fit one pass's network to weighted examples."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from samewise.compiled import Floats
from samewise.model.network import Network

HIDDEN = (64, 32)  # wider layers cost scoring time and gain little
EPOCHS = 5
BATCH = 1024
LEARNING_RATE = 4e-3
DECAY = 0.1  # smooth functions carry over better from generated tables to real ones
DROPOUT = 0.13  # of the inputs, so that no one of them is relied on
FEATURE_NOISE = 0.03


class Examples(NamedTuple):
    features: NDArray[np.float16]  # half the precision is plenty, and halves the memory
    offset: Floats  # the last pass's log-odds
    label: Floats
    weight: Floats


def fit_network(examples: Examples, seed: int) -> Network:
    torch.manual_seed(seed)
    torch.set_num_threads(1)  # batches are too small to gain from more, and the result is then repeatable
    features, offset, label, weight = map(torch.from_numpy, examples)
    weight = weight / weight.mean()
    layers = [
        torch.nn.Linear(*shape) for shape in zip((features.shape[1], *HIDDEN), (*HIDDEN, 1), strict=True)
    ]
    with torch.no_grad():
        layers[0].weight *= features[::20].any(dim=0)  # an input that training never shows has no effect
    network = torch.nn.Sequential(layers[0], torch.nn.ReLU(), layers[1], torch.nn.ReLU(), layers[2])
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=DECAY, fused=True)
    steps = EPOCHS * -(-len(label) // BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, total_steps=steps, pct_start=0.1)
    # Drawing fresh noise would take longer than the step itself, so each step takes a window of this.
    noise = (torch.rand(16 * BATCH, features.shape[1]) > DROPOUT) / (1 - DROPOUT)
    noise *= 1 + FEATURE_NOISE * torch.randn_like(noise)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(label)).split(BATCH):
            at = int(torch.randint(15 * BATCH, ()))
            odds = (
                network(features.index_select(0, batch).float().mul_(noise[at : at + len(batch)]))[:, 0]
                + offset[batch]
            )
            loss = torch.nn.functional.binary_cross_entropy_with_logits(odds, label[batch], weight[batch])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    stacked = (torch.vstack((layer.weight.T, layer.bias)).detach().numpy() for layer in layers)
    return Network(*map(np.ascontiguousarray, stacked))
