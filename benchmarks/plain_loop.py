"""The baseline: the same network and loss in a loop as a tutorial would write it. Prints one epoch's seconds."""

import tempfile
import time
from pathlib import Path

import torch
from torchvision import datasets, transforms

from goviz.losses import GOLoss
from goviz.networks import Network
from goviz.training.device import choose_device
from tests.test_datasets import idx_files

with tempfile.TemporaryDirectory() as root:
    (raw := Path(root, "MNIST", "raw")).mkdir(parents=True)
    for name, content in idx_files().items():
        (raw / name).write_bytes(content)
    data = datasets.MNIST(root, transform=transforms.Compose([transforms.ToTensor(), transforms.Normalize(0.13, 0.31)]))

device = choose_device("auto").device
network, loss = Network("samplenet", (28, 28, 1), 2).to(device), GOLoss(10, 2).to(device)
optimiser = torch.optim.AdamW([*network.parameters(), *loss.parameters()], lr=0.003)
network(torch.zeros(128, 1, 28, 28, device=device)).sum().backward()  # the device's start-up is not the loop's cost
began = time.perf_counter()
for images, labels in torch.utils.data.DataLoader(data, batch_size=128, shuffle=True):
    value = loss(network(images.to(device)), labels.to(device))
    optimiser.zero_grad()
    value.backward()
    optimiser.step()
    value.item()
print(time.perf_counter() - began)
