"""An ordinary script, with the three lines that record it marked."""

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import goviz  # 1
from goviz.datasets import open_dataset

mnist = open_dataset("mnist", holdout=0)  # or any data of your own
train, test = (
    DataLoader(
        TensorDataset(torch.tensor(s.images).permute(0, 3, 1, 2) / 255, torch.tensor(s.labels).long()), 200, True
    )
    for s in (mnist.train, mnist.test)
)
body = nn.Sequential(nn.Flatten(), nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 3))
model = nn.Sequential(body, nn.Linear(3, 10))
optimiser = torch.optim.AdamW(model.parameters(), lr=0.003)

recorder = goviz.Recorder(model, train=train, test=test, layer=body, name="My first run")  # 2
for _ in range(3):
    for images, labels in train:
        loss = nn.functional.cross_entropy(model(images), labels)
        recorder.watch(loss, labels)  # 3
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
