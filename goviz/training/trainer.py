"""A network, a loss and their optimisers: one step at a time, and their state as plain tensors."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from goviz.config import Config
from goviz.config.hyperparameters import AUTO
from goviz.datasets import Dataset
from goviz.geometry.decomposition import class_means
from goviz.losses import Loss
from goviz.losses._building import build_loss
from goviz.networks import Network
from goviz.runs.frames import Frame
from goviz.runs.watching import Pin
from goviz.training.assembly import assembled
from goviz.training.cadence import WHOLE, Sizes, sample_ids
from goviz.training.capture import Sample, capture
from goviz.training.cores import is_light, torch_threads
from goviz.training.device import choose_device, has_fast_bf16, keep_freed_memory, memory_format
from goviz.training.likeness import places_by_likeness
from goviz.training.model import Model
from goviz.training.recipes import build_optimisers


class Trainer:
    def __init__(self, config: Config, dataset: Dataset, share: tuple[int, int] = (0, 1)) -> None:
        keep_freed_memory()
        self.config, self.step = config, 0
        self.device, self.device_note = choose_device(config.device)
        self.classes = len(dataset.class_names)
        network, self.batches = assembled(config, dataset, self.device, share)
        self._upcoming = self.batches.training(0)
        self.is_light, self.cores = self.device.type == "cpu" and is_light(config), torch.get_num_threads()
        bf16 = bool(config.bf16) and not (config.is_frozen or self.is_light) and has_fast_bf16(self.device)
        if self.is_light and not config.is_frozen:
            with torch_threads(self.cores):  # Numba shares OpenMP's pool, and widens it to every core as it starts
                from goviz.networks.fused import FusedBody  # a GPU has no use for Numba

            assert isinstance(network.body, nn.Sequential)
            network.body = FusedBody(network.body)
        side_head = None
        if config.side_head:
            assert isinstance(network, Network)
            side_head = nn.Linear(network.body_width, self.classes)
        self.model = Model(network, side_head, self._new_loss(config), config.grad_cap, bf16)
        self.model.to(self.device, memory_format=memory_format(self.device))  # type: ignore[call-overload]
        self.optimisers, self._forward = build_optimisers(self.model, config), self.wrapped(self.model)

    def wrapped(self, model: nn.Module) -> nn.Module:
        """The module that a training step calls."""
        return model

    def own_stream(self) -> AbstractContextManager[object]:
        """Within this, the trainer's work on the device need not queue behind another trainer's."""
        return nullcontext()

    def train_step(self, learning_rate: float) -> dict[str, Tensor]:
        """The batch's loss terms and accuracy. They stay on the device, so nothing here waits for it."""
        for optimiser in self.optimisers:
            optimiser.set_rate(learning_rate)
        with self._on_its_cores():  # the batch too: a second thread, once woken, would spin on another lane's core
            images, plan = next(self._upcoming)
            # A user's loss may draw random numbers. They must not depend on where the run was last resumed.
            torch.default_generator.manual_seed(hash((self.config.seed, self.step)) % 2**32)
            results = self.learn(images, plan)
        self.step += 1
        return results

    def learn(self, images: Tensor, plan: Tensor) -> dict[str, Tensor]:
        """The part of a step that runs on the device."""
        images, labels = self.batches.augmented(images, plan), plan[0]
        features, terms = self._forward(images, labels)
        torch.stack(list(terms.values())).sum().backward()
        if clip := self.config.grad_clip:
            nn.utils.clip_grad_norm_(self.model.parameters(), clip)
        with torch.no_grad():
            accuracy = (self.model.loss.predict(features) == labels).float().mean()
        for optimiser in self.optimisers:
            optimiser.step()
        self.model.loss.constrain()
        return {name: term.detach() for name, term in terms.items()} | {"accuracy": accuracy}

    def retune(self, config: Config) -> None:
        if config.loss != self.config.loss:
            self._change_loss(config)
        self.config = config
        for name in config.card.hyperparameters:
            held = getattr(self.model.loss, name, None)
            if isinstance(held, Tensor) and config[name] != AUTO:  # a CUDA graph reads it there
                held.fill_(config[name])
            else:
                setattr(self.model.loss, name, config[name])
        if sum(len(each.weights) for each in self.optimisers) < len(list(self.model.parameters())):
            self._load(self.state(), self.step)  # a switch has given the loss more to learn

    @torch.no_grad()
    def features(self, split: str, ids: np.ndarray, exact: bool = False) -> Tensor:
        """`exact` ones are in float32, as the saved model gives them. bfloat16 is off by about one part in 1,000."""
        network, bf16 = self.model.network.eval(), self.model.bf16 and not exact
        with self._on_its_cores():
            features = torch.cat([network(images, bf16) for images in self.batches.plain(split, ids)])
        network.train()
        return features

    def frame(self, sizes: Sizes, pins: Sequence[Pin] = ()) -> Frame:
        """Its test images are the same in every run."""
        samples = {}
        for split, labels in self.batches.labels.items():
            order = self.batches.train_ids if split == "train" else np.random.default_rng(0).permutation(len(labels))
            ids = sample_ids(order, getattr(sizes, split), split, pins)
            samples[split] = (ids, self.features(split, ids, exact=sizes is WHOLE), labels[ids])
        return self._captured(samples)

    def is_whole(self, frame: Frame) -> bool:
        sizes = len(self.batches.labels["test"]), min(WHOLE.train, len(self.batches.train_ids))
        return (len(frame.test.ids), len(frame.train.ids)) == sizes

    def with_new_forces(self, frame: Frame) -> Frame:
        """A frame of this step, under the loss's present values."""
        samples = {}
        for split, points in frame.sets.items():
            features = torch.tensor(points.features, device=self.device)
            samples[split] = (points.ids, features, self.batches.labels[split][points.ids])
        return self._captured(samples)

    def _on_its_cores(self) -> AbstractContextManager[None]:
        """The order of torch's sums depends on its threads. A light run gives it one, and the cores to its kernels."""
        if not self.is_light:
            return nullcontext()
        if not self.config.is_frozen:
            from goviz.kernels.compiling import use_cores

            use_cores(self.cores)
        return torch_threads(1)

    def _captured(self, samples: dict[str, Sample]) -> Frame:
        with self._on_its_cores():
            frame = capture(self.step, self.model.loss, self.classes, batch_size=self.batches.size, **samples)
        return replace(frame, settings=self.config.live_settings)

    def state(self) -> dict[str, Tensor]:
        layout = torch.contiguous_format
        return {name: tensor.to("cpu", copy=True, memory_format=layout) for name, tensor in self.live_state().items()}

    def live_state(self) -> dict[str, Tensor]:
        """Every weight, buffer and optimiser moment, not copied."""
        state = dict(self.model.state_dict())
        for name, parameter in self.model.named_parameters():
            for optimiser in self.optimisers:
                state |= {f"optimiser/{name}/{key}": value for key, value in optimiser.state.get(parameter, {}).items()}
        return state

    def restore(self, state: dict[str, Tensor], step: int) -> None:
        self._load(state, step)

    def _load(self, state: dict[str, Tensor], step: int) -> None:
        self.model.load_state_dict({name: tensor for name, tensor in state.items() if "/" not in name})
        self.optimisers, self._forward = build_optimisers(self.model, self.config), self.wrapped(self.model)
        owners = {each: owner for owner in self.optimisers for each in owner.weights}
        for path in (path for path in state if "/" in path):
            _, name, key = path.split("/")
            parameter, moment = self.model.get_parameter(name), state[path]
            # Fused optimisers need a moment laid out in memory as its parameter is.
            like = parameter if moment.shape == parameter.shape else moment
            owners[parameter].state[parameter][key] = torch.empty_like(like, device=self.device).copy_(moment)
        self.step, self._upcoming = step, self.batches.training(step)

    def _new_loss(self, config: Config) -> Loss:
        loss = build_loss(config, self.classes)
        if config.by_likeness and config.feature_dim == 2 and not self.step:
            with self._on_its_cores():
                loss.reorder(torch.from_numpy(places_by_likeness(self.batches)))
        return loss

    def _change_loss(self, config: Config) -> None:
        state = {
            name: tensor for name, tensor in self.state().items() if not name.startswith(("loss", "optimiser/loss"))
        }
        torch.manual_seed(config.seed)
        loss = self._new_loss(config).to(self.device)
        if self.step:
            ids = self.batches.train_ids[: WHOLE.train]
            means = class_means(
                self.features("train", ids).cpu().numpy(), self.batches.labels["train"][ids], self.classes
            )
            loss.adopt(torch.tensor(means, dtype=torch.float32, device=self.device))
        self.model.loss = loss
        self._load(state | loss.state_dict(prefix="loss."), self.step)
