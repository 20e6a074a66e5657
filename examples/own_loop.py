import torch
from torch import nn

from goviz.datasets import open_dataset
from goviz.losses import GOLoss, cap_gradient
from goviz.recorder import Recorder

mnist = open_dataset("mnist", holdout=0)  # or any tensors of your own
train, test = (
    (torch.tensor(s.images).permute(0, 3, 1, 2) / 255, torch.tensor(s.labels).long()) for s in (mnist.train, mnist.test)
)
network = nn.Sequential(nn.Flatten(), nn.Linear(784, 256), nn.BatchNorm1d(256), nn.ReLU(), nn.Linear(256, 2))
loss = GOLoss(num_classes=10, feature_dim=2)
optimiser = torch.optim.AdamW([*network.parameters(), *loss.parameters()], lr=0.003)  # the loss learns too

with Recorder(network, loss, train, test, steps_per_epoch=300, epochs=3) as recorder:
    for _ in range(3):
        for batch in torch.randperm(60_000).split(200):
            terms = loss.terms(cap_gradient(network(train[0][batch])), train[1][batch])
            optimiser.zero_grad()
            sum(terms.values()).backward()
            optimiser.step()
            recorder.step(**terms)
